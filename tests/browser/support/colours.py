"""Writes a tiny ONNX model that names a picture's strongest colour, and data to calibrate it.

usage: colours.py MODEL.onnx CALIBRATION.npy
"""

import sys

import numpy as np

from onnx import parser, save

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
colours (float[1, 3, 16, 16] picture) => (float[1, 3] scores) <float gain = {6.0}> {
    pooled = GlobalAveragePool(picture)
    means = Flatten(pooled)
    scores = Mul(means, gain)
}
"""


def main(model_path: str, calibration_path: str) -> None:
    save(parser.parse_model(MODEL), model_path)
    flat_colours = np.random.default_rng(0).random((200, 3, 1, 1), dtype=np.float32)
    np.save(calibration_path, np.tile(flat_colours, (1, 1, 16, 16)))


if __name__ == "__main__":
    main(*sys.argv[1:])
