"""Counting as `track` and `count` share it: the counter, its files and its table."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mottrack.counting.counter import Counter, Event
from mottrack.counting.settings import CountSettings
from mottrack.counting.tally import Tally
from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.pipeline.report import Report, plural
from mottrack.results import TrackLog


class Counts:
    def __init__(self, settings: CountSettings, outputs: Outputs, frame_s: float, in_metres: bool = False) -> None:
        self.settings, self.counter, self.tally = settings, Counter(settings, frame_s, in_metres), Tally(settings)
        self._json = settings.json and outputs.reserve(settings.json)
        self._totals = settings.totals and outputs.reserve(settings.totals)

    def add(self, log: TrackLog, live_ids: Collection[int] = ()) -> list[Event]:
        """The events of these rows. Every track that is not among `live_ids` ends with them."""
        return self._tallied(self.counter.update(log) + self.counter.forget(live_ids))

    def close(self) -> list[Event]:
        return self._tallied(self.counter.forget())

    def _tallied(self, events: list[Event]) -> list[Event]:
        events.sort(key=lambda event: (round(event.time_s, 6), event.kind in ("enter", "appear")))
        self.tally.add(events)
        return events

    def event_columns(self, events: Sequence[Event]) -> dict[str, np.ndarray]:
        names = [shape.name for shape in self.tally.shapes]
        columns = {
            "time_s": np.array([event.time_s for event in events], float),
            "frame": np.array([event.frame + 1 for event in events], int),
            "name": np.array([names[event.shape] for event in events], object),
            "event": np.array([event.kind for event in events], object),
            "id": np.array([event.id for event in events], int),
            "class": np.array([event.label for event in events], object),
            "dwell_s": np.array([event.dwell_s for event in events], float),
        }
        return columns | {"speed_mps": np.array([event.speed_mps for event in events], float)}

    def finish(self, start_s: float, end_s: float, report: Report) -> None:
        summary = self.tally.summary(end_s - start_s)
        if self._json:
            self._json.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        if self._totals:
            write_table(self._totals, self.tally.intervals(start_s, end_s))
        entries = summary["lines"] + summary["zones"]
        lines = []
        for entry in entries:
            lines.append(f"{entry['name']}: {_describe(entry)}")
            lines += [f"  {label}: {_describe(figures)}" for label, figures in entry["by_class"].items()]
        report.text = "\n".join(filter(None, [report.text, *lines]))
        report.summary = "; ".join(filter(None, [report.summary, *(line for line in lines if line[0] != " ")]))
        if any(self.tally.overall[shape].total() for shape in range(len(entries))) and len(lines) == len(entries):
            report.notes.append(
                "There are no counts by class: they need tracks with classes, which `track` takes from its "
                "detections and writes to a .csv but not to a .txt."
            )


def count_run(counts: Counts, log: TrackLog, outputs: Outputs, end_s: float, report: Report) -> list[Event]:
    """Count a finished run, write the files, and add the table to the report."""
    events = counts.add(log)
    if counts.settings.events:
        write_table(outputs.reserve(counts.settings.events), counts.event_columns(events))
    report.notes += _out_of_reach(counts, log)
    first_s = float(log.times_s.min(initial=np.inf))
    counts.finish(first_s if 1e8 < first_s < np.inf else 0.0, end_s, report)  # a clock's time does not start at 0
    return events


def _out_of_reach(counts: Counts, log: TrackLog) -> list[str]:
    """A note for each shape that no track came near, which is mostly a slip in its units."""
    places, unit = (log.positions, "m") if counts.counter.in_metres else (log.boxes, "px")
    assert places is not None
    places = places[:, :2] if unit == "m" else places.reshape(-1, 2)
    if not len(places):
        return []
    low, high = places.min(axis=0), places.max(axis=0)
    area = f"x {low[0]:.0f} to {high[0]:.0f} and y {low[1]:.0f} to {high[1]:.0f} {unit}"
    return [
        f"No track reaches {shape.name}: they all stay within {area}."
        for shape in counts.settings.shapes
        for corners in [np.reshape(shape.coordinates, (-1, 2))]
        if (corners.max(axis=0) < low).any() or (corners.min(axis=0) > high).any()
    ]


def _describe(figures: dict[str, Any]) -> str:
    if "forward" in figures:
        return f"{figures['forward']} forward, {figures['backward']} backward"
    text = f"{plural(figures['visits'], 'visit')} ({figures['entries']} seen to enter, {figures['exits']} to exit)"
    text += f", mean dwell {figures['mean_dwell_s']:.1f} s"
    return text + (f", at most {figures['max_occupancy']} inside" if "max_occupancy" in figures else "")
