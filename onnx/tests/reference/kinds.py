"""Usage: kinds.py FOLDER RUNS. Small networks of common kinds, as exporters write them."""

import sys
from collections.abc import Callable

import numpy as np
from case import write
from net import Net, normal


def dense(net: Net, x: str, fan_in: int, fan_out: int) -> str:
    weights = normal(fan_in, fan_out) * (2 / fan_in) ** 0.5
    return net("Add", net("MatMul", x, weights), normal(fan_out) / 10)


def conv(net: Net, x: str, fan_in: int, fan_out: int, *kernel: int, stride: int = 1) -> str:
    weights = normal(fan_out, fan_in, *kernel) * float(2 / fan_in / np.prod(kernel)) ** 0.5
    pads = [size // 2 for size in kernel * 2]
    return net("Conv", x, weights, normal(fan_out) / 10, pads=pads, strides=[stride] * len(kernel))


def layer_norm(net: Net, x: str, width: int) -> str:
    return net("LayerNormalization", x, 1 + normal(width) / 10, normal(width) / 10)


def transformer_mlp() -> Net:
    net = Net([1, 4, 24], dynamic=True)
    x = dense(net, "x", 24, 32)
    hidden = net("Gelu", dense(net, layer_norm(net, x, 32), 32, 64))
    x = layer_norm(net, net("Add", x, dense(net, hidden, 64, 32)), 32)
    dense(net, net("ReduceMean", x, [1], keepdims=0), 32, 5)
    return net


def spelled_out_layer_norm() -> Net:
    """LayerNorm and GELU before opset 17, on features of a large scale."""
    net = Net([1, 20], 13, dynamic=True)
    x = net("Mul", dense(net, "x", 20, 48), 30.0)
    centred = net("Sub", x, net("ReduceMean", x, axes=[-1]))
    variance = net("ReduceMean", net("Pow", centred, 2.0), axes=[-1])
    x = net("Div", centred, net("Sqrt", net("Add", variance, 1e-5)))
    step = net("Add", net("Erf", net("Div", x, 2**0.5)), 1.0)
    dense(net, net("Mul", net("Mul", x, step), 0.5), 48, 3)
    return net


def attention() -> Net:
    net = Net([1, 4, 8], dynamic=True)
    query, key, value = (dense(net, "x", 8, 8) for _ in range(3))
    scores = net("Mul", net("MatMul", query, net("Transpose", key, perm=[0, 2, 1])), 0.125)
    x = net("Add", "x", net("MatMul", net("Softmax", scores), value))
    dense(net, net("Flatten", x), 32, 4)
    return net


def squeeze_and_excitation() -> Net:
    net = Net([1, 3, 8, 8], dynamic=True)
    x = net("HardSwish", net("Mul", conv(net, "x", 3, 8, 3, 3), 8.0))
    squeezed = net("Relu", conv(net, net("GlobalAveragePool", x), 8, 4, 1, 1))
    x = net("Mul", x, net("Sigmoid", net("Mul", conv(net, squeezed, 4, 8, 1, 1), 0.2)))
    dense(net, net("Flatten", conv(net, x, 8, 4, 3, 3, stride=2)), 64, 6)
    return net


def gated_unit() -> Net:
    net = Net([1, 16], dynamic=True)
    x = dense(net, "x", 16, 64)
    value, gate = (net("Slice", x, [start], [start + 32], [1]) for start in (0, 32))
    dense(net, net("Mul", value, net("Mul", gate, net("Sigmoid", gate))), 32, 4)
    return net


def signal_classifier() -> Net:
    net = Net([1, 2, 64], dynamic=True)
    x = net("MaxPool", net("Relu", conv(net, "x", 2, 6, 7)), kernel_shape=[2], strides=[2])
    x = net("LeakyRelu", conv(net, x, 6, 8, 5, stride=2))
    net("LogSoftmax", dense(net, net("Flatten", x), 128, 4))
    return net


def u_net() -> Net:
    net = Net([1, 1, 12, 12], dynamic=True)
    top = net("Relu", conv(net, "x", 1, 4, 3, 3))
    middle = net("Relu", conv(net, top, 4, 6, 3, 3, stride=2))
    bottom = net("Relu", conv(net, middle, 6, 8, 3, 3, stride=2))
    risen = net("ConvTranspose", bottom, normal(8, 6, 2, 2) / 3, strides=[2, 2])
    x = net("Relu", conv(net, net("Concat", risen, middle, axis=1), 12, 4, 3, 3))
    risen = net("Resize", x, "", np.array([1, 1, 2, 2], np.float32), mode="linear")
    net("Sigmoid", net("Mul", conv(net, net("Concat", risen, top, axis=1), 8, 1, 1, 1), 0.5))
    return net


def embedding() -> Net:
    net = Net([1, 24], dynamic=True)
    x = net("Mul", dense(net, net("Relu", dense(net, "x", 24, 64)), 64, 32), 5.0)
    norm = net("Clip", net("ReduceL2", x, [1]), 1e-12)
    net("Div", x, net("Expand", norm, net("Shape", x)))
    return net


def two_inputs_and_three_outputs() -> Net:
    net = Net([1, 1, 6, 6], dynamic=True)
    net.inputs["facts"] = [1, 5]
    seen = net("Flatten", net("Relu", conv(net, "x", 1, 2, 3, 3)))
    x = net("Tanh", dense(net, net("Concat", seen, "facts", axis=1), 77, 16))
    net.other_outputs = [
        net("Softmax", dense(net, x, 16, 3)),
        net("Mul", dense(net, x, 16, 1), 5e4),
    ]
    net("Mul", dense(net, x, 16, 4), 1e-3)
    return net


KINDS: list[Callable[[], Net]] = [
    transformer_mlp,
    spelled_out_layer_norm,
    attention,
    squeeze_and_excitation,
    gated_unit,
    signal_classifier,
    u_net,
    embedding,
    two_inputs_and_three_outputs,
]

if __name__ == "__main__":
    write(kind().case(kind.__name__, runs=int(sys.argv[2])) for kind in KINDS)
