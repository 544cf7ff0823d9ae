"""The driver behind `cargo xtask bench`, which builds what it runs."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from . import faces, figures, machine, peers, plot, sections, served, small, tables, tfhe
from .figures import Figure, Measurement, Results, Skipped
from .product import Workbench

RESULTS = Path("benchmarks/results.json")
DOCUMENT = Path("docs/performance.md")
PLOT = Path("docs/performance.svg")

SECTIONS: dict[str, Callable[[Workbench], Iterator[Figure]]] = {
    section.__name__: section
    for section in [
        sections.library,
        sections.bundled,
        sections.akamaster,
        sections.profile,
        sections.cores,
        sections.setup,
        sections.batch,
        sections.depth,
        sections.kernels,
        small.small,
        served.rest,
        served.browser,
        faces.faces,
        faces.whole_face,
        tfhe.tfhe,
        tfhe.tfhe_lenet5,
        tfhe.concrete,
        tfhe.concrete_lenet5,
        peers.peers,
        peers.orion_resnet,
    ]
}
# Each of these takes many minutes.
ONLY_WHEN_NAMED = {"tfhe_lenet5", "concrete_lenet5", "orion_resnet"}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<17}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="cargo xtask bench",
        description=f"Measures speed and size, and rewrites those figures in {DOCUMENT}.",
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help="what to run (default: most)"
    )
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts (default: 2)")
    parser.add_argument("--no-write", action="store_true", help="print only, and change no file")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def write(results: Results) -> None:
    document = DOCUMENT.read_text(encoding="utf-8")
    for name, measured in results.items():
        document = tables.fill(document, name, tables.measurement(measured))
    if compared := list(peers.compare(results)):
        document = tables.fill(document, "comparison", tables.comparisons(compared))
        PLOT.write_text(plot.draw(compared), encoding="utf-8")
    DOCUMENT.write_text(document, encoding="utf-8")
    figures.save(RESULTS, results)


def main() -> None:
    arguments = parse_arguments()
    results, hardware = figures.load(RESULTS), machine.describe()
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder), arguments.rounds)
        yardstick = machine.yardstick()
        for name in arguments.sections or [
            name for name in SECTIONS if name not in ONLY_WHEN_NAMED
        ]:
            print(f"\n{name}: {SECTIONS[name].__doc__}\n", flush=True)
            busy = machine.is_busy()
            try:
                measured = list(SECTIONS[name](bench))
            except Skipped as reason:
                print(f"Skipped: {reason}.")
                continue
            except subprocess.CalledProcessError as error:
                print(f"Failed: {error}\n{error.output}{error.stderr}")
                failed.append(name)
                continue
            yardstick = min(yardstick, machine.yardstick())
            results[name] = Measurement(hardware, yardstick, busy, measured)
            print(tables.measurement(results[name]))
            if not arguments.no_write:
                write(results)
    print(f"\n{tables.comparisons(peers.compare(results))}")
    if failed:
        raise SystemExit(f"these sections failed, and keep their old figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
