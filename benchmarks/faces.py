"""Measures face verification against ONNX Runtime, through the command line.

    python -m benchmarks.faces target/release/blindsight ../shared [PART...]

Prints the accuracy figures of docs/faces.md. `cargo xtask bench faces whole_face` gives the times.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image

import onnx

from .accuracy import NETWORKS, Array, stored_key_params
from .speed import machine

# MobileFaceNet takes ImageNet's normalisation, as akamaster's ResNet-20 does.
IMAGENET = NETWORKS["akamaster"]
WHOLE_FACES = 10
# Ciphertexts are made for so many faces at a time.
CHUNK = 128

Lines = Iterator[str]


@dataclass
class Verbs:
    """The command line, in a folder of its own."""

    binary: Path
    folder: Path

    def run(self, *words: str | Path) -> machine.Run:
        return machine.run([self.binary, *words, "--json"], folder=self.folder)

    def json(self, *words: str | Path) -> Any:
        return json.loads(self.run(*words).output)

    def prepare(self, name: str, model: Path, data: Path) -> "Verbs":
        """Calibrates a model and makes a key for it, in a new folder."""
        verbs = Verbs(self.binary, self.folder / name)
        verbs.folder.mkdir()
        files = "-o keyparams.json --calibrated-model-path model.onnx".split()
        verbs.run("keyparams", "-m", model, "-c", data, *files)
        verbs.run(*"keygen -i keyparams.json -o key".split())
        return verbs

    def adopt(self, name: str, calibrated: Path) -> "Verbs":
        """The same for an installed model, which holds its key parameters and any front."""
        verbs, model = Verbs(self.binary, self.folder / name), onnx.load(calibrated)
        verbs.folder.mkdir()
        (verbs.folder / "model.onnx").symlink_to(calibrated)
        params = stored_key_params(model)
        (verbs.folder / "keyparams.json").write_text(json.dumps(params), encoding="utf-8")
        if front := params["published"].get("front"):
            files = {tensor.name: tensor.raw_data for tensor in model.graph.initializer}
            digest = front["file"]["blake3"]
            (verbs.folder / f"front-{digest[:12]}.onnx").write_bytes(files[digest])
        verbs.run(*"keygen -i keyparams.json -o key".split())
        return verbs

    def infer(self, inputs: Array) -> machine.Run:
        np.save(self.folder / "input.npy", inputs)
        self.run(*"encrypt -k key -i input.npy -o input.enc".split())
        return self.run(*"inference -m model.onnx -k key.pub -i input.enc -o output.enc".split())

    def encrypted(self, inputs: Array) -> tuple[Array, list[int]]:
        """The embeddings on ciphertexts, and which were flagged."""
        outputs, flagged = [], []
        for start in range(0, len(inputs), CHUNK):
            self.infer(inputs[start : start + CHUNK])
            report = self.json(*"decrypt -k key -i output.enc -o output.npy --unreliable".split())
            outputs.append(np.load(self.folder / "output.npy"))
            flagged += [start + index for index in report["flagged"]]
        return np.concatenate(outputs), flagged

    def simulated(self, inputs: Array) -> tuple[Array, list[int]]:
        np.save(self.folder / "input.npy", inputs)
        report = self.json(*"simulate -m model.onnx -i input.npy -o output.npy".split())
        return np.load(self.folder / "output.npy"), report["flagged"]


class Study:
    """The models and the data, each prepared when it is first needed."""

    def __init__(self, binary: Path, shared: Path, folder: Path) -> None:
        self.verbs, shared = Verbs(binary.resolve(), folder), shared.resolve()
        self.models, self.lfw = shared / "models/face", shared / "data/lfw"
        self.heman = shared / "models/third-party"
        self.crops = sorted((self.lfw / "aligned").glob("*.jpg"))
        self.photos = sorted((self.lfw / "unaligned").glob("*.jpg"))

    @cached_property
    def inputs(self) -> Array:
        return IMAGENET.preprocess(
            np.array([Image.open(path).convert("RGB") for path in self.crops])
        )

    @cached_property
    def clear(self) -> Array:
        return in_the_clear(self.models / "mobilefacenet.onnx", self.inputs)

    @cached_property
    def heman_pairs(self) -> Any:
        return np.load(self.heman / "heman_data/lfw_eval.npz")

    @cached_property
    def tail(self) -> Verbs:
        data = self.heman / "heman_data/lfw_calibration-data_first100.zip"
        return self.verbs.prepare("tail", self.heman / "heman_mobilefacenets.onnx", data)

    @cached_property
    def split(self) -> Verbs:
        assert self.threshold > 0
        return self.verbs.adopt("split", self.verbs.folder / "models/face_calibrated.onnx")

    @cached_property
    def whole(self) -> Verbs:
        data = ["--from", str(self.models), "--calibration", str(self.lfw / "calibration")]
        self.verbs.run("models", "add", "face", *data, "--to", "both")
        return self.verbs.adopt("whole", self.verbs.folder / "both/face-whole_calibrated.onnx")

    @cached_property
    def threshold(self) -> float:
        """The default, which installing the fast model into the folder `models` tells."""
        source = ["--from", str(self.models), "--to", "models", "--fast-only"]
        return float(self.verbs.json("models", "add", "face", *source)["threshold"])

    def verify(self, first: Path, second: Path) -> machine.Run:
        """Of several faces it takes the one nearest the middle, where LFW has its subject."""
        assert self.threshold > 0
        places = ["--first-at", "125,125", "--second-at", "125,125"]
        return self.verbs.run("verify", first, second, "--models", "models", *places)

    def compare(self, embeddings: Array, flagged: list[int]) -> Lines:
        """The embeddings of all aligned crops beside the clear ones."""
        yield closeness(embeddings, self.clear, flagged)
        index = {path.name: at for at, path in enumerate(self.crops)}
        lines = (self.lfw / "pairs.tsv").read_text(encoding="utf-8").splitlines()[1:]
        rows = (
            [index[Path(a).name], index[Path(b).name], int(same)]
            for a, b, same in map(str.split, lines)
        )
        first, second, same = np.array(list(rows)).T
        # A pair with a flagged face gets no verdict, which counts as "no match".
        withheld = np.isin(first, flagged) | np.isin(second, flagged)
        clear = cosines(self.clear[first], self.clear[second])
        ours = np.where(withheld, -1, cosines(embeddings[first], embeddings[second]))
        best = max(np.arange(0.1, 0.6, 0.01), key=lambda at: np.mean((clear >= at) == same))
        for name, at in [("the clear model's best", best), ("the default", self.threshold)]:
            right = [f"{np.mean((each >= at) == same):.1%}" for each in (ours, clear)]
            outcome = f"{right[0]} right, {right[1]} in the clear"
            yield f"{len(same):,} pairs at {name} threshold, {at:.2f}: {outcome}"
        yield errors(embeddings, self.crops, self.threshold)


def in_the_clear(model: Path, inputs: Array) -> Array:
    session = onnxruntime.InferenceSession(model)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: one[None]})[0] for one in inputs])


def unit(embeddings: Array) -> Array:
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))


def cosines(first: Array, second: Array) -> Array:
    return np.asarray(np.sum(unit(first) * unit(second), axis=1))


def closeness(embeddings: Array, clear: Array, flagged: list[int]) -> str:
    least = np.delete(cosines(embeddings, clear), flagged).min()
    share = f"{len(flagged)} flagged ({len(flagged) / len(clear):.2%})"
    return f"{len(clear):,} faces: {share}, least cosine to the clear embedding {least:.6f}"


def errors(embeddings: Array, files: list[Path], threshold: float) -> str:
    """Over every pair of the files, which are named PERSON_NUMBER."""
    people = np.array([file.name.rsplit("_", 1)[0] for file in files])
    pairs = np.triu_indices(len(files), 1)
    same, similarity = (
        (people[:, None] == people)[pairs],
        (unit(embeddings) @ unit(embeddings).T)[pairs],
    )
    accepts, rejects = similarity[~same] >= threshold, similarity[same] < threshold
    return (
        f"all pairs at {threshold:.2f}: {accepts.sum()} false accepts in {len(accepts):,} "
        f"({1000 * accepts.mean():.2f} in 1,000; highest {similarity[~same].max():.3f}), "
        f"{rejects.sum()} false rejects in {len(rejects):,} "
        f"({rejects.mean():.1%}; lowest {similarity[same].min():.3f})"
    )


def threshold(study: Study) -> Lines:
    """The default threshold on all aligned crops, in the clear, as they are and blurred"""
    yield errors(study.clear, study.crops, study.threshold)
    for width in (40, 24, 16):
        # A face takes about three quarters of its crop's width.
        side = round(width / 0.75)
        small = (
            Image.open(path).resize((side, side), Image.Resampling.BOX) for path in study.crops
        )
        crops = np.array([crop.resize((112, 112), Image.Resampling.BILINEAR) for crop in small])
        blurred = in_the_clear(study.models / "mobilefacenet.onnx", IMAGENET.preprocess(crops))
        yield f"faces {width} pixels wide, {errors(blurred, study.crops, study.threshold)}"


def photos(study: Study) -> Lines:
    """The unaligned photos through `verify`: the detector, and ciphertexts"""
    pairs = zip(study.photos[::2], study.photos[1::2], strict=True)
    faces = [face for pair in pairs for face in json.loads(study.verify(*pair).output)["faces"]]
    yield errors(np.array([face["embedding"] for face in faces]), study.photos, study.threshold)


def tail(study: Study) -> Lines:
    """HE-MAN's tail, on ciphertexts"""
    data = study.heman_pairs
    inputs, reference = data["features"][:, 0], data["reference"][:, 0]
    embeddings, flagged = study.tail.encrypted(inputs)
    clear = in_the_clear(study.heman / "heman_mobilefacenets.onnx", inputs)
    yield closeness(embeddings, clear, flagged)
    right = [
        np.mean((cosines(each, reference) > data["threshold"]) == data["same"])
        for each in (embeddings, clear)
    ]
    outcome = f"{right[0]:.1%} right, {right[1]:.1%} in the clear"
    yield f"{len(inputs)} pairs at HE-MAN's threshold: {outcome}"


def split(study: Study) -> Lines:
    """The split MobileFaceNet, on ciphertexts"""
    return study.compare(*study.split.encrypted(study.inputs))


def whole_simulated(study: Study) -> Lines:
    """The whole MobileFaceNet, in simulation"""
    return study.compare(*study.whole.simulated(study.inputs))


def whole(study: Study) -> Lines:
    """The whole MobileFaceNet, on the ciphertexts of ten people"""
    chosen = np.linspace(0, len(study.crops) - 1, WHOLE_FACES).astype(int)
    embeddings, flagged = study.whole.encrypted(study.inputs[chosen])
    yield closeness(embeddings, study.clear[chosen], flagged)


PARTS: dict[str, Callable[[Study], Lines]] = {
    part.__name__: part for part in (threshold, photos, tail, split, whole_simulated, whole)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("shared", type=Path, help="the folder with models/face and data/lfw")
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        study = Study(arguments.binary, arguments.shared, Path(folder))
        for name in arguments.parts or PARTS:
            print(PARTS[name].__doc__, flush=True)
            for line in PARTS[name](study):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
