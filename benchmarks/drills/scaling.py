"""two single-thread workers give 1.8 times the throughput of one"""

import time
from argparse import ArgumentParser, Namespace

from . import subjects
from .nodes import Node, Storage, Yard
from .owner import Owner

LEAST_RATIO = 1.8


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", choices=subjects.NAMES, default="resnet20", help="to serve")
    parser.add_argument("--jobs", type=int, default=6, help="for each worker")


def run(yard: Yard, options: Namespace) -> dict[str, bool]:
    subject, storage = subjects.prepare(yard, options.model), Storage.shared()
    server = Node(yard, storage, ["serve", "--no-worker", subject.folder])
    owner = Owner(yard, storage, [server], subject, "owner")
    encrypted = owner.encrypt(0)
    results: list[bytes] = []

    def throughput(count: int) -> float:
        start = time.perf_counter()
        jobs = [owner.submit(encrypted) for _ in range(count)]
        results.extend(owner.result(job) for job in jobs)
        return count / (time.perf_counter() - start)

    rates = []
    for workers in (1, 2):
        worker = Node(yard, storage, ["worker", subject.folder], ["env", "RAYON_NUM_THREADS=1"])
        while not worker.events("key set loaded"):
            throughput(workers)
        rates.append(throughput(workers * options.jobs))
    one, two = rates
    right = sum(owner.is_right(0, result) for result in results)
    speeds = f"{60 * one:.2f} jobs a minute on one worker, {60 * two:.2f} on two"
    return {
        f"{speeds}: {two / one:.2f} times": two >= LEAST_RATIO * one,
        f"{right} of {len(results)} results are right": right == len(results),
    }
