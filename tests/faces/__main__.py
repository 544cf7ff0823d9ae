"""Writes face models, and drawn faces that they know, for the tests.

usage: python -m tests.faces FOLDER

FOLDER/source is what `models add face --from` takes. Beside it are the photos, the exact crop of
`first.png`, and `expected.json` with onnxruntime's similarities to that crop.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from .networks import CROP_SIDE, TEMPLATE, Array, detector, embed, embedder

# A person's number, and the map z ↦ factor · z + shift from a crop of 112 pixels to the picture.
Sitter = tuple[int, complex, complex]

FIRST: Sitter = (0, 1.1, 60 + 30j)


def draw(size: tuple[int, int], *sitters: Sitter) -> Image.Image:
    """A face is a red eye and a green one, on waves of grey and blue that are the person's own."""
    y, x = np.mgrid[: size[1], : size[0]]
    pixels = np.full((size[1], size[0], 3), 128.0)
    for person, factor, shift in sitters:
        point = (x + 1j * y - shift) / factor
        inside = np.maximum(abs(point.real - 55.5), abs(point.imag - 55.5)) < 60
        random = np.random.default_rng(person)
        for channels in (slice(0, 2), slice(2, 3)):
            for kx, ky, phase in random.uniform(-1, 1, (8, 3)) * [0.15, 0.15, np.pi]:
                wave = 22 * inside * np.sin(kx * point.real + ky * point.imag + phase)
                pixels[..., channels] += wave[..., None]
        for eye, colour in zip(TEMPLATE[:2], [[255, 0, 0], [0, 255, 0]], strict=True):
            cover = np.clip(0.5 + (6 - abs(point - eye)) * abs(factor), 0, 1)[..., None]
            pixels += cover * (colour - pixels)
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def crop(person: int) -> Array:
    zoom = CROP_SIDE / 112
    return np.asarray(draw((CROP_SIDE, CROP_SIDE), (person, zoom, (zoom - 1) * (0.5 + 0.5j))))


def write_source(folder: Path) -> bytes:
    (folder / "calibration").mkdir(parents=True)
    crops = np.array([crop(person) for person in range(100, 228)])
    for index, pixels in enumerate(crops):
        Image.fromarray(pixels).save(folder / f"calibration/{index}.png")
    # An ordinary photo among the crops is aligned first.
    draw((256, 192), (99, 1.1, 60 + 30j)).save(folder / "calibration/photo.png")
    model = embedder(crops)
    (folder / "mobilefacenet.onnx").write_bytes(model)
    (folder / "yunet_n_320_320.onnx").write_bytes(detector())
    return model


def write_photos(folder: Path) -> None:
    photos = {
        "first": draw((256, 192), FIRST),
        "same": draw((300, 300), (0, 1.4 + 0.4j, 110 + 40j)),
        "other": draw((200, 256), (1, 1.2, 30 + 60j)),
        "two": draw((320, 160), (1, 1.1, 10 + 15j), (0, 1.1, 185 + 20j)),
        "nobody": draw((256, 192)),
        "small": draw((128, 96), (0, 0.35, 40 + 30j)),
        "sideways": draw((256, 192), FIRST).transpose(Image.Transpose.ROTATE_90),
    }
    for name, photo in photos.items():
        photo.save(folder / f"{name}.png")
    # As a phone that is held upright saves it: on its side, with a note to turn it clockwise.
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright = draw((300, 400), (0, 1.5, 30 + 150j)).resize((1200, 1600))
    upright.transpose(Image.Transpose.ROTATE_90).save(folder / "phone.jpg", exif=exif, quality=92)


def main(folder: Path) -> None:
    model = write_source(folder / "source")
    write_photos(folder)
    Image.fromarray(crop(0)).save(folder / "crop.png")
    first, other = embed(model, np.array([crop(0), crop(1)]))
    cosine = float(first @ other / np.linalg.norm(first) / np.linalg.norm(other))
    (folder / "expected.json").write_text(json.dumps({"other": cosine}), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
