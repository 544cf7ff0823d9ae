"""The sections that time face verification, beside the published figures."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..faces import Study, Verbs
from . import machine
from .figures import Figure, Skipped
from .machine import THREADS
from .networks import Array
from .product import SHARED, Workbench

HEMAN = "HE-MAN published 69 s (TFHE) and 208 s (CKKS), on a Ryzen 2700X"
CRYPTOFACE = "CryptoFace published 1,364 to 1,446 s and 270 GB, on 96 vCPUs"


def open_study(bench: Workbench) -> Study:
    if not (SHARED / "models/face").exists():
        raise Skipped(f"there is no {SHARED / 'models/face'}")
    return Study(machine.BINARIES / "blindsight", SHARED, Path(tempfile.mkdtemp(dir=bench.folder)))


def one_face(
    name: str, verbs: Verbs, inputs: Array, rounds: int, note: str = ""
) -> Iterator[Figure]:
    runs = [verbs.infer(inputs[:1]) for _ in range(rounds)]
    seconds = min(json.loads(run.output)["evaluate_seconds"] for run in runs)
    yield Figure(f"{name}: evaluate", seconds, threads=THREADS, note=note)
    yield Figure(f"{name}: peak memory", max(run.peak_bytes for run in runs), "bytes")
    for what, file in [("evaluation key", "key.pub"), ("encrypted face", "input.enc")]:
        yield Figure(f"{name}: {what}", (verbs.folder / file).stat().st_size, "bytes")


def faces(bench: Workbench) -> Iterator[Figure]:
    """HE-MAN's tail and the split MobileFaceNet, and two photos to a verdict"""
    study = open_study(bench)
    features = study.heman_pairs["features"][:, 0]
    yield from one_face("HE-MAN's tail", study.tail, features, bench.rounds, HEMAN)
    yield from one_face("split MobileFaceNet", study.split, study.inputs, bench.rounds)

    first, second = study.photos[:2]
    seconds = min(study.verify(first, second).seconds for _ in range(bench.rounds))
    yield Figure("`verify`, two photos", seconds, threads=THREADS, note="with new keys")
    models = study.verbs.folder / "models"
    script = ["cargo", "xtask", "measure-faces", str(models), str(first), str(second)]
    for name, seconds in json.loads(machine.run(script).output).items():
        yield Figure(f"page: {name}", seconds)


def whole_face(bench: Workbench) -> Iterator[Figure]:
    """The whole MobileFaceNet on one face"""
    study = open_study(bench)
    return one_face("whole MobileFaceNet", study.whole, study.inputs, 1, CRYPTOFACE)
