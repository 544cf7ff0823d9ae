"""Usage: generated.py FOLDER. Seeded attribute sweeps and random graphs, run by onnxruntime."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from case import Array, Case, write
from net import Net, normal, pick, rng, sizes

from onnx import TensorProto, helper, numpy_helper


def window(rank: int, kernel: list[int]) -> dict[str, Any]:
    """Strides with either automatic padding or dilation and pads, as onnxruntime allows."""
    strides = [pick(*range(1, size + 1)) for size in kernel]
    automatic = {"auto_pad": pick("VALID", "SAME_UPPER", "SAME_LOWER"), "strides": strides}
    pads = [pick(*range(size)) for size in kernel * 2]
    explicit = {"pads": pads, "dilations": sizes(rank, 1, 2), "strides": sizes(rank, 1, 3)}
    return pick(automatic, explicit, explicit)


def convolution() -> Case:
    rank, (groups, fan_in, fan_out) = pick(1, 2, 2, 3), sizes(3, 1, 3)
    kernel = sizes(rank, 1, 3)
    net = Net([pick(1, 2), groups * fan_in, *sizes(rank, 5, 8)], pick(7, 11, 22))
    bias = pick([], [normal(groups * fan_out)])
    net(
        "Conv",
        "x",
        normal(groups * fan_out, fan_in, *kernel),
        *bias,
        group=groups,
        **window(rank, kernel),
    )
    return net.case("Conv")


def transposed_convolution() -> Case:
    rank, (groups, fan_in, fan_out) = pick(1, 2, 3), sizes(3, 1, 3)
    kernel = sizes(rank, 1, 3)
    attributes = window(rank, kernel)
    if "pads" in attributes:
        attributes["output_padding"] = [pick(*range(stride)) for stride in attributes["strides"]]
    net = Net([pick(1, 2), groups * fan_in, *sizes(rank, 4, 5)])
    weights, bias = normal(groups * fan_in, fan_out, *kernel), normal(groups * fan_out)
    net("ConvTranspose", "x", weights, bias, group=groups, **attributes)
    return net.case("ConvTranspose")


def pooling() -> Case:
    rank, operator = pick(1, 2, 2, 3), pick("AveragePool", "MaxPool")
    kernel = sizes(rank, 1, 3)
    attributes = window(rank, kernel)
    if "pads" in attributes:
        attributes["ceil_mode"] = pick(0, 1)
    if operator == "AveragePool":
        attributes["count_include_pad"] = pick(0, 1)
    net = Net([pick(1, 2), 2, *sizes(rank, 5, 8)], 22)
    net(operator, "x", kernel_shape=kernel, **attributes)
    return net.case(operator, shift=pick(0, -10))


def gemm() -> Case:
    (rows, inner, columns), flip_a, flip_b = sizes(3, 1, 6), pick(0, 1), pick(0, 1)
    a, b = normal(rows, inner), normal(inner, columns)
    a, b = a.T if flip_a else a, b.T if flip_b else b
    addend = normal(*pick((), (columns,), (rows, 1), (rows, columns)))
    is_left = pick(True, False)
    net = Net(a.shape if is_left else b.shape, pick(7, 13))
    factors: list[str | Array] = ["x", b] if is_left else [a, "x"]
    net(
        "Gemm",
        *factors,
        addend,
        alpha=pick(1.0, -0.3),
        beta=pick(1.0, 2.5),
        transA=flip_a,
        transB=flip_b,
    )
    return net.case("Gemm")


def slicing() -> Case:
    net = Net([3, 5, 7])
    axes = [int(axis) for axis in rng.permutation(3) - pick(0, 3)]
    steps = [pick(1, 2, 4, -1, -3) for _ in axes]
    starts = [pick(0, 1, -100) if step > 0 else pick(-1, 2, 100) for step in steps]
    ends = [pick(-1, 2**63 - 1) if step > 0 else pick(0, -(2**63)) for step in steps]
    net("Slice", "x", starts, ends, axes, steps)
    return net.case("Slice")


def padding() -> Case:
    net, mode = Net([1, 3, 5, 7]), pick("constant", "edge", "reflect", "wrap")
    least = -1 if mode == "constant" else 0
    net("Pad", "x", sizes(6, least, 2), 1.5, [1, -1, 2], mode=mode)
    return net.case("Pad")


def resizing() -> Case:
    net = Net([1, 2, 5, 8], 19)
    mode = pick("nearest", "linear", "cubic")
    coordinates = pick(
        "half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric"
    )
    scales = np.array([1, 1, pick(0.5, 2, 2.5), pick(0.25, 0.75, 1.5, 4)], np.float32)
    net("Resize", "x", "", scales, mode=mode, coordinate_transformation_mode=coordinates)
    return net.case("Resize")


def softmax() -> Case:
    net = Net([pick(1, 2), *sizes(pick(1, 2), 2, 11)], pick(11, 13))
    net(pick("Softmax", "LogSoftmax"), net("Mul", "x", pick(1.0, 10.0)), axis=pick(1, -1))
    return net.case("Softmax")


def random_graph(runs: int = 2) -> Case:
    """Each step keeps the shape and reads any earlier tensors, so branches of all depths meet."""
    shape = [1, 4, 5, 6]
    net, tensors = Net(shape, 22, dynamic=True), ["x"]
    squashing = (
        "Relu",
        "Tanh",
        "Sigmoid",
        "Gelu",
        "Elu",
        "Selu",
        "HardSwish",
        "Softplus",
        "LeakyRelu",
        "Abs",
        "Neg",
        "Mish",
    )
    steps: list[Callable[[str, str], str]] = [
        lambda a, _: net(pick(*squashing), a),
        lambda a, _: net(pick(*squashing), a),
        lambda a, b: net(pick("Add", "Sub", "Max", "Min"), a, b),
        lambda a, b: net("Mul", net("Tanh", a), net("Sin", b)),
        lambda a, b: net("Div", a, net("Add", net("Sigmoid", b), 1.0)),
        lambda a, _: net(pick("Add", "Mul", "Max", "PRelu"), a, normal(*pick((), (4, 1, 1), (6,)))),
        lambda a, _: net(pick("Sub", "Min"), normal(*pick((), (5, 1))), a),
        lambda a, _: net("Conv", a, normal(4, 4, 3, 2) / 4, normal(4), pads=[1, 0, 1, 1]),
        lambda a, _: net(
            "BatchNormalization", a, normal(4), normal(4), normal(4), 1 + normal(4) ** 2
        ),
        lambda a, _: net(pick("MaxPool", "AveragePool"), a, kernel_shape=[3, 3], pads=[1] * 4),
        lambda a, b: net("Add", a, net(pick("GlobalAveragePool", "GlobalMaxPool"), b)),
        lambda a, _: net("Reshape", net("Transpose", a, perm=[0, 2, 3, 1]), net("Shape", a)),
        lambda a, b: net("Slice", net("Concat", a, b, axis=1), [1], [8], [1], [2]),
        lambda a, _: net("MatMul", a, normal(6, 6) / 2),
        lambda a, _: net("Softmax", a, axis=pick(1, 2, 3)),
    ]
    for _ in range(pick(4, 8, 12)):
        tensors.append(pick(*steps)(tensors[-1], pick(*tensors)))
    net("Add", tensors[-1], net("Mul", "x", 0.5))
    return net.case("random graph", runs=runs)


def old_opsets() -> Iterator[Case]:
    """Operators whose attributes later became inputs."""
    scales = np.array([1, 1, 2, 3], np.float32)
    statistics = [normal(3, 4, 5) ** 2 + 0.5 for _ in range(4)]
    nodes: list[tuple[int, str, list[Array], dict[str, Any]]] = [
        (7, "Slice", [], {"starts": [1, -3], "ends": [3, 100], "axes": [1, 3]}),
        (7, "Pad", [], {"pads": [0, 1, 0, 2, 0, 0, 1, 1], "value": -2.0}),
        (7, "Clip", [], {"min": -0.5}),
        (7, "Upsample", [], {"scales": scales.tolist(), "mode": "linear"}),
        (7, "BatchNormalization", statistics, {"spatial": 0}),
        (9, "Upsample", [scales], {}),
        (10, "Resize", [scales], {"mode": "linear"}),
        (10, "Resize", [np.array([1, 1, 0.6, 0.6], np.float32)], {}),
        (11, "Squeeze", [], {"axes": [0]}),
        (11, "Unsqueeze", [], {"axes": [-1, 1]}),
        (11, "ReduceMean", [], {"axes": [1, -1], "keepdims": 0}),
        (11, "ReduceSum", [], {}),
    ]
    for opset, operator, constants, attributes in nodes:
        net = Net([1, 3, 4, 5], opset)
        net(operator, "x", *constants, **attributes)
        yield net.case(f"{operator} of opset {opset}")


def stored_types() -> Iterator[Case]:
    """Constants of every numeric type, as raw bytes and in the typed fields."""
    unsigned = "UINT8", "UINT16", "UINT32", "UINT64", "BOOL"
    signed = "INT8", "INT16", "INT32", "INT64", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"
    for name in unsigned + signed:
        code = TensorProto.DataType.Value(name)
        numbers = np.array([0, 1.5, 200 if name in unsigned else -100])
        array = numbers.astype(helper.tensor_dtype_to_np_dtype(code))
        for stored in numpy_helper.from_array(array), helper.make_tensor("", code, [3], array):
            net = Net([1, 3])
            net("Add", "x", net("Cast", net("Constant", value=stored), to=TensorProto.FLOAT))
            yield net.case(f"a constant of {name}")


def scikit_learn() -> Iterator[Case]:
    for rows, classes in (1, 2), (2, 2), (5, 5):
        for transform in "NONE", "LOGISTIC", "SOFTMAX":
            if rows == 1 and transform != "LOGISTIC":
                continue  # Here onnxruntime departs from ONNX's reference implementation.
            net = Net([1, 7], dynamic=True)
            scaled = net.ml("Scaler", "x", offset=normal(7), scale=normal(7))
            linear = {
                "coefficients": normal(rows * 7),
                "intercepts": normal(rows),
                "post_transform": transform,
            }
            net.ml("LinearClassifier", scaled, classlabels_ints=range(classes), **linear)
            net.nodes[-1].output.append("scores")
            if classes > 2 and transform != "NONE":
                net.ml("Normalizer", "scores", norm="L1")
            net.ml("ZipMap", net.nodes[-1].output[-1], classlabels_int64s=range(classes))
            yield net.case(f"LinearClassifier of {rows} rows, {transform}")
    for norm in "L1", "L2":
        net = Net([2, 7])
        features = net.ml("Normalizer", net.ml("ArrayFeatureExtractor", "x", [6, 0, 3]), norm=norm)
        net.ml("LinearRegressor", features, coefficients=normal(6), intercepts=normal(2), targets=2)
        yield net.case(f"LinearRegressor after {norm}")
    net = Net([1, 5])
    net.inputs["more"] = [1, 3]
    filled = net.ml("Imputer", "x", imputed_value_floats=[7.0], replaced_value_float=np.nan)
    net.ml("Normalizer", net.ml("FeatureVectorizer", filled, "more", inputdimensions=[4, 4]))
    yield net.case("imputed and joined features over their maximum", shift=5)


def sums_of_products() -> Iterator[Case]:
    equations: list[tuple[str, list[tuple[int, ...]]]] = [
        ("abc,cde->abde", [(3, 4), (4, 2, 5)]),
        ("...c,dc", [(3, 4), (5, 4)]),
        ("bij,jk,ki->bik", [(3, 4), (4, 2), (2, 3)]),
        ("bij,kl->lb", [(3, 4), (2, 5)]),
    ]
    for equation, shapes in equations:
        net = Net([1, *shapes[0]])
        net("Einsum", "x", *(normal(*shape) for shape in shapes[1:]), equation=equation)
        yield net.case(f"Einsum {equation}")


def choices() -> Iterator[Case]:
    net = Net([1, 9])
    scaled = net("Mul", "x", 2.0)
    net("Where", net("Greater", scaled, 1.0), "x", net("Div", net("Softplus", scaled), 2.0))
    yield net.case("Softplus with a threshold, as PyTorch exports it")

    net = Net([1, 9])
    net("Where", net("LessOrEqual", "x", 0.0), net("Mul", "x", 0.1), net("Sqrt", "x"))
    yield net.case("a choice whose other side is undefined")

    for logic in "And", "Or":
        net = Net([1, 9])
        steps = net("Round", net("Mul", "x", 2.0))
        other = net("MatMul", "x", normal(9, 9))
        holds = net(logic, net("Not", net("Equal", steps, 1.0)), net("Less", other, normal(9)))
        signs = net("Where", net("Greater", other, "x"), net("Sign", other), normal(9))
        net("Add", net("Where", holds, signs, "x"), net("Cast", holds, to=TensorProto.FLOAT))
        yield net.case(f"choices between unrelated tensors, by {logic}")

    for width in 1, 3:
        net = Net([1, 4, width], dynamic=True)
        hidden = net("Relu", "x")
        is_single = net("Equal", net("Gather", net("Shape", hidden), [2]), [1])
        squeeze = helper.make_node("ReduceSum", [hidden, "axes"], ["squeezed"], keepdims=0)
        negate = helper.make_node("Neg", ["x"], ["negated"])
        axes = [numpy_helper.from_array(np.array([2]), "axes")]
        then_branch, else_branch = (
            helper.make_graph(
                [node],
                "branch",
                [],
                [helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None)],
                weights,
            )
            for node, weights in [(squeeze, axes), (negate, [])]
        )
        net("If", is_single, then_branch=then_branch, else_branch=else_branch)
        yield net.case(f"an If on a width of {width}")


def user_cases() -> Iterator[Case]:
    net = Net([1, 1, 3, 3])
    net("Conv", "x", normal(2, 1, 2, 2))
    yield net.case("a 2 x 2 kernel on 3 x 3")

    net = Net([1, 2, 7, 7])
    net("AveragePool", "x", kernel_shape=[3, 3], strides=[2, 2])
    yield net.case("pooling 7 x 7 to 3 x 3")

    net = Net([1, 40000])
    net("Gemm", "x", normal(40000, 10))
    yield net.case("Gemm 40000 x 10")

    net = Net([1, 4])
    scaled = net(
        "Mul", net("Div", net("Sub", "x", 1990.0), 1e6), np.array([1e-6, 1, 1e3, 1e6], np.float32)
    )
    net("Relu", net("MatMul", scaled, normal(4, 3)))
    yield net.case("features near 2000 and constants from 1e-6 to 1e6", shift=2000)

    net = Net([1, 3, 4, 5], dynamic=True)
    batch = net("Unsqueeze", net("Gather", net("Shape", "x"), 0), [0])
    flat = net("Reshape", "x", net("Concat", batch, [-1], axis=0))
    ramp = net("Cast", net("Range", 0, net("Size", "x"), 1), to=TensorProto.FLOAT)
    net("Mul", flat, net("Expand", ramp, net("Shape", flat)))
    yield net.case("shapes computed from a dynamic batch")

    net = Net([1, 16])
    norm = net("Clip", net("ReduceL2", "x", [1]), 1e-12)
    net("Div", "x", net("Expand", norm, net("Shape", "x")))
    yield net.case("L2 normalisation as PyTorch exports it")

    net = Net([1, 16])
    power = net("Max", net("ReduceSum", net("Mul", "x", "x"), [1]), 1e-12)
    net("Mul", "x", net("Reciprocal", net("Sqrt", power)))
    yield net.case("L2 normalisation as TensorFlow exports it")

    net = Net([1, 5, 4])
    query, key, value = (net("MatMul", "x", normal(4, 4) / 2) for _ in range(3))
    weights = net("Softmax", net("MatMul", query, net("Transpose", key, perm=[0, 2, 1])))
    net("LayerNormalization", net("Add", "x", net("MatMul", weights, value)), normal(4), normal(4))
    yield net.case("attention")


def cases() -> Iterator[Case]:
    for sweep in (
        convolution,
        transposed_convolution,
        pooling,
        gemm,
        slicing,
        padding,
        resizing,
        softmax,
        random_graph,
    ):
        for _ in range(150):
            yield sweep()
    yield from old_opsets()
    yield from stored_types()
    yield from scikit_learn()
    yield from sums_of_products()
    yield from choices()
    yield from user_cases()


if __name__ == "__main__":
    write(cases())
