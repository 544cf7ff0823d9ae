"""Seeded random numbers, and a short way to write a model."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from case import Array, Case, run_reference

from onnx import NodeProto, TensorProto, helper, numpy_helper

T = TypeVar("T")
rng = np.random.default_rng(0)


def normal(*shape: int) -> Array:
    return np.asarray(rng.standard_normal(shape), np.float32)


def pick(*options: T) -> T:
    return options[rng.integers(len(options))]


def sizes(count: int, least: int, most: int) -> list[int]:
    return [int(size) for size in rng.integers(least, most + 1, count)]


class Net:
    """A model under construction. Its first input is "x", and its output is its last node's."""

    def __init__(self, shape: Sequence[int], opset: int = 21, dynamic: bool = False) -> None:
        self.inputs, self.opset, self.dynamic = {"x": shape}, opset, dynamic
        self.other_outputs: list[str] = []
        self.nodes: list[NodeProto] = []
        self.weights: list[TensorProto] = []

    def __call__(
        self, operator: str, *inputs: str | Array | Sequence[int] | float, **attributes: Any
    ) -> str:
        """Adds a node, and an initializer for each input that is not a tensor's name."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = np.asarray(value, np.float32 if isinstance(value, float) else None)
                value = f"w{len(self.weights)}"
                self.weights.append(numpy_helper.from_array(array, value))
            names.append(value)
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def ml(self, operator: str, *inputs: str | Sequence[int], **attributes: Any) -> str:
        return self(operator, *inputs, domain="ai.onnx.ml", **attributes)

    def case(self, name: str, shift: float = 0, runs: int = 2) -> Case:
        outputs = [*self.other_outputs, self.nodes[-1].output[-1]]
        graph = helper.make_graph(
            self.nodes,
            name,
            [
                helper.make_tensor_value_info(
                    port, TensorProto.FLOAT, [None if self.dynamic else batch, *rest]
                )
                for port, (batch, *rest) in self.inputs.items()
            ],
            [helper.make_empty_tensor_value_info(output) for output in outputs],
            self.weights,
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        feeds = [
            {port: normal(*shape) + np.float32(shift) for port, shape in self.inputs.items()}
            for _ in range(runs)
        ]
        return run_reference(name, model, feeds)
