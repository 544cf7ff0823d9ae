"""Usage: official.py FOLDER OPERATORS_MD. Adapts ONNX's own node tests for the listed operators.

Each output of a test gives up to three cases: with the first input encrypted, with every operand
encrypted, and with all inputs constant.
"""

import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from case import Array, Case, write
from onnx.backend.test.case.node import collect_testcases

import onnx
from onnx import TensorProto, helper, numpy_helper

TYPES = {"float32", "float64", "int32", "int64", "bool"}

# Operators whose float inputs may all be encrypted at once.
SYMMETRIC = {
    "Add",
    "Concat",
    "Div",
    "Einsum",
    "Gemm",
    "MatMul",
    "Max",
    "Mean",
    "Min",
    "Mul",
    "PRelu",
    "Sub",
    "Sum",
}

COMPARISONS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}

LEFT_OUT = (
    # Documented as unsupported.
    "scatternd_add",
    "scatternd_m",
    "scatternd_batched_token_add",
    "logcumsumexp",
    "prelu_example_expanded",
    "prelu_broadcast_expanded",
    "training",
    # Masks of infinities, products and maxima of nothing, and a constant output are refused.
    "attention",
    "empty_features",
    "reduce_max_empty_set",
    "logsoftmax_single_class",
    # Its expected values have four digits.
    "averagepool_2d_ceil_last_window_starts_on_pad",
    # It counts taps beyond the padding, which onnxruntime does not.
    "count_include_pad_is_1_ceil_mode_is_True",
)


def listed_operators(reference: str) -> set[str]:
    rows = re.findall(r"^\| ([A-Z][\w, ]+) \|", reference, re.MULTILINE)
    return {name for row in rows for name in row.split(", ")}


def adapted(
    name: str,
    test: onnx.ModelProto,
    arrays: dict[str, Array],
    encrypted: list[str],
    output: str,
    expected: Array,
) -> Case:
    """The test as a model of one input, from which the `encrypted` inputs are cut."""
    constants = {key: array for key, array in arrays.items() if key not in encrypted}
    nodes = []
    start = 0
    for key in encrypted:
        array = arrays[key]
        constants[f"{key}.picks"] = start + np.arange(array.size).reshape(array.shape)
        nodes.append(helper.make_node("Gather", ["encrypted", f"{key}.picks"], [key]))
        start += array.size
    nodes += test.graph.node
    if encrypted:
        values = np.concatenate([arrays[key].ravel() for key in encrypted])
    else:
        # An output must depend on the input, so a zero is added to the folded constant.
        values = np.zeros((), np.float32)
        nodes.append(helper.make_node("Cast", [output], ["folded"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Add", ["folded", "encrypted"], ["folded + 0"]))
        output = "folded + 0"
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("encrypted", TensorProto.FLOAT, values.shape)],
        [helper.make_empty_tensor_value_info(output)],
        [
            *test.graph.initializer,
            *(numpy_helper.from_array(array, key) for key, array in constants.items()),
        ],
    )
    # Gather, Cast and Add mean here what they do in every opset.
    opsets = list(test.opset_import)
    if all(opset.domain for opset in opsets):
        opsets.append(helper.make_opsetid("", 17))
    return Case(name, helper.make_model(graph, opset_imports=opsets), [values], [expected])


def cases(reference: str) -> Iterator[Case]:
    listed = listed_operators(reference)
    constant_only = listed_operators(reference.partition("## Constants")[2])
    for test in collect_testcases(None):
        if test.model is None or not test.data_sets or any(part in test.name for part in LEFT_OUT):
            continue
        graph = test.model.graph
        operators = {node.op_type for node in graph.node}
        if not operators <= listed or any(
            not o.domain and o.version < 7 for o in test.model.opset_import
        ):
            continue
        inputs, outputs = (
            [
                numpy_helper.to_array(item) if isinstance(item, TensorProto) else item
                for item in items
            ]
            for items in test.data_sets[0]
        )
        if not all(
            isinstance(a, np.ndarray | np.generic) and a.dtype.name in TYPES
            for a in inputs + outputs
        ):
            continue
        arrays = {
            port.name: np.asarray(array) for port, array in zip(graph.input, inputs, strict=True)
        }
        floats = [key for key, array in arrays.items() if array.dtype.kind == "f" and array.size]

        variants: dict[str, list[str]] = {"constant": []}
        needs_constants = (
            operators & (constant_only - {"Constant", "Shape", "Size"})
            or operators <= constant_only
            or (operators == {"Pow"} and inputs[1].size > 1)
            or not all(np.isfinite(arrays[key]).all() for key in floats)
        )
        if floats and not needs_constants:
            if floats[0] == graph.input[0].name or operators == {"Where"}:
                variants["first encrypted"] = floats[:1]
            if len(floats) > 1 and operators <= SYMMETRIC:
                variants["all encrypted"] = floats
        ports = list(zip(graph.output, outputs, strict=True))
        for port, expected in ports[:1] if "MaxPool" in operators else ports:
            if expected.size and np.isfinite(expected).all():
                for variant, encrypted in variants.items():
                    if encrypted and expected.dtype == bool and operators - COMPARISONS:
                        continue  # A mask is constant.
                    name = f"{test.name}, {port.name}, {variant}"
                    yield adapted(
                        name, test.model, arrays, encrypted, port.name, np.asarray(expected)
                    )


if __name__ == "__main__":
    # The tests divide by zero and overflow on purpose.
    warnings.simplefilter("ignore", RuntimeWarning)
    write(cases(Path(sys.argv[2]).read_text(encoding="utf-8")))
