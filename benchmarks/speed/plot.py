"""The comparison with the peers, as an SVG dot plot on a logarithmic axis."""

import math
from collections.abc import Sequence
from xml.sax.saxutils import escape

from .peers import Comparison
from .tables import rounded

WIDTH, MARGIN, TOP, ROW = 760, 50, 20, 62
OURS, THEIRS, INK, GRID = "#0b6bcb", "#b4530a", "#24292f", "#d8dee4"


def text(x: float, y: float, content: str, anchor: str = "middle", colour: str = INK) -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(content)}</text>'


def line(start: tuple[float, float], end: tuple[float, float], colour: str) -> str:
    return f'<path d="M{start[0]:.1f} {start[1]}L{end[0]:.1f} {end[1]}" stroke="{colour}"/>'


def dot(x: float, y: float, colour: str, hollow: bool = False) -> str:
    paint = f'fill="{"white" if hollow else colour}" stroke="{colour}" stroke-width="2"'
    return f'<circle cx="{x:.1f}" cy="{y}" r="5" {paint}/>'


def draw(compared: Sequence[Comparison]) -> str:
    decades = [math.log10(value) for pair in compared for value in (pair.ours, pair.theirs)]
    first, last = math.floor(min(decades)), math.ceil(max(decades))
    bottom = TOP + ROW * len(compared)

    def x(yardsticks: float) -> float:
        return MARGIN + (WIDTH - 2 * MARGIN) * (math.log10(yardsticks) - first) / (last - first)

    shapes = [f'<rect width="{WIDTH}" height="100%" fill="white"/>']
    for tick in (10**decade for decade in range(first, last + 1)):
        shapes += [
            line((x(tick), TOP), (x(tick), bottom), GRID),
            text(x(tick), bottom + 18, f"{tick:,}"),
        ]
    for row, pair in enumerate(compared):
        y, ours, theirs = TOP + ROW * row + ROW // 2, x(pair.ours), x(pair.theirs)
        threads = "1 thread" if pair.threads == 1 else f"{pair.threads} threads"
        shapes += [
            line((ours, y), (theirs, y), INK),
            dot(ours, y, OURS),
            dot(theirs, y, THEIRS, hollow=pair.recorded),
            text(ours - 6, y + 20, f"Blindsight, {pair.work}, {threads}", "start", OURS),
            text(theirs + 6, y - 12, pair.peer, "end", THEIRS),
            text(theirs + 12, y + 4, f"{rounded(pair.theirs / pair.ours)}×", "start"),
        ]
    caption = "Time in yardsticks: less is faster. A hollow dot is a recorded figure."
    shapes.append(text(WIDTH / 2, bottom + 42, caption))
    frame = f'viewBox="0 0 {WIDTH} {bottom + 56}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
