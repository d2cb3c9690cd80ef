"""Events summed up: by line and zone, by class, and by interval."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from mottrack.counting.counter import Event
from mottrack.counting.settings import CountSettings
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


class Tally:
    """Keeps sums, not events, so a stream's memory grows only by a few numbers an interval."""

    def __init__(self, settings: CountSettings) -> None:
        self.settings, self.shapes = settings, settings.shapes
        self.overall: list[Counter[str]] = [Counter() for _ in self.shapes]
        self._by_class: list[dict[str, Counter[str]]] = [defaultdict(Counter) for _ in self.shapes]
        self._by_interval: dict[tuple[int, int, str], Counter[str]] = defaultdict(Counter)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            interval = math.floor(event.time_s / self.settings.interval_s + 1e-9)
            by_interval = self._by_interval[interval, event.shape, event.label]
            overall: Any = self.overall[event.shape]
            sums: Any
            for sums in (overall, self._by_class[event.shape][event.label], by_interval):
                sums.update(_ADDS_TO[event.kind])
                if not math.isnan(event.dwell_s):
                    sums["dwell_s"] += event.dwell_s
                    sums["max_dwell_s"] = max(sums["max_dwell_s"], event.dwell_s)
            overall["max_occupancy"] = max(overall["max_occupancy"], self.occupancy(event.shape))

    def occupancy(self, shape: int) -> int:
        return self.overall[shape]["visits"] - self.overall[shape]["ended"]

    def _is_line(self, shape: int) -> bool:
        return shape < len(self.settings.line)

    def _figures(self, shape: int, sums: Counter[str]) -> dict[str, float]:
        if self._is_line(shape):
            return {name: sums[name] for name in _LINE_FIGURES}
        dwell = {"total_dwell_s": sums["dwell_s"], "mean_dwell_s": sums["dwell_s"] / max(sums["ended"], 1)}
        dwell["max_dwell_s"] = sums["max_dwell_s"]
        return {name: sums[name] for name in _ZONE_FIGURES} | {name: round(value, 6) for name, value in dwell.items()}

    def summary(self, duration_s: float) -> dict[str, list[dict[str, Any]]]:
        """The counts, as the JSON file has them."""
        result: dict[str, list[dict[str, Any]]] = {"lines": [], "zones": []}
        for index, (shape, sums) in enumerate(zip(self.shapes, self.overall, strict=True)):
            entry = {"name": shape.name, "points": list(shape.coordinates), **self._figures(index, sums)}
            if not self._is_line(index):
                entry["max_occupancy"] = sums["max_occupancy"]
                entry["mean_occupancy"] = round(sums["dwell_s"] / duration_s, 6) if duration_s else 0.0
            classes = sorted(self._by_class[index].items())
            entry["by_class"] = {label: self._figures(index, sums) for label, sums in classes if label}
            result["lines" if self._is_line(index) else "zones"].append(entry)
        return result

    def intervals(self, start_s: float, end_s: float) -> dict[str, np.ndarray]:
        """Columns with a row for every interval, shape and class, the empty intervals too."""
        length_s = self.settings.interval_s
        used = [key[0] for key in self._by_interval]
        first, last = math.floor(start_s / length_s), max([math.ceil(end_s / length_s - 1e-9) - 1, *used])
        if last - first > _MAX_INTERVALS:
            raise LimitError(f"the totals would have more than {_MAX_INTERVALS:,} intervals; raise --interval-s")
        names = [
            *_LINE_FIGURES * bool(self.settings.line),
            *(*_ZONE_FIGURES, "mean_dwell_s") * bool(self.settings.zone),
        ]
        rows = [
            (
                interval * length_s,
                (interval + 1) * length_s,
                shape.name,
                label,
                *(figures.get(name, "") for name in names),
            )
            for interval in range(first, last + 1)
            for index, shape in enumerate(self.shapes)
            for label in sorted(self._by_class[index]) or [""]
            for figures in [self._figures(index, self._by_interval.get((interval, index, label), Counter()))]
        ]
        header = ["start_s", "end_s", "name", "class", *names]
        return {
            name: np.array([row[i] for row in rows], dtype=float if i < 2 else object) for i, name in enumerate(header)
        }
