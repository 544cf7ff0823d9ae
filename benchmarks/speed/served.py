"""The section that goes through a server, read from the server's own script."""

import re
import sys
from collections.abc import Iterator

from . import machine
from .figures import Figure
from .machine import THREADS
from .product import Workbench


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
