"""Models that take a second or far less."""

from collections.abc import Iterator
from pathlib import Path

from ..models import Suite
from . import machine
from .figures import Figure, Skipped
from .product import SHARED, Workbench
from .sections import evaluation

SQUARES_NAME = "CryptoNets with squares"
MODELS = {
    "LeNet-5": "heman_tenseal_lenet5.onnx",
    "CryptoNets": "heman_tenseal_cryptonets.onnx",
    "LeNet-5 with squares": "heman_tenseal_lenet5_square.onnx",
    SQUARES_NAME: "heman_tenseal_cryptonets_square.onnx",
    "perceptron": "skl_mlp_diabetes.onnx",
    "logistic regression": "skl_logreg_breast_cancer.onnx",
    "ridge regression": "skl_ridge_diabetes.onnx",
}
# Their times are short, and so vary more.
ROUNDS = 5


def small(bench: Workbench) -> Iterator[Figure]:
    """HE-MAN's and scikit-learn's models, through the command line"""
    if not (SHARED / "models/third-party").exists():
        raise Skipped(f"there is no {SHARED / 'models/third-party'}")
    suite = Suite(machine.BINARIES / "blindsight", SHARED)
    for name, file in MODELS.items():
        data = suite.data(file)
        assert isinstance(data.calibration, Path)
        model = (suite.folder / file).read_bytes()
        deployment, plan = bench.calibrate(name, model, data.test, data.calibration)
        seconds = evaluation(name, deployment.infer(ROUNDS)).value
        predicted = plan.fields["predicted_seconds"] / seconds
        note = f"`{plan.fields['profile']}`; {predicted:.1f}× this was predicted"
        yield Figure(name, seconds, threads=machine.THREADS, note=note)
        if name == SQUARES_NAME:
            yield evaluation(name, deployment.infer(ROUNDS, threads=1), threads=1)
        yield Figure(f"{name}, evaluation key", deployment.size(f"{deployment.key}.pub"), "bytes")
        traffic = deployment.size("input.enc") + deployment.size("output.enc")
        yield Figure(f"{name}, input and result", traffic, "bytes")
