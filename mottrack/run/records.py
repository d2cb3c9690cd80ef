"""What a run leaves on disk beside its pictures: the tracks and the counts. Files add them once, live runs by frame."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from mottrack.counting.counter import Counter
from mottrack.counting.counts import Counts, Event
from mottrack.counting.ground import GroundPlane
from mottrack.counting.settings import CountSettings
from mottrack.errors import SettingsError
from mottrack.formats.outputs import STANDARD_STREAM, Outputs
from mottrack.formats.tables.writer import TableStream, write_table
from mottrack.formats.tracks.write import Kind, format_tracks, json_line, track_layout, write_log
from mottrack.report import Report
from mottrack.results import FrameResult, TrackLog
from mottrack.run.loop import Step
from mottrack.settings import flatten

_EARLIEST_DATE_S = 1e8  # a time beyond three years is a date, and the recording does not start at 0


class Records:
    """Make it before the work, so that a bad name costs none. fps: of the frames that it will be given."""

    def __init__(
        self,
        outputs: Outputs,
        output: Path | None,
        kind: Kind,
        counting: CountSettings,
        fps: float,
        *,
        ground_points: Sequence[Sequence[float]] = (),
        live: bool = False,
    ) -> None:
        self.ground = GroundPlane(ground_points) if ground_points else None
        self._layout = track_layout(output, kind) if output else ""
        reserve = outputs.in_place if live else outputs.reserve
        self._output = output and reserve(output)
        self._json = counting.json and outputs.reserve(counting.json)
        self._totals = counting.totals and outputs.reserve(counting.totals)
        self._events = counting.events and reserve(counting.events)
        self._frame_s = 1 / fps
        self.counter: Counter | None = None
        if counting.counts:
            self.counter = Counter(units="px" if kind == "boxes" else "m", **flatten(counting.where))
            self.counter.frame_s = self._frame_s

    def measured(self, log: TrackLog, causal: bool) -> TrackLog:
        """With ground positions and speeds, if there are ground points."""
        return log if self.ground is None else self.ground.measure(log, causal)

    def add_run(self, log: TrackLog, end_s: float, report: Report) -> Counts:
        if self._output:
            write_log(self._output, log)
        if self.counter is None:
            return Counts()
        events = self.counter.add_rows(log)
        if self._events:
            write_table(self._events, _event_columns(events))
        report.notes += _out_of_reach(self.counter, log)
        first_s = float(log.times_s.min(initial=np.inf))
        counts = self._sum_up(self.counter, first_s if _EARLIEST_DATE_S < first_s < np.inf else 0.0, end_s, report)
        return dataclasses.replace(counts, events=events)

    def _sum_up(self, counter: Counter, start_s: float, end_s: float, report: Report) -> Counts:
        counts = counter.counts_over(end_s - start_s)
        if self._json:
            self._json.write_text(json.dumps(counts.to_dict(), indent=2) + "\n", encoding="utf-8")
        if self._totals:
            write_table(self._totals, counter.intervals.columns(start_s, end_s))
        report.add_result(str(counts), counts.summary())
        if (
            any(counter.totals.by_class)
            and not any(shape.by_class for shape in counts.shapes)
            and counter.units == "px"
        ):
            report.notes.append(
                "There are no counts by class: they need tracks with classes, which `track` takes from its "
                "detections and writes to a .csv but not to a .txt."
            )
        return counts


class LiveRecords(Records):
    """The sink of a live run. Files are opened at the first step, so that a silent source costs no earlier one."""

    def __init__(
        self,
        outputs: Outputs,
        output: Path | None,
        kind: Kind,
        counting: CountSettings,
        fps: float,
        stack: ExitStack,
        ground_points: Sequence[Sequence[float]] = (),
    ) -> None:
        super().__init__(outputs, output, kind, counting, fps, ground_points=ground_points, live=True)
        if self._layout == "cvat":
            raise SettingsError("a live run cannot write a zip; choose .csv, .txt or .jsonl")
        self._stack = stack
        self._tracks_file: IO[str] | None = None
        self._events_file: TableStream | None = None
        self.step_count = self.frame_count = self.last_id = 0
        self.start_s = self.end_s = 0.0

    def add(self, step: Step, tracks: FrameResult) -> None:
        if self.step_count == 0:
            self._open_files()
            self.start_s = step.time_s
        self.latest = log = self.measured(tracks.to_log(step.frame), causal=True)
        self._count(log, tracks.live_ids)
        if self._tracks_file is not None:
            if self._layout == "jsonl" and not len(log):  # whoever reads the pipe waits for a line on every frame
                self._tracks_file.write(json_line(step.frame, step.time_s, ""))
            else:
                self._tracks_file.write("".join(format_tracks(log, self._layout, with_header=self.step_count == 0)))
            self._tracks_file.flush()
        self.step_count += 1
        self.frame_count = step.frame + 1
        self.last_id = int(log.ids.max(initial=self.last_id))
        self.end_s = step.time_s + self._frame_s

    def _open_files(self) -> None:
        if self._output == STANDARD_STREAM:
            self._tracks_file = sys.stdout
        elif self._output:
            self._tracks_file = self._stack.enter_context(self._output.open("w", encoding="utf-8", newline=""))
        if self._events:
            self._events_file = self._stack.enter_context(TableStream(self._events, flush=True))
            self._events_file.write(_event_columns([]))

    def _count(self, log: TrackLog, live_ids: Collection[int]) -> None:
        events = [] if self.counter is None else self.counter.add_rows(log, live_ids)
        if events and self._events_file is not None:
            self._events_file.write(_event_columns(events))

    def finish(self, report: Report) -> Counts:
        if self.counter is None:
            return Counts()
        if self.step_count:
            self._count(self.latest.take(slice(0)), ())
        return self._sum_up(self.counter, self.start_s, self.end_s, report)


def _event_columns(events: Sequence[Event]) -> dict[str, np.ndarray]:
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
