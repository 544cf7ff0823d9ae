"""The machine: what it is, how fast it is now, and what a command costs on it. Linux only."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

BINARIES = Path("target/release").resolve()
METER = Path(__file__).with_name("meter.py").resolve()
THREADS = 2


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    peak_bytes: int


def run(
    command: Sequence[str | Path],
    threads: int = THREADS,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> Run:
    """Runs a command to its end, with each of the usual thread pools held to `threads`."""
    pools = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "GOMAXPROCS"], str(threads))
    variables = {**os.environ, **pools, **(environment or {})}
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as record:
        metered = [sys.executable, "-I", "-S", METER, record.name, *command]
        done = subprocess.run(
            metered, cwd=folder, env=variables, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise subprocess.CalledProcessError(done.returncode, command, done.stdout, done.stderr)
        seconds, peak_bytes = record.read().split()
    return Run(done.stdout, float(seconds), int(peak_bytes))


def is_busy() -> bool:
    """Whether other processes take more than half a core just now."""

    def idle_seconds() -> float:
        return float(Path("/proc/uptime").read_text().split()[1])

    start, before = time.perf_counter(), idle_seconds()
    time.sleep(0.5)
    idle_cores = (idle_seconds() - before) / (time.perf_counter() - start)
    return idle_cores < (os.cpu_count() or 1) - 0.5


def yardstick() -> float:
    """The seconds of one reference NTT."""
    return float(run([BINARIES / "yardstick"]).output) / 1e6


def processor() -> dict[str, str]:
    """The kernel's description of the first processor."""
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    lines = (line.partition(":") for line in first.splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}


def kernel_sets() -> list[str]:
    """The instruction sets that Blindsight can use here, widest first."""
    return run([BINARIES / "examples/timings", "--kernels"]).output.strip().split("\t")


def describe() -> str:
    facts = processor()
    name = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{name}, {kernel_sets()[0]}, {cores} cores, {memory:.0f} GiB"
