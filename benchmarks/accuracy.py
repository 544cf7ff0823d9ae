"""Measures the encrypted ResNet-20s against ONNX Runtime, through the command line.

    python benchmarks/accuracy.py target/release/blindsight ../shared

Prints the tables of docs/accuracy.md. Each encrypted picture takes a few seconds.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import onnx

Array = NDArray[Any]


@dataclass
class Network:
    path: str
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)

    def preprocess(self, pixels: Array) -> Array:
        values = (pixels / 255 - np.array(self.mean)) / np.array(self.std)
        return np.ascontiguousarray(values.transpose(0, 3, 1, 2), dtype=np.float32)


NETWORKS = {
    "bundled": Network("models/resnet20.onnx"),
    "akamaster": Network(
        "models/third-party/akamaster_resnet20_op17.onnx",
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    ),
}


@dataclass
class Outcome:
    """Outputs beside the clear ones."""

    outputs: Array
    clear: Array
    flagged: list[int]

    def errors(self) -> Array:
        """Of the inputs that were not flagged."""
        return np.delete(self.outputs - self.clear, self.flagged, axis=0)

    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors() ** 2)))

    def worst(self) -> float:
        return float(np.abs(self.errors()).max(initial=0))

    def agreeing(self) -> int:
        return int((self.outputs.argmax(1) == self.clear.argmax(1)).sum())


def stored_key_params(calibrated: onnx.ModelProto) -> Any:
    metadata = {entry.key: entry.value for entry in calibrated.metadata_props}
    return json.loads(metadata["blindsight"])["key_params"]


def save_calibration(calibration: Array | Path, folder: Path) -> str:
    """Puts calibration data into a folder, and gives their name there."""
    if isinstance(calibration, Path):
        return Path(shutil.copy(calibration, folder)).name
    np.save(folder / "calibration.npy", calibration)
    return "calibration.npy"


class Deployment:
    """One calibrated model and one key. `options` are those of `keyparams`."""

    def __init__(
        self, binary: Path, model: Path, calibration: Array | Path, folder: Path, options: str = ""
    ) -> None:
        self.binary, self.folder = binary.resolve(), folder
        self.session = onnxruntime.InferenceSession(model)
        (folder / "model.onnx").write_bytes(model.read_bytes())
        data = save_calibration(calibration, folder)
        self.plan = self.run(f"keyparams -m model.onnx -c {data} -o keyparams.json {options}")

    def run(self, arguments: str) -> Any:
        command = [str(self.binary), *arguments.split(), "--json"]
        done = subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    def clear(self, one: Array) -> Array:
        """ONNX Runtime's last output, flat. A classifier's comes as a dictionary for each row."""
        output = self.session.run(None, {self.session.get_inputs()[0].name: one[None]})[-1]
        return np.ravel(list(output[0].values()) if isinstance(output, list) else output)

    def outcome(self, inputs: Array, *commands: str) -> Outcome:
        np.save(self.folder / "inputs.npy", inputs)
        flagged = [self.run(command) for command in commands][-1]["flagged"]
        clear = np.stack([self.clear(one) for one in inputs])
        return Outcome(np.load(self.folder / "outputs.npy").reshape(clear.shape), clear, flagged)

    def simulate(self, inputs: Array) -> Outcome:
        return self.outcome(
            inputs, "simulate -m model_calibrated.onnx -i inputs.npy -o outputs.npy"
        )

    def encrypt(self, inputs: Array) -> Outcome:
        if not (self.folder / "key").exists():
            self.run("keygen -i keyparams.json -o key")
        return self.outcome(
            inputs,
            "encrypt -k key -i inputs.npy -o inputs.enc",
            "inference -m model_calibrated.onnx -k key.pub -i inputs.enc -o outputs.enc",
            "decrypt -k key -i outputs.enc -o outputs.npy --unreliable",
        )


def odd_pictures(digits: Array, count: int) -> dict[str, Array]:
    """Pictures unlike CIFAR-10's, as pixels from 0 to 255."""
    random = np.random.default_rng(0)

    def blocks(side: int) -> Array:
        coarse = 255 * random.integers(0, 2, (32 // side, 32 // side, 3))
        return coarse.repeat(side, 0).repeat(side, 1)

    padded = np.pad(digits[:count], ((0, 0), (2, 2), (2, 2)))
    return {
        "noise": random.integers(0, 256, (count, 32, 32, 3)),
        "blocks of hard contrast": np.stack([blocks(2 << index % 4) for index in range(count)]),
        "digits": padded[..., None].repeat(3, axis=3),
    }


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def report_ordinary(deployment: Deployment, inputs: Array, labels: Array, encrypted: int) -> None:
    header("run", "pictures", "same class", "flagged", "accuracy (clear)", "rms error", "worst")
    runs = [("simulation", deployment.simulate, len(inputs))]
    if encrypted:
        runs += [("simulation", deployment.simulate, encrypted)]
        runs += [("ciphertexts", deployment.encrypt, encrypted)]
    for name, run, count in runs:
        outcome = run(inputs[:count])
        own, clear = (
            np.mean(x.argmax(1) == labels[:count]) for x in (outcome.outputs, outcome.clear)
        )
        # Each error against the largest clear output of its own picture.
        largest = np.delete(np.abs(outcome.clear).max(1), outcome.flagged)
        share = (np.abs(outcome.errors()).max(1) / largest).max()
        accuracy, worst = f"{own:.2%} ({clear:.2%})", f"{outcome.worst():.3f} ({share:.1%})"
        row(
            name,
            count,
            outcome.agreeing(),
            len(outcome.flagged),
            accuracy,
            f"{outcome.rms():.4f}",
            worst,
        )


def report_odd(deployment: Deployment, kinds: dict[str, Array], encrypted: int) -> None:
    header("kind", "run", "pictures", "flagged", "worst error of the others")
    for kind, inputs in kinds.items():
        outcomes = {"simulation": deployment.simulate(inputs)}
        if encrypted:
            outcomes["ciphertexts"] = deployment.encrypt(inputs[:encrypted])
        for name, outcome in outcomes.items():
            worst = f"{outcome.worst():.2f}" if len(outcome.errors()) else "-"
            row(kind, name, len(outcome.clear), len(outcome.flagged), worst)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure encrypted against clear ResNet-20s.")
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path, help="the folder with data/ and models/")
    parser.add_argument("--encrypted", type=int, default=100, help="test pictures to encrypt")
    parser.add_argument("--odd", type=int, default=8, help="odd pictures of each kind to encrypt")
    parser.add_argument("--network", choices=NETWORKS, action="append")
    args = parser.parse_args()

    cifar = np.load(args.data / "data/cifar10.npz")
    odd = odd_pictures(np.load(args.data / "data/mnist.npz")["test_x"], 500)
    for name in args.network or NETWORKS:
        network = NETWORKS[name]
        print(f"\n### {name}")
        with tempfile.TemporaryDirectory() as folder:
            calibration = network.preprocess(cifar["calibration_x"])
            deployment = Deployment(
                args.binary, args.data / network.path, calibration, Path(folder)
            )
            test = network.preprocess(cifar["test_x"])
            report_ordinary(deployment, test, cifar["test_y"], args.encrypted)
            if name == "akamaster":
                kinds = {kind: network.preprocess(pixels) for kind, pixels in odd.items()}
                report_odd(deployment, kinds, args.odd)


if __name__ == "__main__":
    main()
