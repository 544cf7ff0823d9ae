"""Measures other people's ONNX models against ONNX Runtime, through the command line.

    python -m benchmarks.models target/release/blindsight ../shared

Prints the tables of docs/models.md.
"""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from .accuracy import NETWORKS, Array, Deployment, header, row

GENERATED = 200
DIGITS = "heman_data/mnist_calibration-data_32x32.zip"
# The tolerance of HE-MAN's tests, as in `numpy.allclose`.
ABSOLUTE, RELATIVE = 2e-7, 1e-4


@dataclass
class Data:
    calibration: Array | Path
    test: Array
    is_real: bool = True


class Suite:
    def __init__(self, binary: Path, shared: Path) -> None:
        self.binary, self.folder = binary, shared / "models/third-party"
        self.cifar, self.mnist = (
            np.load(shared / f"data/{name}.npz") for name in ("cifar10", "mnist")
        )
        self.digits = np.load(self.folder / "heman_data/mnist_eval_32x32.npz")

    @contextmanager
    def deploy(
        self, name: str, calibration: Array | Path, options: str = ""
    ) -> Iterator[Deployment]:
        with tempfile.TemporaryDirectory() as folder:
            yield Deployment(self.binary, self.folder / name, calibration, Path(folder), options)

    def shape(self, name: str) -> list[int]:
        """That of one input, without the batch axis."""
        return list(onnxruntime.InferenceSession(self.folder / name).get_inputs()[0].shape[1:])

    def data(self, name: str) -> Data:
        """What the model was trained for, if that is at hand, and otherwise uniform numbers."""
        shape, table = self.shape(name), (self.folder / name).with_suffix(".csv")
        if table.exists():
            return Data(table, np.loadtxt(table, np.float32, delimiter=",", skiprows=1))
        if shape == [1, 32, 32]:
            return Data(self.folder / DIGITS, self.digits["x"][:, 0])
        if shape == [320, 7, 7]:
            features = np.load(self.folder / "heman_data/lfw_eval.npz")["features"]
            return Data(
                self.folder / "heman_data/lfw_calibration-data_first100.zip",
                features.reshape(-1, *shape),
            )
        parts = ("calibration_x", "test_x")
        if shape == [3, 32, 32]:
            calibration, test = (
                NETWORKS["akamaster"].preprocess(self.cifar[part]) for part in parts
            )
        elif shape == [32, 32, 3]:
            calibration, test = (self.cifar[part].astype(np.float32) for part in parts)
        elif "mnist" in name:
            calibration, test = (self.mnist[part][:, None] / np.float32(255) for part in parts)
        else:
            calibration, test = np.random.default_rng(0).random((2, GENERATED, *shape), np.float32)
            return Data(calibration, test, is_real=False)
        return Data(calibration, test)

    def every_model(self, encrypted: int, only: str) -> None:
        """Each model of INDEX.tsv with default options"""
        header("model", "profile", "bootstraps", "worst error", "data", "same class", "flagged")
        with (self.folder / "INDEX.tsv").open(encoding="utf-8") as index:
            entries = [
                entry for entry in csv.DictReader(index, delimiter="\t") if only in entry["file"]
            ]
        for entry in entries:
            name, data = entry["file"], self.data(entry["file"])
            with self.deploy(name, data.calibration) as deployment:
                real, simulated = (
                    deployment.encrypt(data.test[:encrypted]),
                    deployment.simulate(data.test),
                )
            error = f"{real.worst() / np.abs(real.clear).max():.2%}"
            count, is_classifier = len(data.test), entry["check"].startswith("accuracy")
            row(
                f"`{name.removesuffix('.onnx')}`",
                deployment.plan["profile"].removeprefix("ckks-").removesuffix("-v1"),
                deployment.plan["bootstraps"] or "",
                f"{error}, {len(real.flagged)} flagged" if real.flagged else error,
                f"{count:,}" if data.is_real else "generated",
                f"{simulated.agreeing() / count:.2%}" if is_classifier else "",
                f"{len(simulated.flagged) / count:.1%}",
            )

    def he_man_networks(self, encrypted: int, _: str) -> None:
        """HE-MAN's networks on its evaluation digits"""
        header(
            "model",
            "clear",
            "simulation",
            "flagged",
            f"ciphertexts, the first {encrypted}: same class",
        )
        inputs, labels = self.digits["x"][:, 0], self.digits["y"]
        for name in ("heman_tenseal_lenet5.onnx", "heman_tenseal_cryptonets.onnx"):
            with self.deploy(name, self.folder / DIGITS) as deployment:
                simulated, real = (
                    deployment.simulate(inputs),
                    deployment.encrypt(inputs[:encrypted]),
                )
            accuracies = (
                f"{np.mean(x.argmax(1) == labels):.1%}"
                for x in (simulated.clear, simulated.outputs)
            )
            row(
                f"`{name.removesuffix('.onnx')}`",
                *accuracies,
                len(simulated.flagged),
                real.agreeing(),
            )

    def fine_scale(self, encrypted: int, _: str) -> None:
        """HE-MAN's test models with -f 50, calibrated on two bounds"""
        header("model", "worst error", "as a share of the tolerance")
        tests = self.folder / "heman_tests/tenseal"
        for path in sorted(tests.glob("models/*.onnx")):
            name = str(path.relative_to(self.folder))
            inputs = np.random.default_rng(42).random((encrypted, *self.shape(name)), np.float32)
            with self.deploy(
                name, tests / "calibration-data/lower_0_upper_5.npz", "-f 50"
            ) as deployment:
                real = deployment.encrypt(inputs)
            share = np.abs(real.outputs - real.clear) / (ABSOLUTE + RELATIVE * np.abs(real.clear))
            row(
                f"`{path.stem}`",
                "flagged" if real.flagged else f"{real.worst():.1e}",
                f"{share.max():.2f}",
            )

    def relu_modes(self, _: int, __: str) -> None:
        """HE-MAN's LeNet-5 with each of its ReLUs, simulated on MNIST's 10,000 test digits"""
        header("options", "profile", "accuracy", "same class", "flagged")
        resized = [
            Image.fromarray(digit).resize((32, 32), Image.Resampling.BILINEAR)
            for digit in self.mnist["test_x"]
        ]
        inputs, labels = np.array(resized)[:, None] / np.float32(255), self.mnist["test_y"]
        modes = [
            f"--relu-mode deg{degree} --domain-mode {domain}"
            for domain in ("min-max", "mean-std")
            for degree in (1, 3, 7)
        ]
        for options in [*modes, ""]:
            with self.deploy(
                "heman_tenseal_lenet5.onnx", self.folder / DIGITS, options
            ) as deployment:
                outcome = deployment.simulate(inputs)
            shares = (
                np.mean(outcome.outputs.argmax(1) == labels),
                outcome.agreeing() / len(labels),
                len(outcome.flagged) / len(labels),
            )
            row(
                f"`{options}`" if options else "none",
                deployment.plan["profile"],
                *(f"{share:.2%}" for share in shares),
            )
        row("in the clear", "", f"{np.mean(outcome.clear.argmax(1) == labels):.2%}", "", "")


TABLES = {
    table.__name__: table
    for table in (Suite.every_model, Suite.he_man_networks, Suite.fine_scale, Suite.relu_modes)
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure encrypted against clear models.")
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path, help="the folder with data/ and models/")
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--encrypted", type=int, default=4, help="inputs to encrypt for each model")
    parser.add_argument("--only", default="", help="the models whose name has this in it")
    args = parser.parse_args()

    onnxruntime.set_default_logger_severity(3)
    suite = Suite(args.binary, args.data)
    for name in args.table or TABLES:
        print(f"\n### {TABLES[name].__doc__}")
        try:
            TABLES[name](suite, args.encrypted, args.only)
        except subprocess.CalledProcessError as error:
            raise SystemExit(f"{error}\n{error.output.decode()}") from error


if __name__ == "__main__":
    main()
