"""Usage: models.py FOLDER MODEL... Runs whole models on random inputs with onnxruntime."""

import sys
from pathlib import Path

import numpy as np
from case import Case, run_reference, write

import onnx


def random_case(path: Path) -> Case:
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    port = next(port for port in graph.input if port.name not in weights)
    shape = [axis.dim_value or 1 for axis in port.type.tensor_type.shape.dim]
    rng = np.random.default_rng(0)
    feeds = [{port.name: scale * rng.random(shape, dtype=np.float32)} for scale in (0.2, 1, 3)]
    return run_reference(path.name, path, feeds)


if __name__ == "__main__":
    write(random_case(Path(path)) for path in sys.argv[2:])
