"""Small stand-ins for MobileFaceNet and YuNet, with the same interfaces and kinds of layer."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import onnx
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]

CROP_SIDE = 32
DETECTOR_SIDE = 128
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
# The five landmarks in a crop of 112 pixels, as x + iy.
TEMPLATE = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299]) + 1j * np.array(
    [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]
)
# A face's width in distances between its eyes.
FACE_WIDTH = 2.4


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """An input that is no tensor's name is a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = name or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        array, name = np.asarray(values), f"constant_{len(self.weights)}"
        typed = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(typed, name))
        return name

    def mix(self, x: str, matrix: Any, bias: float = 0.0) -> str:
        """A matrix on the channels."""
        kernel = np.asarray(matrix, dtype=float)[:, :, None, None]
        return self.node("Conv", x, kernel, np.full(len(kernel), bias))

    def model(self, side: int, outputs: list[str]) -> bytes:
        picture = helper.make_tensor_value_info("input", TensorProto.FLOAT, ["n", 3, side, side])
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "network", [picture], ends, self.weights)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
        return bytes(model.SerializeToString())


def embed(model: bytes, crops: Array) -> Array:
    """onnxruntime's embeddings of RGB crops, given as `[count, height, width, 3]`."""
    inputs = ((crops / 255 - MEAN) / STD).transpose(0, 3, 1, 2).astype(np.float32)
    return np.asarray(onnxruntime.InferenceSession(model).run(None, {"input": inputs})[0])


def embedder(crops: Array) -> bytes:
    """Random weights, and a last bias that centres the embeddings of `crops`."""

    def with_bias(bias: Array) -> bytes:
        random, builder = np.random.default_rng(1), Builder()

        def conv(x: str, shape: tuple[int, int, int, int], **attributes: Any) -> str:
            kernel = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)
            return builder.node("Conv", x, kernel, **attributes)

        def relu6(x: str) -> str:
            return builder.node("Clip", x, 0.0, 6.0)

        stem = relu6(conv("input", (8, 3, 4, 4), strides=[4, 4]))
        wide = relu6(conv(stem, (16, 8, 1, 1)))
        wide = relu6(conv(wide, (16, 1, 3, 3), group=16, pads=[1] * 4))
        block = builder.node("Add", stem, conv(wide, (8, 16, 1, 1)))
        pooled = conv(relu6(conv(block, (64, 8, 1, 1))), (64, 1, 8, 8), group=64)
        last = builder.node("Conv", pooled, random.normal(0, 0.125, (64, 64, 1, 1)), bias)
        return builder.model(CROP_SIDE, [builder.node("Flatten", last)])

    return with_bias(-embed(with_bias(np.zeros(64)), crops).mean(axis=0))


def detector() -> bytes:
    """Finds a red left eye and a green right one, and takes the rest of the face from those."""
    builder, reach = Builder(), 24
    node, mix = builder.node, builder.mix
    # The channels are blue, green, red.
    eyes = node("Relu", mix("input", np.array([[0, -1, 1], [0, 1, -1]]) / 255, -0.125))
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(float)

    def between_eyes(points: Array) -> Array:
        """The x and y of left + point · (right − left), from those of the left and right eye."""
        rows = (
            [[1 - z.real, z.imag, z.real, -z.imag], [-z.imag, 1 - z.real, z.imag, z.real]]
            for z in points
        )
        return np.concatenate(list(rows))

    outputs = []
    for stride in (8, 16, 32):
        window: dict[str, Any] = {"group": 2, "strides": [stride] * 2, "pads": [reach] * 4}
        mass = node("Conv", eyes, np.ones((4, 1, *down.shape)), **window)
        moments = node("Conv", eyes, np.array([across, down] * 2)[:, None], **window)
        centres = node("Div", moments, node("Clip", mass, 1.0, 1e6))
        gap = mix(centres, [[-1, 0, 1, 0], [0, -1, 0, 1]])
        both = node("Min", mix(mass, [[1, 0, 0, 0]]), mix(mass, [[0, 0, 1, 0]]))
        upright = node("Min", both, mix(gap, [[1, 0]]))
        middle = mix(centres, between_eyes(np.array([0.5])))
        squared = mix(node("Mul", gap, gap), [[(FACE_WIDTH / stride) ** 2] * 2], 1e-6)
        size = mix(node("Log", squared), [[0.5], [0.5]])
        box = mix(centres, between_eyes(np.array([0.5 + 0.25j])) / stride)
        landmarks = (TEMPLATE - TEMPLATE[0]) / (TEMPLATE[1] - TEMPLATE[0])
        for head, values, x in [
            ("cls", 1, node("Sigmoid", mix(upright, [[4]], -12.0))),
            ("obj", 1, node("Exp", mix(node("Mul", middle, middle), [[-1 / 200] * 2]))),
            ("bbox", 4, node("Concat", box, size, axis=1)),
            ("kps", 10, mix(centres, between_eyes(landmarks) / stride)),
        ]:
            rows = node("Transpose", x, perm=[0, 2, 3, 1])
            outputs.append(node("Reshape", rows, [1, -1, values], name=f"{head}_{stride}"))
    return builder.model(DETECTOR_SIDE, outputs)
