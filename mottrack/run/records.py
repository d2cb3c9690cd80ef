"""What a run leaves on disk beside its pictures: its tracks, its counts, and its saved state."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mottrack.core.wrapper import SensorTracker
from mottrack.counting.counter import Counter
from mottrack.counting.counts import Counts, Event
from mottrack.counting.ground import GroundPlane
from mottrack.counting.settings import CountSettings
from mottrack.formats.outputs import Outputs
from mottrack.formats.tables.writer import write_table
from mottrack.formats.timing import Timing
from mottrack.formats.tracks.write import Kind, track_layout, write_log
from mottrack.report import Report
from mottrack.results import TrackLog
from mottrack.run.clock import Clock, Position
from mottrack.run.state import Checkpoint
from mottrack.settings import flatten


class Sequel(NamedTuple):
    """What ties a run to the one before it and the one after."""

    checkpoint: Checkpoint
    tracker: SensorTracker[Any]
    clock: Clock

    def live_ids(self) -> Collection[int]:
        """The tracks that do not end with this run."""
        return self.tracker.tracks().live_ids if self.checkpoint.saves else ()

    def take_over(self, counter: Counter | None) -> None:
        if counter is not None and (watched := self.checkpoint.watched) is not None:
            counter.go_on_from(watched.shifted(-self.clock.offset_s), self.clock.first_s, self.clock.first)

    def hand_over(self, counter: Counter | None, position: Position) -> None:
        if self.checkpoint.saves:
            watched = None if counter is None else counter.watched().shifted(self.clock.offset_s)
            self.checkpoint.save(self.tracker, position, watched)


class Records:
    """Make it before the work, so that a bad name costs none. fps: of the frames that it will be given."""

    def __init__(
        self,
        outputs: Outputs,
        output: Path | None,
        kind: Kind,
        counting: CountSettings,
        fps: float,
        ground_points: Sequence[Sequence[float]] = (),
    ) -> None:
        self.ground = GroundPlane(ground_points) if ground_points else None
        self._layout = track_layout(output, kind) if output else ""
        self._output = output and outputs.growing(output)
        self._json = counting.json and outputs.reserve(counting.json)
        self._totals = counting.totals and outputs.reserve(counting.totals)
        self._events = counting.events and outputs.growing(counting.events)
        self._frame_s = 1 / fps
        self.counter: Counter | None = None
        if counting.counts:
            self.counter = Counter(units="px" if kind == "boxes" else "m", **flatten(counting.where))
            self.counter.frame_s = self._frame_s

    def measured(self, log: TrackLog, causal: bool) -> TrackLog:
        """With ground positions and speeds, if there are ground points."""
        return log if self.ground is None else self.ground.measure(log, causal)

    def add_run(
        self, log: TrackLog, timing: Timing, part: range, report: Report, sequel: Sequel | None = None
    ) -> Counts:
        """Write the tracks of these frames, their counts, and the state after them."""
        start_s, end_s = timing.span_s(part)
        if self._output:
            write_log(self._output, log, timing.frame_count)
        counts = Counts()
        if self.counter is not None:
            if sequel is not None:
                sequel.take_over(self.counter)
            events = self.counter.add_rows(log, sequel.live_ids() if sequel else ())
            if self._events:
                write_table(self._events, event_columns(events))
            report.notes += _out_of_reach(self.counter, log)
            start_s = max(start_s, float(log.times_s.min(initial=0)))  # frames before the first row may be made up
            counts = dataclasses.replace(self._sum_up(self.counter, start_s, end_s), events=events)
            self._tell(self.counter, counts, report)
        if sequel is not None:
            sequel.hand_over(self.counter, sequel.clock.position(part.stop, end_s))
        return counts

    def _sum_up(self, counter: Counter, start_s: float, end_s: float) -> Counts:
        counts = counter.counts_over(end_s - start_s, goes_on=True)
        if self._json:
            self._json.write_text(json.dumps(counts.to_dict(), indent=2) + "\n", encoding="utf-8")
        if self._totals:
            write_table(self._totals, counter.intervals.columns(start_s, end_s))
        return counts

    @staticmethod
    def _tell(counter: Counter, counts: Counts, report: Report) -> None:
        report.add_result(str(counts), counts.summary())
        lacks_classes = any(counter.totals.by_class) and not any(shape.by_class for shape in counts.shapes)
        if lacks_classes and counter.units == "px":
            report.notes.append(
                "There are no counts by class: they need tracks with classes, which `track` takes from its "
                "detections and writes to a .csv but not to a .txt."
            )


def event_columns(events: Sequence[Event]) -> dict[str, np.ndarray]:
    return {
        "time_s": np.array([event.time_s for event in events], float),
        "frame": np.array([event.frame + 1 for event in events], int),
        "name": np.array([event.name for event in events], object),
        "event": np.array([event.kind for event in events], object),
        "id": np.array([event.id for event in events], int),
        "class": np.array([event.label for event in events], object),
        "dwell_s": np.array([event.dwell_s for event in events], float),
        "speed_mps": np.array([event.speed_mps for event in events], float),
    }


def _out_of_reach(counter: Counter, log: TrackLog) -> list[str]:
    """A note for each shape that no track came near, which is mostly a slip in its units."""
    places = log.positions if counter.units == "m" else log.boxes
    assert places is not None
    places = places[:, :2] if counter.units == "m" else places.reshape(-1, 2)
    if not len(places):
        return []
    low, high = places.min(axis=0), places.max(axis=0)
    area = f"x {low[0]:.0f} to {high[0]:.0f} and y {low[1]:.0f} to {high[1]:.0f} {counter.units}"
    notes = []
    for name, coordinates in counter.settings.shapes:
        corners = np.reshape(coordinates, (-1, 2))
        if (corners.max(axis=0) < low).any() or (corners.min(axis=0) > high).any():
            notes.append(f"No track reaches {name}: they all stay within {area}.")
    return notes
