"""Figures as Markdown, for the terminal and for the marked places of a document."""

import re
from collections.abc import Iterable, Sequence

from .figures import Figure, Measurement, Unit
from .peers import Comparison


def rounded(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,f}".rstrip("0").rstrip(".")


def quantity(value: float, unit: Unit) -> str:
    scales = {
        "seconds": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
        "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")],
    }[unit]
    scale, symbol = next((pair for pair in scales if value >= pair[0]), scales[-1])
    return f"{rounded(value / scale)} {symbol}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out empty columns, and pads the others so that the text reads well too."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for column in columns:
        width = max(map(len, column))
        padded.append([cell.ljust(width) for cell in (column[0], "-" * width, *column[1:])])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


def figure_row(figure: Figure, yardstick: float) -> list[str]:
    yardsticks = figure.value / yardstick
    transforms = over_floor = ""
    if figure.transforms and figure.threads:
        transforms = f"{figure.transforms:,}"
        over_floor = f"{yardsticks / (figure.transforms / figure.threads):.2f}×"
    return [
        figure.name,
        str(figure.threads or ""),
        quantity(figure.value, figure.unit),
        rounded(yardsticks) if figure.unit == "seconds" else "",
        transforms,
        over_floor,
        figure.note,
    ]


def measurement(measured: Measurement) -> str:
    header = ["What", "Threads", "Measured", "Yardsticks", "NTTs", "Over the floor", "Note"]
    rows = (figure_row(figure, measured.yardstick) for figure in measured.figures)
    yardstick = quantity(measured.yardstick, "seconds")
    warning = " **The machine was busy, so these times are too long.**" if measured.busy else ""
    return f"{table(header, rows)}\n\nYardstick {yardstick}. {measured.hardware}.{warning}"


def comparisons(compared: Iterable[Comparison]) -> str:
    header = ["Peer", "Threads", "Yardsticks", "Source", "Blindsight", "Yardsticks", "Ratio"]
    rows = (
        [
            pair.peer,
            str(pair.threads),
            rounded(pair.theirs),
            "recorded, not from this run" if pair.recorded else "measured",
            pair.work,
            rounded(pair.ours),
            f"{rounded(pair.theirs / pair.ours)}×",
        ]
        for pair in compared
    )
    return table(header, rows)


def fill(document: str, name: str, content: str) -> str:
    """Replaces what stands between the markers of that name."""
    start, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    marked = re.compile(f"{start}.*?{end}", re.DOTALL)
    document, count = marked.subn(lambda _: f"{start}\n\n{content}\n\n{end}", document)
    if count != 1:
        raise SystemExit(f"the document needs one {start} and one {end}")
    return document
