"""Times one encrypted inference with Orion on its Lattigo back end.

Weights and inputs are random with a fixed seed, so the error says nothing about accuracy.
"""

import argparse
import contextlib
import resource
import sys
import tempfile
import time
from array import array
from collections.abc import Callable
from itertools import product

import orion
import orion.nn as on
import torch
from orion.core import packing
from orion.core.orion import Scheme
from orion.models import ResNet20
from scipy.sparse import csr_matrix

Diagonals = dict[tuple[int, int], dict[int, "array[float]"]]

CALIBRATION_IMAGES = 64
# N = 2^16, ten levels of 40 bits between bootstraps.
PARAMETERS = {
    "ckks_params": {
        "logn": 16,
        "logq": [55] + [40] * 10,
        "logp": [61] * 3,
        "logscale": 40,
        "h": 192,
    },
    "boot_params": {"logp": [61] * 8},
}
# N = 2^13, five levels of 26 bits: the smallest ring that holds them.
LEVELLED = {
    "ckks_params": {
        "logn": 13,
        "logq": [29] + [26] * 5,
        "logp": [29] * 2,
        "logscale": 26,
        "h": 8192,
        "ringtype": "conjugateinvariant",
    }
}
LEVELLED_ROUNDS = 5


class LeNet5(on.Module):
    """LeNet-5 with ReLU. Unpadded, the second convolution would need 2,024 diagonals in Orion."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            on.Conv2d(1, 6, 5, padding=2), on.ReLU(), on.AvgPool2d(2),
            on.Conv2d(6, 16, 5, padding=2), on.ReLU(), on.AvgPool2d(2), on.Flatten(),
            on.Linear(784, 120), on.ReLU(), on.Linear(120, 84), on.ReLU(), on.Linear(84, 10),
        )  # fmt: skip

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x)


class CryptoNets(on.Module):
    """The shapes of HE-MAN's CryptoNets with squares."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            on.Conv2d(1, 4, 5, stride=3), on.Quad(), on.Flatten(),
            on.Linear(400, 128), on.Quad(), on.Linear(128, 10),
        )  # fmt: skip

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x)


def resnet20() -> on.Module:
    network = ResNet20()
    network.pool = torch.nn.Sequential()  # the Identity there breaks `orion.fit` on a data loader
    return network


# Builder, image shape, and the slots that the widest bootstrap needs, if there is one.
NETWORKS = {
    "cryptonets": (CryptoNets, (1, 32, 32), 0),
    "lenet5": (LeNet5, (1, 28, 28), 1 << 13),
    "resnet20": (resnet20, (3, 32, 32), 1 << 14),
}


def sparse_diagonals(
    matrix: csr_matrix, slots: int, method: str, last: bool
) -> tuple[Diagonals, int]:
    """Gives the diagonals of `packing.diagonalize`, whose dense blocks need over 20 GB."""
    rows, columns = matrix.shape
    folded = method == "hybrid" and rows <= slots and not last
    height = 1 << (rows - 1).bit_length() if folded else slots
    zeros = array("f", [0.0]) * slots
    blocks: Diagonals = {
        key: {} for key in product(range(-(-rows // slots)), range(-(-columns // slots)))
    }
    entries = matrix.tocoo()
    for row, column, value in zip(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
    ):
        if value:
            block, index = blocks[row // slots, column // slots], (column - row) % height
            if index not in block:
                block[index] = zeros[:]
            block[index][(column - index) % slots] = value
    ordered = {key: dict(sorted(block.items())) or {0: zeros[:]} for key, block in blocks.items()}
    return ordered, (slots // height).bit_length() - 1


def share_bootstrapper(scheme: Scheme, slots: int) -> None:
    """Runs every bootstrap at one width; Orion otherwise keeps a key set for each of three."""
    evaluator = scheme.bootstrapper
    generate, bootstrap = evaluator.generate_bootstrapper, evaluator.bootstrap
    evaluator.generate_bootstrapper = lambda _: generate(slots)
    evaluator.bootstrap = lambda ciphertext, _: bootstrap(ciphertext, slots)


def timed(function: Callable[..., None], durations: list[float]) -> Callable[..., None]:
    def wrapper(*args: object) -> None:
        start = time.perf_counter()
        function(*args)
        durations.append(time.perf_counter() - start)

    return wrapper


def measure(name: str, folder: str) -> str:
    torch.manual_seed(0)
    build, shape, slots = NETWORKS[name]
    network = build()
    network.eval()
    images = torch.randn(CALIBRATION_IMAGES, *shape)
    image = images[:1]
    with torch.no_grad():
        expected = network(image).flatten()

    start = time.perf_counter()
    storage = {
        "io_mode": "save",
        "diags_path": f"{folder}/diagonals.h5",
        "keys_path": f"{folder}/keys.h5",
    }
    # A levelled network fits in memory.
    settings = {"backend": "lattigo", "debug": False, **(storage if slots else {"io_mode": "none"})}
    scheme = orion.init_scheme({**(PARAMETERS if slots else LEVELLED), "orion": settings})
    if slots:
        share_bootstrapper(scheme, slots)
    # The loader's batch size, not the calibration count, becomes the encrypted batch size.
    orion.fit(
        network, torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images), batch_size=1)
    )
    level = orion.compile(network)
    setup_seconds = time.perf_counter() - start

    loads: list[float] = []
    linear = scheme.lt_evaluator
    linear.load_rotation_keys = timed(linear.load_rotation_keys, loads)
    linear.load_plaintext_diagonals = timed(linear.load_plaintext_diagonals, loads)
    network.he()
    seconds = float("inf")
    for _ in range(1 if slots else LEVELLED_ROUNDS):
        encrypted = orion.encrypt(orion.encode(image, level))
        start = time.perf_counter()
        result = network(encrypted)
        seconds = min(seconds, time.perf_counter() - start - sum(loads))

    actual = orion.decode(orion.decrypt(result)).flatten()
    bootstraps = sum(isinstance(module, on.Bootstrap) for module in network.modules())
    peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"network={name} seconds={seconds:.3f} load_seconds={sum(loads):.1f} "
        f"setup_seconds={setup_seconds:.1f} bootstraps={bootstraps} "
        f"max_error={(actual - expected).abs().max():.2e} "
        f"max_output={expected.abs().max():.2e} peak_gib={peak_gib:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    args = parser.parse_args()
    torch.set_num_threads(1)
    packing.diagonalize = sparse_diagonals  # used in set-up only, outside the timed part
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        line = measure(args.network, folder)
    print(line, flush=True)


if __name__ == "__main__":
    main()
