"""Blindsight's command line, driven as its users drive it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import onnx

from ..accuracy import NETWORKS, save_calibration, stored_key_params
from . import machine, networks
from .figures import Skipped
from .networks import Array

BUNDLED = Path("models/resnet20_calibrated.onnx")
SAMPLE = Path("models/sample.png")
BUNDLED_NAME = "bundled ResNet-20"
AKAMASTER_NAME = "akamaster's ResNet-20"
# Other people's models and data, which the repository does not hold.
SHARED = Path("../shared")


@dataclass(frozen=True)
class Report:
    """A verb's JSON, with what the whole process cost."""

    fields: dict[str, Any]
    seconds: float
    peak_bytes: int


def blindsight(
    folder: Path, arguments: str, threads: int = machine.THREADS, kernels: str = ""
) -> Report:
    command = [str(machine.BINARIES / "blindsight"), *arguments.split(), "--json"]
    done = machine.run(command, threads, {"BLINDSIGHT_KERNELS": kernels}, folder)
    return Report(json.loads(done.output), done.seconds, done.peak_bytes)


@dataclass(frozen=True)
class Deployment:
    """A folder with a calibrated model and its key parameters. Keys are in the folder above."""

    name: str
    folder: Path
    inputs: Array
    rounds: int

    @cached_property
    def key(self) -> str:
        """The secret key that all models of this one's profile share."""
        key = f"../{json.loads((self.folder / 'keyparams.json').read_bytes())['profile']}"
        if not (self.folder / key).exists():
            blindsight(self.folder, f"keygen -i keyparams.json -o {key}")
        return key

    @cached_property
    def single(self) -> Report:
        """One input on the usual threads, which several sections need."""
        return self.infer(self.rounds)

    def infer(
        self, rounds: int, count: int = 1, threads: int = machine.THREADS, kernels: str = ""
    ) -> Report:
        """The round of `inference` that evaluated fastest, on a batch of `count`."""
        np.save(self.folder / "input.npy", self.inputs[:count])
        secret = f"-k {self.key} -p keyparams.json"
        blindsight(self.folder, f"encrypt {secret} -i input.npy -o input.enc")
        inference = f"inference -m model_calibrated.onnx -k {self.key}.pub --profile"
        reports = [
            blindsight(self.folder, f"{inference} -i input.enc -o output.enc", threads, kernels)
            for _ in range(rounds)
        ]
        # This fails on a flagged result, whose time would say nothing.
        blindsight(self.folder, f"decrypt {secret} -i output.enc -o output.npy")
        return min(reports, key=lambda report: report.fields["evaluate_seconds"])

    def simulate(self) -> Report:
        np.save(self.folder / "inputs.npy", self.inputs)
        return blindsight(self.folder, "simulate -m model_calibrated.onnx -i inputs.npy -o all.npy")

    def size(self, file: str) -> int:
        return (self.folder / file).stat().st_size


class Workbench:
    """The models of one run, each prepared when it is first needed."""

    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds
        self.key_params = json.dumps(stored_key_params(onnx.load(BUNDLED)))
        (folder / "keyparams.json").write_text(self.key_params, encoding="utf-8")

    def keygen(self, name: str) -> Report:
        return blindsight(self.folder, f"keygen -i keyparams.json -o {name}")

    def deployment(self, name: str, inputs: Array) -> Deployment:
        (self.folder / name).mkdir()
        return Deployment(name, self.folder / name, inputs, self.rounds)

    def calibrate(
        self, name: str, model: bytes, inputs: Array, calibration: Path | None = None
    ) -> tuple[Deployment, Report]:
        """Calibrates on the inputs, unless there is a file for that."""
        deployment = self.deployment(name, inputs)
        (deployment.folder / "model.onnx").write_bytes(model)
        data = save_calibration(calibration or inputs, deployment.folder)
        arguments = f"keyparams -m model.onnx -c {data} -o keyparams.json"
        return deployment, blindsight(deployment.folder, arguments)

    @cached_property
    def bundled(self) -> Deployment:
        sample = np.asarray(Image.open(SAMPLE).convert("RGB").resize((32, 32)))
        deployment = self.deployment(BUNDLED_NAME, NETWORKS["bundled"].preprocess(sample[None]))
        (deployment.folder / "model_calibrated.onnx").write_bytes(BUNDLED.read_bytes())
        (deployment.folder / "keyparams.json").write_text(self.key_params, encoding="utf-8")
        return deployment

    @cached_property
    def akamaster(self) -> tuple[Deployment, Report]:
        network = NETWORKS["akamaster"]
        if not (SHARED / network.path).exists():
            raise Skipped(f"there is no {SHARED / network.path}")
        inputs = network.preprocess(np.load(SHARED / "data/cifar10.npz")["calibration_x"])
        return self.calibrate(AKAMASTER_NAME, (SHARED / network.path).read_bytes(), inputs)

    @cached_property
    def reference(self) -> tuple[Deployment, Report]:
        """A ResNet-20 calibrated on 1,000 pictures: akamaster's, or else a generated one."""
        try:
            return self.akamaster
        except Skipped:
            name = "generated ResNet-20"
            return self.calibrate(name, networks.resnet(20), networks.pictures(1000))
