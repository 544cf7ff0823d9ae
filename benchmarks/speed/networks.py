"""Generated ResNets and pictures, for timings that need no trained model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import onnx
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]

WIDTHS = (16, 32, 64)
CLASSES = 10


def pictures(count: int) -> Array:
    """Coarse colour blocks with some grain, from 0 to 1, as `[count, 3, 32, 32]`."""
    random = np.random.default_rng(0)
    blocks = random.random((count, 3, 8, 8)).repeat(4, axis=2).repeat(4, axis=3)
    return (0.9 * blocks + 0.1 * random.random(blocks.shape)).astype(np.float32)


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def weight(self, shape: tuple[int, ...], gain: float) -> str:
        """Weights that multiply the input's mean square by about `gain`."""
        values = self.random.normal(0, np.sqrt(gain / np.prod(shape[1:])), shape)
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def convolve(self, x: str, widths: tuple[int, int], side: int, stride: int, gain: float) -> str:
        weight = self.weight((widths[1], widths[0], side, side), gain)
        return self.node("Conv", x, weight, strides=[stride] * 2, pads=[side // 2] * 4)

    def block(self, x: str, before: int, after: int, gain: float) -> str:
        stride = after // before
        inner = self.node("Relu", self.convolve(x, (before, after), 3, stride, 2))
        branch = self.convolve(inner, (after, after), 3, 1, gain)
        shortcut = x if stride == 1 else self.convolve(x, (before, after), 1, stride, 2)
        return self.node("Relu", self.node("Add", branch, shortcut))


def resnet(depth: int) -> bytes:
    """The CIFAR-10 ResNet of `depth` = 6n + 2 layers, with projection shortcuts."""
    widths = [width for width in WIDTHS for _ in range((depth - 2) // 6)]
    builder = Builder()
    x = builder.node("Relu", builder.convolve("image", (3, widths[0]), 3, 1, 2))
    for before, after in zip([widths[0], *widths], widths, strict=False):
        # Each of the blocks adds 1/blocks of the variance, so it stays bounded at any depth.
        x = builder.block(x, before, after, 1 / len(widths))
    x = builder.node("Flatten", builder.node("GlobalAveragePool", x))
    x = builder.node("Gemm", x, builder.weight((CLASSES, widths[-1]), 1), transB=1)

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 32, 32])
    logits = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, CLASSES])
    graph = helper.make_graph(builder.nodes, f"resnet{depth}", [image], [logits], builder.weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
