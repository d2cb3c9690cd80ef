"""`Counter`: crossings and visits, from one frame at a time or from a whole run at once."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, Unpack

import numpy as np

from mottrack.counting.counts import Counts, Event
from mottrack.counting.crossings import KINDS, WATCH, watch_shape
from mottrack.counting.ground import feet, speeds_mps
from mottrack.counting.settings import NOTHING_TO_COUNT, ShapeSettings
from mottrack.counting.totals import Intervals, Totals, in_time_order
from mottrack.errors import MottrackError, SettingsError
from mottrack.keywords import ShapeKeywords
from mottrack.results import FrameResult, TrackLog
from mottrack.settings import build, spells_out

_ROUNDING_S = 1e-3  # far more than times are rounded by, when events are put in order


class Watched(NamedTuple):
    """What a counter knows of the tracks that go on. shapes: their coordinates. watches: (ids, shapes)."""

    shapes: list[list[float]]
    ids: list[int]
    labels: list[str]
    watches: np.ndarray

    def shifted(self, seconds: float) -> Watched:
        watches = self.watches.copy()
        for name in ("time_s", "turn_s", "since_s"):
            watches[name] += seconds
        return self._replace(watches=watches)


class Counter:
    """Counts the tracks of any tracker across lines and in zones. Give `update` every frame's tracks.

    line, zone: one or several, such as line="gate:0,300,640,300" or line={"gate": [(0, 300), (640, 300)]}.
    units: "px" counts the bottom centres of boxes, and "m" positions. Unset: positions, if the tracks have any.
    """

    @spells_out(ShapeSettings)
    def __init__(self, *, units: Literal["px", "m"] | None = None, **settings: Unpack[ShapeKeywords]) -> None:
        self.settings = build(ShapeSettings, settings, beside=("units",))
        if not self.settings.shapes:
            raise SettingsError(NOTHING_TO_COUNT)
        if units not in ("px", "m", None):
            raise SettingsError(f"units is {units!r}; it must be px or m")
        self.units = units
        self.totals, self.intervals = Totals(self.settings), Intervals(self.settings)
        self.frame_s = 0.0  # the time that a frame covers, which a visit's last frame adds to its dwell
        self._corners = [np.reshape(shape.coordinates, (-1, 2)) for shape in self.totals.shapes]
        self._watches: dict[int, np.ndarray] = {}
        self._labels: dict[int, str] = {}
        self._frame, self._first_s, self._last_s = 0, math.nan, math.nan
        self._earliest_s = -math.inf

    def update(self, tracks: FrameResult) -> list[Event]:
        """Take what a tracker's `update` or `predict` returned, and return the events that are now certain."""
        if not isinstance(tracks, FrameResult):
            raise MottrackError("a Counter takes one frame's result of a tracker; `mottrack.count` takes a whole run")
        if self._frame == 0:
            self._first_s = tracks.time_s
        elif tracks.time_s > self._last_s:
            self.frame_s = tracks.time_s - self._last_s
        self._last_s = tracks.time_s
        self._frame += 1
        return self.add_rows(tracks.to_log(self._frame - 1), tracks.live_ids)

    @property
    def counts(self) -> Counts:
        """The counts so far, as if every visit that is still open ended now."""
        return self.counts_over(self._last_s + self.frame_s - self._first_s if self._frame else 0.0)

    def counts_over(self, duration_s: float, goes_on: bool = False) -> Counts:
        """goes_on: open visits count with their time so far, but their exits are left to whoever sees them."""
        totals = copy.deepcopy(self.totals)
        totals.add(end._replace(kind="vanish") if goes_on else end for end in self._ends(self._watches))
        totals.settle(math.inf)
        return totals.counts(duration_s)

    def watched(self) -> Watched:
        """For the counter of the next file."""
        shapes = [list(shape.coordinates) for shape in self.totals.shapes]
        watches = np.array(list(self._watches.values()), WATCH).reshape(-1, len(shapes))
        return Watched(shapes, list(self._watches), [self._labels[each] for each in self._watches], watches)

    def go_on_from(self, earlier: Watched, first_s: float, first_frame: int) -> None:
        """Take over, at this time and frame, the sides and the open visits of the shapes that both counters have."""
        watches = np.zeros((len(earlier.ids), len(self._corners)), WATCH)
        for index, shape in enumerate(self.totals.shapes):
            if list(shape.coordinates) in earlier.shapes:
                watches[:, index] = earlier.watches[:, earlier.shapes.index(list(shape.coordinates))]
        watches["frame"] = watches["turn_frame"] = first_frame
        self._watches = dict(zip(earlier.ids, watches, strict=True))
        self._labels = dict(zip(earlier.ids, earlier.labels, strict=True))
        self._earliest_s = first_s
        self.totals.carry_in(self._ends(self._watches))

    def add_rows(self, log: TrackLog, live_ids: Collection[int] = ()) -> list[Event]:
        """The events of the next rows, which are in frame order. Tracks that are not among `live_ids` end with them."""
        events = self._watch(log.take(log.observed))
        ended = self._watches.keys() - live_ids
        events = in_time_order(events + self._ends(ended))
        for track_id in ended:
            del self._watches[track_id], self._labels[track_id]
        self.totals.add(events)
        self.intervals.add(events)
        if self.totals.unsettled:
            self.totals.settle(self._earliest_open_s(log) - _ROUNDING_S)
        return events

    def _earliest_open_s(self, log: TrackLog) -> float:
        """No later event can be dated earlier: a zone's edge is dated to the step across it."""
        if not self._watches:
            return float(log.times_s.max(initial=-math.inf))
        watches = np.concatenate([own[self.totals.line_count :] for own in self._watches.values()])
        is_undecided = (watches["distance"] > 0) != (watches["side"] > 0)
        return float(np.where(is_undecided, watches["turn_s"], watches["time_s"]).min())

    def _points(self, log: TrackLog) -> tuple[np.ndarray, np.ndarray]:
        """What is counted of each row, and the unit of its dead band."""
        self.units = self.units or ("px" if log.positions is None else "m")
        places = log.positions if self.units == "m" else log.boxes
        if places is None:
            raise MottrackError(f"these tracks have no {'positions' if self.units == 'm' else 'image boxes'} to count")
        if self.units == "m":
            return places[:, :2], np.ones(len(log))
        return feet(places), (places[:, 2:] - places[:, :2]).min(axis=1)

    def _watch(self, log: TrackLog) -> list[Event]:
        points, sizes = self._points(log)
        ids, slots = np.unique(log.ids, return_inverse=True)
        labels, speeds = log.labels(), speeds_mps(log)
        self._labels.update(zip(log.ids.tolist(), labels.tolist(), strict=True))
        watches = np.zeros((len(ids), len(self._corners)), WATCH)
        for slot, track_id in enumerate(ids.tolist()):
            if track_id in self._watches:
                watches[slot] = self._watches[track_id]
            self._watches[track_id] = watches[slot]
        rows = np.array(np.column_stack([points, sizes * self.settings.dead_band, log.times_s, log.frames]), order="C")
        handedness = -1.0 if self.units == "m" else 1.0  # y points down on a screen, and left on the ground
        events = []
        for shape, (name, _) in enumerate(self.totals.shapes):
            for row, kind, time_s, frame, dwell_s in watch_shape(
                watches, shape, slots, rows, self._corners[shape], handedness
            ):
                track = int(log.ids[row]), labels[row]
                time_s = max(time_s, self._earliest_s)  # a crossing begun in the last file counts in this one
                events.append(Event(time_s, int(frame), shape, KINDS[kind], *track, dwell_s, float(speeds[row]), name))
        return sorted(events)

    def _ends(self, track_ids: Iterable[int]) -> list[Event]:
        """The events that close these tracks' visits."""
        events = []
        for track_id in track_ids:
            for shape in range(self.totals.line_count, len(self._corners)):
                watch = self._watches[track_id][shape]
                if watch["side"] <= 0:
                    continue
                if watch["distance"] < 0:  # it was last seen outside, within the dead band
                    kind, end_s, frame = "exit", float(watch["turn_s"]), int(watch["turn_frame"])
                else:
                    kind, end_s, frame = "vanish", float(watch["time_s"] + self.frame_s), int(watch["frame"])
                track, name = (track_id, self._labels[track_id]), self.totals.shapes[shape].name
                dwell_s = end_s - float(watch["since_s"])
                events.append(Event(max(end_s, self._earliest_s), frame, shape, kind, *track, dwell_s, math.nan, name))
        return sorted(events)
