"""The models of the drills, with inputs and the answers that they should get."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

import onnx
from onnx import TensorProto, helper, numpy_helper

from .nodes import Yard

Array = NDArray[np.float32]
NAMES = ["linear", "resnet20"]
FEATURES, OUTPUTS = 16, 4

# keyparams accepts no model that is off by more than this share of its largest output.
TOLERANCE = 0.03


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    inputs: Array
    expected: Array

    def is_right(self, index: int, output: Array) -> bool:
        """Whether a decrypted output is onnxruntime's for that input."""
        error = np.abs(output.ravel() - self.expected[index].ravel()).max()
        return bool(error <= TOLERANCE * np.abs(self.expected).max())


def prepare(yard: Yard, name: str, count: int = 1) -> Subject:
    """A calibrated model in a folder of its own, with `count` inputs."""
    folder, generator = yard.folder / "models", np.random.default_rng(0)
    folder.mkdir()
    if name == "linear":
        source = yard.folder / "linear.onnx"
        onnx.save(linear_model(generator), source)
        np.save(yard.folder / "calibration.npy", generator.random((500, FEATURES), np.float32))
        yard.verb("keyparams", "-m", source, "-c", "calibration.npy", "-o", "keyparams.json")
        inputs = generator.uniform(0.05, 0.95, (count, 1, FEATURES)).astype(np.float32)
    else:
        source = Path("models/resnet20.onnx")
        picture = Image.open("models/sample.png").convert("RGB").resize((32, 32))
        pixels = np.asarray(picture, np.float32).transpose(2, 0, 1) / 255
        inputs = np.stack([pixels[np.newaxis]] * count)
    shutil.copy(source.with_stem(f"{name}_calibrated"), folder)

    session = onnxruntime.InferenceSession(source)
    feeds = ({session.get_inputs()[0].name: values} for values in inputs)
    return Subject(name, folder, inputs, np.stack([session.run(None, feed)[0] for feed in feeds]))


def linear_model(generator: np.random.Generator) -> onnx.ModelProto:
    weights = generator.normal(size=(FEATURES, OUTPUTS)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "weights"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, FEATURES])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, OUTPUTS])],
        [numpy_helper.from_array(weights, "weights")],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
