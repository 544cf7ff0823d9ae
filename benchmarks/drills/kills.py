"""no job is lost or wrong while nodes are killed at random"""

import random
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from . import subjects
from .nodes import Node, Storage, Yard
from .owner import Owner

OWNERS = 3
DEPLOYMENTS = ["shared", "embedded"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, default=500, help="for each deployment")
    parser.add_argument("--kills", type=int, default=50, help="for each deployment")
    parser.add_argument("--seed", type=int, default=1, help="of the victims and the moments")
    parser.add_argument("--only", choices=DEPLOYMENTS, help="one deployment instead of both")


def run(yard: Yard, options: Namespace) -> dict[str, bool]:
    subject, verdicts = subjects.prepare(yard, "linear", options.jobs), {}
    for deployment in [options.only] if options.only else DEPLOYMENTS:
        if deployment == "shared":
            storage, roles = Storage.shared(), [["serve", "--no-worker"], ["worker"]] * 2
        else:
            storage, roles = Storage.embedded(), [["serve"]]
        nodes = [Node(yard, storage, [*role, subject.folder]) for role in roles]
        servers = [node for node in nodes if node.address]
        owners = [
            Owner(yard, storage, servers, subject, f"{deployment}-{n}") for n in range(OWNERS)
        ]
        for claim, is_met in drill(nodes, owners, options).items():
            verdicts[f"{deployment}: {claim}"] = is_met
        for node in nodes:
            node.kill()
    return verdicts


def drill(nodes: list[Node], owners: list[Owner], options: Namespace) -> dict[str, bool]:
    chance, count = random.Random(options.seed), options.jobs
    inputs = [owners[index % OWNERS].encrypt(index) for index in range(count)]

    def round_trip(index: int) -> tuple[str, bytes]:
        owner = owners[index % OWNERS]
        job = owner.submit(inputs[index])
        return job, owner.result(job)

    trips: list[Future[tuple[str, bytes]]] = []
    with ThreadPoolExecutor(count) as pool:
        # Each kill falls into a burst of jobs, after some of them are over.
        for kill in range(1, options.kills + 1):
            indices = range(len(trips), count * kill // options.kills)
            trips += [pool.submit(round_trip, index) for index in indices]
            burst = set(trips[indices.start :])
            for _ in range(chance.randrange(max(1, len(burst) // 2))):
                burst = wait(burst, return_when=FIRST_COMPLETED).not_done
            time.sleep(chance.uniform(0, 0.1))
            victim = chance.choice(nodes)
            victim.kill()
            victim.start()

    ended = right = same = 0
    for index, trip in enumerate(trips):
        if error := trip.exception():
            print(f"job {index}: {error}")
            continue
        owner, (job, result) = owners[index % OWNERS], trip.result()
        ended += 1
        right += owner.is_right(index, result)
        same += owner.result(job) == result
    starts = [event for node in nodes for event in node.events("job started")]
    again = sum(event["interruptions"] > 0 for event in starts)
    jobs = len({event["span"]["id"] for event in starts})
    return {
        f"{ended} of {count} jobs got a result through {options.kills} kills": ended == count,
        f"{right} results decrypt to onnxruntime's answer": right == count,
        f"{same} are the same bytes when fetched again": same == count,
        f"{jobs} different jobs ran; {again} runs were repeats after a kill": jobs == count,
    }
