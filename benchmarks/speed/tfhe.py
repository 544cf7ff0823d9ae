"""The TFHE back end on HE-MAN's models, and Concrete-ML beside it."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from . import peers
from .figures import Figure, Skipped
from .machine import THREADS
from .networks import Array
from .product import SHARED, Workbench, blindsight

MODELS = (SHARED / "models/third-party").resolve()
DIGIT_CALIBRATION = MODELS / "heman_data/mnist_calibration-data_32x32.zip"
NETWORKS = {
    "CryptoNets": ("heman_concrete_cryptonets.onnx", DIGIT_CALIBRATION),
    "LeNet-5": ("heman_concrete_lenet5.onnx", DIGIT_CALIBRATION),
    "face tail": (
        "heman_mobilefacenets.onnx",
        MODELS / "heman_data/lfw_calibration-data_first100.zip",
    ),
}
FACES = 8


class Network:
    """One of HE-MAN's models, calibrated on HE-MAN's data, with a key of its own."""

    def __init__(self, parent: Path, name: str) -> None:
        file, calibration = NETWORKS[name]
        self.model, self.folder = MODELS / file, parent / f"{name} under TFHE"
        if not self.model.exists():
            raise Skipped(f"there is no {self.model}")
        self.folder.mkdir()
        (self.folder / "model.onnx").write_bytes(self.model.read_bytes())
        (self.folder / "data.zip").write_bytes(calibration.read_bytes())
        options = "--backend tfhe -m model.onnx -c data.zip -o keyparams.json"
        self.plan = blindsight(self.folder, f"keyparams {options}").fields
        blindsight(self.folder, "keygen -i keyparams.json -o key")

    def clear(self, inputs: Array) -> Array:
        session = onnxruntime.InferenceSession(self.model)
        name = session.get_inputs()[0].name
        return np.concatenate([session.run(None, {name: each[None]})[0] for each in inputs])

    def simulate(self, inputs: Array) -> tuple[Array, list[int]]:
        """The outputs, and which of them are flagged."""
        np.save(self.folder / "inputs.npy", inputs)
        files = "-m model_calibrated.onnx -i inputs.npy -o outputs.npy"
        flagged = blindsight(self.folder, f"simulate {files}").fields["flagged"]
        return np.load(self.folder / "outputs.npy"), flagged

    def encrypted(self, inputs: Array) -> tuple[Array, float]:
        """The outputs, none of which may be flagged, and the seconds that each took."""
        np.save(self.folder / "inputs.npy", inputs)
        blindsight(self.folder, "encrypt -k key -i inputs.npy -o input.enc")
        files = "-m model_calibrated.onnx -k key.pub -i input.enc -o output.enc"
        seconds = blindsight(self.folder, f"inference {files}").fields["evaluate_seconds"]
        blindsight(self.folder, "decrypt -k key -i output.enc -o outputs.npy")
        return np.load(self.folder / "outputs.npy"), seconds / len(inputs)

    def sizes(self, name: str, count: int) -> Iterator[Figure]:
        """Of the key, and of one of the `count` inputs that were last encrypted."""
        key, *files = (
            (self.folder / f).stat().st_size for f in ("key.pub", "input.enc", "output.enc")
        )
        yield Figure(f"{name}, input and result", sum(files) / count, "bytes")
        yield Figure(f"{name}, evaluation key", key, "bytes", note=f"`{self.plan['profile']}`")


calibrated = cache(Network)


def digits() -> tuple[Array, Array]:
    data = np.load(MODELS / "heman_data/mnist_eval_32x32.npz")
    return data["x"][:, 0], data["y"]


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def accuracy(outputs: Array, flagged: list[int], labels: Array) -> float:
    """A flagged digit counts as wrong."""
    return float(np.delete(outputs.argmax(1) == labels, flagged).sum() / len(labels))


def classify(bench: Workbench, name: str, count: int) -> Iterator[Figure]:
    network = calibrated(bench.folder, name)
    inputs, labels = digits()
    clear, (simulated, flagged) = network.clear(inputs), network.simulate(inputs)
    outputs, seconds = network.encrypted(inputs[:count])
    same = int((outputs.argmax(1) == simulated[:count].argmax(1)).sum())
    note = (
        f"{network.plan['bootstraps']:,} bootstraps. Simulation of {len(inputs):,} digits: "
        f"{accuracy(simulated, flagged, labels):.1%} right "
        f"(clear {accuracy(clear, [], labels):.1%}), "
        f"{len(flagged)} flagged, rms error {rms(np.delete(simulated - clear, flagged, 0)):.2f}. "
        f"Ciphertexts: the simulation's class on {same} of {count}, "
        f"rms error {rms(outputs - clear[:count]):.2f}"
    )
    yield Figure(f"{name}, a digit", seconds, threads=THREADS, note=note)
    yield from network.sizes(name, count)


def embed(bench: Workbench) -> Iterator[Figure]:
    network = calibrated(bench.folder, "face tail")
    inputs = np.load(MODELS / "heman_data/lfw_eval.npz")["features"][:FACES, 0]
    (outputs, seconds), clear = network.encrypted(inputs), network.clear(inputs)
    norms = np.linalg.norm(outputs, axis=1) * np.linalg.norm(clear, axis=1)
    cosine = ((outputs * clear).sum(1) / norms).min()
    note = f"No bootstrap. Ciphertexts: a cosine of {cosine:.6f} on the worst of {FACES} faces"
    yield Figure("face tail, a face", seconds, threads=THREADS, note=note)
    yield from network.sizes("face tail", FACES)


def beside_concrete(bench: Workbench, name: str) -> Iterator[Figure]:
    data = bench.folder / "digits.npz"
    model = MODELS / NETWORKS[name][0]
    command = peers.python_script("concrete", "concrete_ml_infer.py", str(model), str(data))
    if command is None:
        raise Skipped("Concrete-ML is not installed")
    network = calibrated(bench.folder, name)
    inputs, labels = digits()
    calibration = np.concatenate(list(np.load(DIGIT_CALIBRATION).values()))
    np.savez(data, calibration=calibration, inputs=inputs, labels=labels)
    fields = peers.fields(command, THREADS)
    theirs, ours = float(fields["seconds"]), network.encrypted(inputs[:1])[1]

    note = f"{int(fields['bootstraps']):,} bootstraps, {float(fields['accuracy']):.1%} right"
    yield Figure(f"{name}, Concrete-ML 1.9", theirs, threads=THREADS, note=note)
    right = accuracy(*network.simulate(inputs), labels)
    note = f"{network.plan['bootstraps']:,} bootstraps, {right:.1%} right"
    note += f", {theirs / ours:.1f}× as fast"
    yield Figure(f"{name}, Blindsight", ours, threads=THREADS, note=note)


def tfhe(bench: Workbench) -> Iterator[Figure]:
    """Under TFHE, CryptoNets on 20 digits and the face tail"""
    yield from classify(bench, "CryptoNets", 20)
    yield from embed(bench)


def concrete(bench: Workbench) -> Iterator[Figure]:
    """CryptoNets under TFHE beside Concrete-ML, where that is installed"""
    return beside_concrete(bench, "CryptoNets")


def tfhe_lenet5(bench: Workbench) -> Iterator[Figure]:
    """Under TFHE, LeNet-5 on 5 digits (only when named)"""
    return classify(bench, "LeNet-5", 5)


def concrete_lenet5(bench: Workbench) -> Iterator[Figure]:
    """LeNet-5 under TFHE beside Concrete-ML (only when named)"""
    return beside_concrete(bench, "LeNet-5")
