"""A model, inputs for it, and the outputs that an independent runtime gives."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime

import onnx

Array = npt.NDArray[Any]


@dataclass
class Case:
    """`inputs` and `outputs` hold one array for each run of the model."""

    name: str
    model: onnx.ModelProto | Path
    inputs: list[Array]
    outputs: list[Array]


def joined(tensors: list[Array]) -> Array:
    """The only tensor, or all of them end to end in one row."""
    return tensors[0] if len(tensors) == 1 else np.concatenate(tensors, axis=None)[None]


def run_reference(name: str, model: onnx.ModelProto | Path, feeds: list[dict[str, Array]]) -> Case:
    """The case whose outputs are onnxruntime's, without a classifier's label."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options)
    outputs = []
    for feed in feeds:
        # ZipMap gives a dictionary for each row.
        tensors = [
            np.array([list(row.values()) for row in output]) if isinstance(output, list) else output
            for output in session.run(None, feed)
        ]
        outputs.append(joined([tensor for tensor in tensors if tensor.dtype.kind == "f"]))
    return Case(name, model, [joined(list(feed.values())) for feed in feeds], outputs)


def write(cases: Iterable[Case]) -> None:
    """Writes the models and `cases.json` into the folder that is the first argument."""
    folder = Path(sys.argv[1])
    index = []
    for number, case in enumerate(cases):
        if isinstance(case.model, Path):
            path = case.model
        else:
            path = folder / f"{number}.onnx"
            # Every tenth model keeps its initializers and constants in a second file.
            onnx.save(
                case.model,
                path,
                save_as_external_data=number % 10 == 0,
                location=f"{number}.data",
                size_threshold=0,
                convert_attribute=True,
            )
        index.append(
            {
                "name": case.name,
                "model": str(path),
                "inputs": np.ravel(case.inputs).astype(float).tolist(),
                "outputs": np.ravel(case.outputs).astype(float).tolist(),
                "output_shape": case.outputs[0].shape,
            }
        )
    (folder / "cases.json").write_text(json.dumps(index, allow_nan=False))
