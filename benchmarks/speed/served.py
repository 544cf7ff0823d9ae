"""The sections that go through a server, read from the server's and the page's own scripts."""

import re
import sys
from collections.abc import Iterator

from . import machine
from .figures import Figure, Unit
from .machine import THREADS
from .product import Workbench

UNITS: dict[str, tuple[float, Unit]] = {
    "s": (1, "seconds"),
    "ms": (1e-3, "seconds"),
    "MiB": (2**20, "bytes"),
}


def rest(bench: Workbench) -> Iterator[Figure]:
    """Jobs over REST on loopback"""
    command = [sys.executable, "benchmarks/rest.py", f"--runs={bench.rounds}"]
    output = machine.run(command).output
    (upload,) = re.findall(r"^key upload: (\S+) s", output, re.MULTILINE)
    yield Figure("key upload", float(upload), threads=THREADS)
    for state, name in [("cold", "first job, which loads the key"), ("warm", "later job")]:
        jobs = re.findall(rf"^{state}: evaluate (\S+) s, added (\S+) s", output, re.MULTILINE)
        evaluate, added = min(((float(a), float(b)) for a, b in jobs), key=sum)
        note = f"{added / evaluate:.1%} more than its evaluation"
        yield Figure(name, evaluate + added, threads=THREADS, note=note)


def browser(_: Workbench) -> Iterator[Figure]:
    """A first and a second visit to the page, in headless Chromium"""
    output = machine.run(["cargo", "xtask", "measure-page"]).output
    # The rows of Node's console.table.
    lines = (line.split("│")[1:-1] for line in output.splitlines() if "│" in line)
    header, *visits = ([cell.strip(" '") for cell in line] for line in lines)
    for visit, *cells in visits:
        for column, cell in zip(header[1:], cells, strict=True):
            # A step that the visit did not need has no figure.
            if found := re.search(rf"([\d.]+)\s({'|'.join(UNITS)})\b", cell):
                scale, unit = UNITS[found[2]]
                note = "an upper bound" if cell.startswith("<") else ""
                yield Figure(f"{visit}: {column}", float(found[1]) * scale, unit, note=note)
