"""Events summed up: by line and zone, by class, and by interval. A stream's memory grows only with its intervals."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from mottrack.counting.counts import Counts, Event, LineCount, ZoneCount
from mottrack.counting.settings import ShapeSettings
from mottrack.errors import LimitError

_LINE_FIGURES = ("forward", "backward")
_ZONE_FIGURES = ("visits", "entries", "exits")
_ADDS_TO = {
    "forward": ("forward",),
    "backward": ("backward",),
    "enter": ("visits", "entries"),
    "appear": ("visits",),
    "exit": ("exits", "ended"),
    "vanish": ("ended",),
}
_MAX_INTERVALS = 1_000_000


class _Sums(dict[str, Any]):
    def __missing__(self, name: str) -> int:
        return 0

    def add(self, event: Event) -> None:
        for name in _ADDS_TO[event.kind]:
            self[name] += 1
        if not math.isnan(event.dwell_s):
            self["dwell_s"] += event.dwell_s
            self["max_dwell_s"] = max(self["max_dwell_s"], event.dwell_s)

    @property
    def own_dwell_s(self) -> float:
        """Without the time that earlier files have counted."""
        return self["dwell_s"] - self["carried_s"]

    def figures(self, is_line: bool) -> dict[str, Any]:
        if is_line:
            return {name: self[name] for name in _LINE_FIGURES}
        dwell = {"total_dwell_s": self.own_dwell_s, "mean_dwell_s": self["dwell_s"] / max(self["ended"], 1)}
        dwell["max_dwell_s"] = self["max_dwell_s"]
        return {name: self[name] for name in _ZONE_FIGURES} | {name: round(value, 6) for name, value in dwell.items()}


class Totals:
    """A visit's end is known only when its track ends, so occupancy is summed in order of time, not of arrival."""

    def __init__(self, settings: ShapeSettings) -> None:
        self.shapes, self.line_count = settings.shapes, len(settings.line)
        self.overall = [_Sums() for _ in self.shapes]
        self.by_class: list[dict[str, _Sums]] = [defaultdict(_Sums) for _ in self.shapes]
        self.unsettled: list[Event] = []

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.overall[event.shape].add(event)
            self.by_class[event.shape][event.label].add(event)
            if event.shape >= self.line_count:
                self.unsettled.append(event)

    def carry_in(self, open_visits: Iterable[Event]) -> None:
        """open_visits: those of the last file, as if they ended with it."""
        for visit in open_visits:
            for sums in (self.overall[visit.shape], self.by_class[visit.shape][visit.label]):
                sums["carried_s"] += visit.dwell_s
                sums["carried"] += 1
                sums["occupancy"] = sums["max_occupancy"] = sums["carried"]

    def settle(self, before_s: float) -> None:
        """Follow the zones' occupancy up to a time before which no more events can come."""
        for event in in_time_order(event for event in self.unsettled if event.time_s < before_s):
            sums = self.overall[event.shape]
            sums["occupancy"] += 1 if event.kind in ("enter", "appear") else -1
            sums["max_occupancy"] = max(sums["max_occupancy"], sums["occupancy"])
        self.unsettled = [event for event in self.unsettled if event.time_s >= before_s]

    def counts(self, duration_s: float) -> Counts:
        counts = Counts()
        for index, (shape, sums) in enumerate(zip(self.shapes, self.overall, strict=True)):
            is_line = index < self.line_count
            classes = sorted(self.by_class[index].items())
            fields = {"name": shape.name, "points": list(shape.coordinates), **sums.figures(is_line)}
            fields["by_class"] = {label: own.figures(is_line) for label, own in classes if label}
            if is_line:
                counts.lines.append(LineCount(**fields))
            else:
                mean = round(sums.own_dwell_s / duration_s, 6) if duration_s else 0.0
                counts.zones.append(ZoneCount(**fields, max_occupancy=sums["max_occupancy"], mean_occupancy=mean))
        return counts

    def captions(self) -> list[str]:
        """The running totals of each shape, for a picture."""
        lines, zones = self.overall[: self.line_count], self.overall[self.line_count :]
        captions = [f"{sums['forward']} forward, {sums['backward']} back" for sums in lines]
        inside = [sums["carried"] + sums["visits"] - sums["ended"] for sums in zones]
        return captions + [
            f"{count} inside, {sums['visits']} in all" for count, sums in zip(inside, zones, strict=True)
        ]


def in_time_order(events: Iterable[Event]) -> list[Event]:
    """At one moment, visits end before others begin."""
    return sorted(events, key=lambda event: (round(event.time_s, 6), event.kind in ("enter", "appear")))


class Intervals:
    def __init__(self, settings: ShapeSettings) -> None:
        self.settings = settings
        self._sums: dict[tuple[int, int, str], _Sums] = defaultdict(_Sums)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            interval = math.floor(event.time_s / self.settings.interval_s + 1e-9)
            self._sums[interval, event.shape, event.label].add(event)

    def columns(self, start_s: float, end_s: float) -> dict[str, np.ndarray]:
        """A row for every interval, shape and class, the empty intervals too."""
        settings, length_s = self.settings, self.settings.interval_s
        first = math.floor(start_s / length_s)
        last = max([math.ceil(end_s / length_s - 1e-9) - 1, *(key[0] for key in self._sums)])
        if last - first > _MAX_INTERVALS:
            raise LimitError(f"the totals would have more than {_MAX_INTERVALS:,} intervals; raise --interval-s")
        names = [
            *(_LINE_FIGURES if settings.line else ()),
            *((*_ZONE_FIGURES, "mean_dwell_s") if settings.zone else ()),
        ]
        shapes = settings.shapes
        labels = [sorted({key[2] for key in self._sums if key[1] == index}) or [""] for index in range(len(shapes))]
        rows = []
        for interval in range(first, last + 1):
            span = interval * length_s, (interval + 1) * length_s
            for index, shape in enumerate(shapes):
                for label in labels[index]:
                    figures = self._sums.get((interval, index, label), _Sums()).figures(index < len(settings.line))
                    rows.append((*span, shape.name, label, *(figures.get(name, "") for name in names)))
        header = ["start_s", "end_s", "name", "class", *names]
        return {
            name: np.array([row[i] for row in rows], dtype=float if i < 2 else object) for i, name in enumerate(header)
        }
