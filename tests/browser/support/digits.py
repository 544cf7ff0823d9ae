"""Writes a tiny ONNX model that reads a digit by exact steps, data to calibrate it, and a picture.

usage: digits.py MODEL.onnx CALIBRATION.npy DIGIT PICTURE.png
"""

import sys

import numpy as np
from PIL import Image

from onnx import numpy_helper, parser, save

# The ten digits, each five rows of three cells.
FONT = """
### .#. ### ### #.# ### ### ### ### ###
#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#
#.# .#. ### .## ### ### ### .#. ### ###
#.# .#. #.. ..# ..# ..# #.# .#. #.# ..#
### ### ### ### ..# ### ### .#. ### ###
"""
CELL = 4

MODEL = f"""
<ir_version: 8, opset_import: ["" : 17]>
digits (float[1, 1, {5 * CELL}, {3 * CELL}] picture) => (float[1, 10] probabilities)
<float half = {{0.5}}> {{
    cells = AveragePool<kernel_shape = [{CELL}, {CELL}], strides = [{CELL}, {CELL}]>(picture)
    centred = Sub(cells, half)
    ink = Sign(centred)
    row = Flatten(ink)
    matches = MatMul(row, templates)
    probabilities = Softmax(matches)
}}
"""


def main(model_path: str, calibration_path: str, digit: str, picture_path: str) -> None:
    rows = [line.split() for line in FONT.strip().splitlines()]
    glyphs = np.array([[[cell == "#" for cell in row[at]] for row in rows] for at in range(10)])
    model = parser.parse_model(MODEL)
    templates = 2 * glyphs.reshape(10, -1).T.astype(np.float32) - 1
    model.graph.initializer.append(numpy_helper.from_array(templates, "templates"))
    save(model, model_path)

    clean = np.tile(glyphs.repeat(CELL, 1).repeat(CELL, 2), (20, 1, 1))
    grainy = (clean + np.random.default_rng(0).normal(0, 0.3, clean.shape)).clip(0, 1)
    np.save(calibration_path, grainy[:, None].astype(np.float32))
    Image.fromarray((255 * grainy[int(digit)]).astype(np.uint8)).save(picture_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
