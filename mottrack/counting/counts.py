"""What counting gives: events, and their sums for each line and zone."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mottrack.report import plural


class Event(NamedTuple):
    """A crossing, whose kind is `forward` or `backward`, or the beginning or the end of a visit.

    A visit begins with `enter`, or with `appear` if the track starts inside; it ends with `exit` or `vanish`.
    frame: from 0. shape: an index into the lines and then the zones, and name: its name. label: the track's class.
    dwell_s: NaN unless a visit ends.
    """

    time_s: float
    frame: int
    shape: int
    kind: str
    id: int
    label: str
    dwell_s: float
    speed_mps: float
    name: str


@dataclass(frozen=True)
class LineCount:
    name: str
    points: list[float]
    forward: int
    backward: int
    by_class: dict[str, dict[str, float]]


@dataclass(frozen=True)
class ZoneCount:
    """entries, exits: the visits that were seen to begin or end at the zone's edge."""

    name: str
    points: list[float]
    visits: int
    entries: int
    exits: int
    total_dwell_s: float
    mean_dwell_s: float
    max_dwell_s: float
    max_occupancy: int
    mean_occupancy: float
    by_class: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Counts:
    """The lines and the zones in the order given. `counts["gate"]` is one by its name, and `print` shows all.

    events: in order of time. A `Counter` and a live run hand theirs out as they come, and keep none.
    """

    lines: list[LineCount] = field(default_factory=list)
    zones: list[ZoneCount] = field(default_factory=list)
    events: Sequence[Event] = field(default=(), repr=False, compare=False)

    @property
    def shapes(self) -> list[LineCount | ZoneCount]:
        return [*self.lines, *self.zones]

    def __getitem__(self, name: str) -> Any:
        for shape in self.shapes:
            if shape.name == name:
                return shape
        raise KeyError(f"{name!r}; the lines and zones are {[shape.name for shape in self.shapes]}")

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        """As `--json` writes them."""
        return {"lines": list(map(dataclasses.asdict, self.lines)), "zones": list(map(dataclasses.asdict, self.zones))}

    def summary(self) -> str:
        return "; ".join(f"{shape.name}: {_describe(vars(shape))}" for shape in self.shapes)

    def __str__(self) -> str:
        rows = []
        for shape in self.shapes:
            rows.append(f"{shape.name}: {_describe(vars(shape))}")
            rows += [f"  {label}: {_describe(figures)}" for label, figures in shape.by_class.items()]
        return "\n".join(rows)


def _describe(figures: Mapping[str, Any]) -> str:
    if "forward" in figures:
        return f"{figures['forward']} forward, {figures['backward']} backward"
    text = f"{plural(figures['visits'], 'visit')} ({figures['entries']} seen to enter, {figures['exits']} to exit)"
    text += f", mean dwell {figures['mean_dwell_s']:.1f} s"
    return text + (f", at most {figures['max_occupancy']} inside" if "max_occupancy" in figures else "")
