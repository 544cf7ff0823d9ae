"""ten times too many requests, under a memory cap, make a queue and nothing worse"""

import json
import threading
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from . import subjects
from .nodes import Node, Storage, Yard
from .owner import Owner, Refusal

OVERLOAD = 10
BEST_OF = 5
HEALTH_INTERVAL, HEALTH_LIMIT = 0.1, 0.05
LEAST_SHARE = 0.9


@dataclass(frozen=True)
class Served:
    owner: Owner
    result: bytes
    at: float


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", choices=subjects.NAMES, default="resnet20", help="to serve")
    parser.add_argument("--seconds", type=float, default=600, help="of overload")
    parser.add_argument("--memory", type=int, default=3000, help="the server's budget in MB")
    parser.add_argument("--clients", type=int, default=4, help="each with a key of its own")
    parser.add_argument("--queue", type=int, default=24, help="the server's --max-queue")


def run(yard: Yard, options: Namespace) -> dict[str, bool]:
    subject, storage = subjects.prepare(yard, options.model), Storage.embedded()
    budget = options.memory * 10**6
    # The kernel refuses memory beyond the cap. The budget is nine tenths of it, as by default.
    cap = ["prlimit", f"--data={budget * 10 // 9}"]
    limits = [f"--memory={options.memory}", f"--max-queue={options.queue}"]
    server = Node(yard, storage, ["serve", subject.folder, *limits], cap)
    owners = [Owner(yard, storage, [server], subject, f"owner-{n}") for n in range(options.clients)]
    inputs = [owner.encrypt(0) for owner in owners]
    best = best_throughput(owners[0], inputs[0])

    is_over = threading.Event()
    requests: list[Future[Served | None]] = []
    with ThreadPoolExecutor(options.queue + 100) as pool:
        probing = pool.submit(health_seconds, owners[0], is_over)
        start = time.perf_counter()
        while (due := len(requests) / (OVERLOAD * best)) < options.seconds:
            time.sleep(max(0, start + due - time.perf_counter()))
            turn = len(requests) % len(owners)
            requests.append(pool.submit(request, owners[turn], inputs[turn]))
        is_over.set()

    errors = [error for request in requests if (error := request.exception())]
    served = [
        done for request in requests if not request.exception() and (done := request.result())
    ]
    refused = len(requests) - len(served) - len(errors)
    right = sum(done.owner.is_right(0, done.result) for done in served)
    # Up to the first result after the load has ended, so that no job counts in part.
    ends = sorted(done.at - start for done in served)
    count = min(sum(end < options.seconds for end in ends) + 1, len(ends))
    share = count / ends[count - 1] / best
    peak, slow = server.peak_bytes(), np.percentile(probing.result(), 99)
    loads = len(server.events("key set loaded"))
    return {
        f"{len(requests)} requests: {len(served)} results, {refused} times 429, "
        f"{len(errors)} others {errors[:3]}": not errors,
        f"{right} results are right": right == len(served),
        f"peak memory {peak / 1e6:.0f} MB of {options.memory}": peak <= budget,
        f"health checks: {1000 * slow:.1f} ms at the 99th percentile": bool(slow <= HEALTH_LIMIT),
        f"throughput {share:.1%} of the best, {60 * best:.2f} jobs a minute, "
        f"with {loads} loads of keys": share >= LEAST_SHARE,
    }


def best_throughput(owner: Owner, encrypted: bytes) -> float:
    """Jobs a second when one client, whose key is ready, keeps the server just busy."""
    first, *others = [owner.submit(encrypted) for _ in range(1 + BEST_OF)]
    owner.result(first)
    start = time.perf_counter()
    owner.result(others[-1])
    return BEST_OF / (time.perf_counter() - start)


def request(owner: Owner, encrypted: bytes) -> Served | None:
    """Submits a job once. Gives nothing if the answer is 429."""
    answer = owner.send("POST", owner.jobs_path, encrypted)
    if answer.status == 429:
        return None
    if answer.status != 202:
        raise Refusal(answer)
    return Served(owner, owner.result(json.loads(answer.body)["id"]), time.perf_counter())


def health_seconds(owner: Owner, is_over: threading.Event) -> list[float]:
    """How long each check of readiness takes, on a new connection."""
    seconds = []
    while not is_over.wait(HEALTH_INTERVAL):
        start = time.perf_counter()
        answer = owner.send("GET", "/v2/health/ready")
        seconds.append(time.perf_counter() - start)
        if answer.status != 200:
            raise Refusal(answer)
    return seconds
