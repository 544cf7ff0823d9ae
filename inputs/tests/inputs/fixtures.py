"""Write files as NumPy and Pillow save them, all in one zip on standard output."""

import io
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Files = Iterator[tuple[str, bytes]]

EXIF_ORIENTATION = 0x0112
# How a camera that writes each orientation stores an upright scene.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def npy(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(*unnamed: NDArray[Any], **named: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, *unnamed, **named)
    return file.getvalue()


def encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def zipped(files: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def arrays() -> Files:
    """Arrays that count 0, 1, 2 and so on, for a model that takes [1, 3, 2, 4]."""
    stack = np.arange(48).reshape(2, 3, 2, 4)
    for kind in ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]:
        yield f"types/{kind}", npy(stack.astype(f"<{kind}"))
        yield f"types/{kind}-big-endian", npy(stack.astype(f">{kind}"))
    yield "types/fortran", npy(np.asfortranarray(stack))
    yield "bool", npy(stack % 2 == 1)
    yield "not-numeric/complex", npy(stack.astype(complex))
    yield "not-numeric/text", npy(stack.astype(str))
    yield "not-numeric/objects", npy(stack.astype(object))
    yield "not-numeric/records", npy(np.zeros(2, dtype=[("a", "f4"), ("b", "f4")]))

    yield "archives/one-array-each", npz(*stack)
    file = io.BytesIO()
    np.savez_compressed(file, x=stack)
    yield "archives/one-stack", file.getvalue()
    yield "numbered-stacks", npz(stack, stack[:1])
    yield "bounds", npz(np.array([-512, 0], np.int32))
    facts = np.array([[100, 101], [102, 103]])
    yield "parts/by-name", npz(labels=np.zeros(2), facts=facts, **{"scan/x:0": stack})
    yield "parts/by-position", npz(stack, facts)
    yield "parts/flat", npy(np.hstack([stack.reshape(2, -1), facts]))
    yield (
        "parts/folders",
        zipped(
            {
                "data/facts.csv": b"a,b\n100,101\n102,103",
                "data/scan/x:0/first.npy": npy(stack[0]),
                "data/scan/x:0/second.npy": npy(stack[1]),
            }
        ),
    )
    yield "part-missing", npz(facts=facts)
    yield "parts-uneven", npz(stack, facts[0])
    folder = {
        "data/": b"",
        "data/.DS_Store": b"\0",
        "data/a.npy": npy(stack[:1]),
        "data/b.npy": npy(stack[1].ravel()),
        "__MACOSX/data/._a.npy": b"\0",
    }
    yield "archives/zipped-folder", zipped(folder)
    yield "data-set", npz(train_y=np.zeros(2), train_x=stack, test_x=stack)
    yield "two-stacks", npz(inputs=stack, targets=stack)
    yield "misfit", zipped({"a.npy": npy(stack[0]), "b.npy": npy(np.zeros(5))})
    yield "no-members", zipped({})


def scene(width: int, height: int) -> Image.Image:
    """Gradients that tell every side apart, with stripes that alias unless they are filtered."""
    y, x = np.mgrid[:height, :width]
    channels = [255 * x / width, 255 * y / height, 90 + 60 * (x // 2 % 2)]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


def pictures() -> Files:
    """One photo saved in many ways, and Pillow's crop of it for a model of 12 by 8 pixels."""
    photo = scene(400, 240)
    for name, image in [("colour", photo), ("grey", photo.convert("L"))]:
        crop = ImageOps.fit(image, (12, 8), Image.Resampling.BILINEAR)
        yield f"{name}-crop", crop.convert("RGBA").tobytes()

    yield "colour/png", encoded(photo, "PNG")
    yield "colour/png-alpha", encoded(photo.convert("RGBA"), "PNG")
    yield "colour/png-palette", encoded(photo.quantize(), "PNG")
    yield "colour/jpeg", encoded(photo, "JPEG", quality=95)
    yield "colour/jpeg-progressive", encoded(photo, "JPEG", quality=95, progressive=True)
    yield "colour/jpeg-cmyk", encoded(photo.convert("CMYK"), "JPEG", quality=95)
    yield "colour/jpeg-trailer", encoded(photo, "JPEG", quality=95) + b"a motion photo's film"
    yield "colour/webp", encoded(photo, "WEBP", quality=95)
    yield "colour/webp-lossless", encoded(photo, "WEBP", lossless=True)
    yield "colour/large", encoded(scene(4000, 2400), "JPEG", quality=95)
    for orientation, turn in STORED_AS.items():
        exif = Image.Exif()
        exif[EXIF_ORIENTATION] = orientation
        for kind in ["JPEG", "PNG", "WEBP"]:
            stored = encoded(photo.transpose(turn), kind, exif=exif, quality=95)
            yield f"colour/{kind}-orientation-{orientation}", stored

    grey = photo.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    yield "grey/png", encoded(grey, "PNG")
    yield "grey/png-alpha", encoded(grey.convert("LA"), "PNG")
    yield "grey/png-16-bit", encoded(deep, "PNG")
    yield "grey/jpeg", encoded(grey, "JPEG", quality=95)
    yield "gif", encoded(photo, "GIF")
    yield "album", zipped({"a.png": encoded(photo, "PNG"), "b.jpg": encoded(photo, "JPEG")})


if __name__ == "__main__":
    sys.stdout.buffer.write(zipped(dict([*arrays(), *pictures()])))
