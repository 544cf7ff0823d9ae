"""What a run measures, and the file that keeps each section's latest figures."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

Unit = Literal["seconds", "bytes"]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: Unit = "seconds"
    threads: int | None = None
    # Ratios to other figures of the same run, and whatever else qualifies the value.
    note: str = ""
    # The NTTs of one limb that the work took, where they were counted.
    transforms: int | None = None


@dataclass(frozen=True)
class Measurement:
    """One section's figures, with the machine and the yardstick of their own run."""

    hardware: str
    yardstick: float
    # Other processes were running when it began.
    busy: bool
    figures: list[Figure]

    def yardsticks(self, name: str, threads: int) -> float | None:
        """The time of that name in yardsticks, if it was measured."""
        for figure in self.figures:
            if (figure.name, figure.threads) == (name, threads):
                return figure.value / self.yardstick
        return None


Results = dict[str, Measurement]


class Skipped(Exception):
    """A section cannot run on this machine. The message says why."""


def load(path: Path) -> Results:
    return {
        section: Measurement(
            stored["hardware"],
            stored["yardstick"],
            stored["busy"],
            [Figure(**figure) for figure in stored["figures"]],
        )
        for section, stored in json.loads(path.read_text(encoding="utf-8")).items()
    }


def save(path: Path, results: Results) -> None:
    stored = {section: asdict(measurement) for section, measurement in results.items()}
    text = json.dumps(stored, indent=1, sort_keys=True, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")
