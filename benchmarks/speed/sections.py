"""The sections that time Blindsight. Each yields its figures."""

from collections.abc import Iterator
from dataclasses import replace

from . import machine, networks
from .figures import Figure, Skipped
from .machine import THREADS
from .product import Deployment, Report, Workbench

BATCH = 16
CORES = (2, 8, 64)
DEPTHS = (20, 56, 110)
DEPTH_CALIBRATION = 64


def evaluation(name: str, report: Report, threads: int = THREADS) -> Figure:
    return Figure(name, report.fields["evaluate_seconds"], threads=threads)


def with_speed_up(figure: Figure, single: Figure) -> Figure:
    return replace(figure, note=f"{single.value / figure.value:.2f}× as fast as one thread")


def library(_: Workbench) -> Iterator[Figure]:
    """An NTT, a key switch and a bootstrap by step"""

    def timings(threads: int) -> Iterator[Figure]:
        for line in machine.run(
            [machine.BINARIES / "examples/timings"], threads
        ).output.splitlines():
            name, seconds, transforms = line.split("\t")
            yield Figure(name, float(seconds), threads=threads, transforms=int(transforms))

    for single, several in zip(timings(1), timings(THREADS), strict=True):
        yield single
        yield with_speed_up(several, single)


def inference(deployment: Deployment) -> Iterator[Figure]:
    single = evaluation("evaluate", deployment.infer(deployment.rounds, threads=1), threads=1)
    report = deployment.single
    several, load = evaluation("evaluate", report), report.fields["load_seconds"]
    yield single
    yield with_speed_up(several, single)
    note = f"{load / several.value:.2f}× one evaluation"
    yield Figure("load model and key", load, threads=THREADS, note=note)
    yield Figure("peak memory", report.peak_bytes, "bytes")
    yield Figure("evaluation key", deployment.size(f"{deployment.key}.pub"), "bytes")
    yield Figure("encrypted picture", deployment.size("input.enc"), "bytes")
    yield Figure("encrypted result", deployment.size("output.enc"), "bytes")


def bundled(bench: Workbench) -> Iterator[Figure]:
    """The bundled ResNet-20, through the command line"""
    return inference(bench.bundled)


def akamaster(bench: Workbench) -> Iterator[Figure]:
    """akamaster's ResNet-20, through the command line"""
    return inference(bench.akamaster[0])


def setup(bench: Workbench) -> Iterator[Figure]:
    """keygen, keyparams and simulate"""
    keygen = min(bench.keygen(f"key{index}").seconds for index in range(bench.rounds))
    yield Figure("`keygen`", keygen, threads=THREADS)
    deployment, keyparams = bench.reference
    note = f"{deployment.name}, {len(deployment.inputs):,} pictures"
    yield Figure("`keyparams`", keyparams.seconds, threads=THREADS, note=note)
    yield Figure("`simulate`", deployment.simulate().seconds, threads=THREADS, note=note)


def batch(bench: Workbench) -> Iterator[Figure]:
    """A batch of 16 beside a single picture"""
    deployment, _ = bench.reference
    single = evaluation(f"{deployment.name}, one picture", deployment.single)
    report = deployment.infer(1, count=BATCH)
    each = report.fields["evaluate_seconds"] / BATCH
    yield single
    note = f"{each / single.value:.2f}× one picture"
    yield Figure(f"each picture of {BATCH}", each, threads=THREADS, note=note)
    yield Figure(f"peak memory, {BATCH} pictures", report.peak_bytes, "bytes")


def depth(bench: Workbench) -> Iterator[Figure]:
    """ResNet-20, -56 and -110 with random weights and one key"""
    inputs = networks.pictures(DEPTH_CALIBRATION)
    per_layer = []
    for layers in DEPTHS:
        deployment, plan = bench.calibrate(f"ResNet-{layers}", networks.resnet(layers), inputs)
        report = deployment.infer(1)
        figure = evaluation(deployment.name, report)
        per_layer.append(figure.value / layers)
        note = f"{per_layer[-1] / per_layer[0]:.2f}× ResNet-{DEPTHS[0]}'s time a layer"
        note += f", series of degree up to {max(plan.fields['degrees'])}"
        yield replace(figure, note=note)
        yield Figure(f"{deployment.name}, peak memory", report.peak_bytes, "bytes")


def kernels(bench: Workbench) -> Iterator[Figure]:
    """The bundled ResNet-20 on each vector instruction set"""
    sets = [name for name in machine.kernel_sets() if name != "scalar"]
    if len(sets) < 2:
        raise Skipped("this processor has no narrower vector set")
    widest, *narrower = (
        evaluation(name, bench.bundled.infer(bench.rounds, kernels=name)) for name in sets
    )
    yield widest
    for figure in narrower:
        yield replace(figure, note=f"{figure.value / widest.value:.2f}× as long as {widest.name}")


def cores(bench: Workbench) -> Iterator[Figure]:
    """Work and critical path by stage, and what they predict for more cores"""
    deployment, _ = bench.reference
    stages = deployment.infer(1, threads=1).fields["profile"]["stages"]
    for row in stages:
        path = row["critical_path_seconds"]
        note = f"{row['seconds'] / path:.0f}× less than its work"
        yield Figure(f"critical path: {row['name']}", path, note=note)
    work, path = (sum(row[key] for row in stages) for key in ("seconds", "critical_path_seconds"))
    yield Figure("measured", work, threads=1)
    yield evaluation("measured", deployment.single)
    for count in CORES:
        # Brent's bound.
        seconds = path + (work - path) / count
        note = f"{work / seconds:.1f}× as fast as one thread"
        yield Figure("**predicted**", seconds, threads=count, note=note)


def profile(bench: Workbench) -> Iterator[Figure]:
    """One inference by stage and by layer, against the floor that its NTTs give"""
    deployment, _ = bench.reference
    fields = deployment.single.fields
    stages, layers = fields["profile"]["stages"], fields["profile"]["layers"]
    total = fields["evaluate_seconds"]
    transforms = sum(row["transforms"] for row in stages)
    yield Figure(deployment.name, total, threads=THREADS, transforms=transforms)
    for prefix, rows in [("stage:", stages), ("layer", layers)]:
        for row in rows:
            name, share = f"{prefix} {row['name']}", f"{row['seconds'] / total:.0%} of the time"
            yield Figure(
                name, row["seconds"], threads=THREADS, note=share, transforms=row["transforms"]
            )
