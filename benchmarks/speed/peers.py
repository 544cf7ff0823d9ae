"""Other libraries: run if they are installed, and otherwise quoted from earlier runs."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import machine
from .figures import Figure, Results, Skipped
from .product import AKAMASTER_NAME, BUNDLED_NAME, Workbench
from .small import SQUARES_NAME

SCRIPTS = Path("benchmarks/peers")
INSTALLED = Path("target/peers")
# The recorded times are from a Zen 4 machine whose yardstick was 43 to 51 µs. The slowest
# yardstick gives the fewest yardsticks, which favours the peers.
RECORDED_YARDSTICK = 51e-6

Command = list[str | Path]


def python_script(environment: str, script: str, *arguments: str) -> Command | None:
    python = INSTALLED / environment / "bin/python"
    return [python, SCRIPTS / script, *arguments] if python.exists() else None


def poulpy() -> Command | None:
    flags = machine.processor().get("flags", "").split()
    if "avx2" not in flags or not shutil.which("rustup"):
        return None
    if "nightly" not in machine.run(["rustup", "toolchain", "list"]).output:
        return None
    return [
        *"cargo +nightly run --release --locked".split(),
        '--config=build.rustflags=["-Ctarget-cpu=native"]',
        f"--manifest-path={SCRIPTS}/poulpy/Cargo.toml",
        f"--target-dir={INSTALLED}/poulpy",
        f"--features={'ifma' if 'avx512ifma' in flags else 'avx2'}",
        "--",
        "n15_d35_k180_p18_c2s",
    ]


@dataclass(frozen=True)
class Peer:
    name: str
    threads: int
    recorded_seconds: float
    # How to run it, or None if it is not installed.
    command: Callable[[], Command | None]


ORION = Peer(
    "Orion 1.0.2, ResNet-20", 1, 801, lambda: python_script("orion", "orion_infer.py", "resnet20")
)
POULPY = Peer("Poulpy 0.10, bootstrap at N = 2¹⁵", 2, 3.2, poulpy)
OPENFHE = Peer(
    "OpenFHE 1.6.1, bootstrap at N = 2¹⁶",
    2,
    14.4,
    lambda: python_script("openfhe", "openfhe_bootstrap.py"),
)
ORION_SQUARES = Peer(
    "Orion 1.0.2, CryptoNets with squares",
    1,
    0.53,
    lambda: python_script("orion", "orion_infer.py", "cryptonets"),
)


def fields(command: Command, threads: int) -> dict[str, str]:
    """Runs a peer's script, and gives the `name=value` words that it prints."""
    words = machine.run(command, threads).output.split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def timed(*chosen: Peer) -> Iterator[Figure]:
    commands = [(peer, command) for peer in chosen if (command := peer.command())]
    if not commands:
        raise Skipped("none is installed, so the comparison uses their recorded figures")
    for peer, command in commands:
        seconds = float(fields(command, peer.threads)["seconds"])
        yield Figure(peer.name, seconds, threads=peer.threads)


def peers(_: Workbench) -> Iterator[Figure]:
    """Poulpy, OpenFHE and Orion's CryptoNets, where they are installed"""
    return timed(POULPY, OPENFHE, ORION_SQUARES)


def orion_resnet(_: Workbench) -> Iterator[Figure]:
    """Orion's ResNet-20, which may not fit 24 GB (only when named)"""
    return timed(ORION)


@dataclass(frozen=True)
class Comparison:
    """A peer's work beside Blindsight's on as many threads, both in yardsticks."""

    peer: str
    theirs: float
    recorded: bool
    work: str
    ours: float
    threads: int


def compare(results: Results) -> Iterator[Comparison]:
    """The comparisons for which Blindsight's side has been measured."""
    network = ("akamaster", AKAMASTER_NAME) if "akamaster" in results else ("bundled", BUNDLED_NAME)
    resnet, bootstrap = (*network, "evaluate"), ("library", "bootstrap", "bootstrap")
    # ResNet-20 has 19 activation layers, and so takes any CKKS library about 19 bootstraps.
    pairs = [
        (ORION, 1, resnet),
        (POULPY, 19, resnet),
        (POULPY, 1, bootstrap),
        (OPENFHE, 1, bootstrap),
        (ORION_SQUARES, 1, ("small", SQUARES_NAME, SQUARES_NAME)),
    ]
    for peer, times, (section, work, figure) in pairs:
        ours = results[section].yardsticks(figure, peer.threads) if section in results else None
        if ours is None:
            continue
        runs = (run.yardsticks(peer.name, peer.threads) for run in results.values())
        measured = next(filter(None, runs), None)
        theirs = measured or peer.recorded_seconds / RECORDED_YARDSTICK
        name = peer.name if times == 1 else f"{peer.name}, {times} times"
        yield Comparison(name, times * theirs, measured is None, work, ours, peer.threads)
