"""Writes two tiny ONNX models of a table's rows, and a table to calibrate them.

usage: tables.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from onnx import parser, save

MODELS = {
    "price": """
        price (float[1, 2] house) => (float[1, 1] price) <float[2, 1] rates = {2000, -500}> {
            price = MatMul(house, rates)
        }""",
    "survey": """
        survey (float[1, 2] house) => (float[1, 2] doubled, float[1, 2] kind)
        <float[2, 2] weights = {0.02, 0, 0, 0.02}> {
            doubled = Add(house, house)
            scores = MatMul(house, weights)
            kind = Softmax(scores)
        }""",
}


def main(folder: Path) -> None:
    for name, graph in MODELS.items():
        model = parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
        save(model, folder / f"{name}.onnx")
    rows = np.random.default_rng(0).uniform(0, [200, 100], (200, 2))
    np.savetxt(folder / "houses.csv", rows, delimiter=",", header="area,<i>age", comments="")
    np.save(folder / "house.npy", np.array([100, 40], np.int16))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
