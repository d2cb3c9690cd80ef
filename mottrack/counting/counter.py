"""Crossings and visits, from a whole run at once or from one frame at a time."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record
from mottrack.counting.ground import feet
from mottrack.counting.settings import CountSettings
from mottrack.results import TrackLog

KINDS = ("forward", "backward", "enter", "exit", "appear", "vanish")
_FORWARD, _BACKWARD, _ENTER, _EXIT, _APPEAR, _VANISH = range(6)
_SETTLED_S = 1.0  # this long on one side of a zone's edge decides it, even within the dead band

# What is remembered of one track and one shape. A side is 1 or -1, and 0 until it is known.
# turn: the latest step across the edge. through: whether that step passed between a line's ends.
_WATCH = float_record(side=1, distance=1, x=1, y=1, time_s=1, frame=1, turn_s=1, turn_frame=1, through=1, since_s=1)


class Event(NamedTuple):
    """frame: from 0. shape: an index into the lines and then the zones. dwell_s: NaN unless a visit ends.

    A visit begins with `enter`, or with `appear` if the track starts inside; it ends with `exit` or `vanish`.
    """

    time_s: float
    frame: int
    shape: int
    kind: str
    id: int
    label: str
    dwell_s: float
    speed_mps: float


class Counter:
    """frame_s: the time that one frame covers. in_metres: count `positions`, not the feet of the boxes."""

    def __init__(self, settings: CountSettings, frame_s: float, in_metres: bool = False) -> None:
        self.settings, self.frame_s, self.in_metres = settings, frame_s, in_metres
        self._corners = [np.reshape(shape.coordinates, (-1, 2)) for shape in settings.shapes]
        self._watches: dict[int, np.ndarray] = {}
        self._labels: dict[int, str] = {}

    def update(self, log: TrackLog) -> list[Event]:
        """Take the next rows, in frame order, and return their events in order of time. Only observed rows count."""
        log = log.take(log.observed)
        if self.in_metres:
            assert log.positions is not None
            points, sizes = np.array(log.positions[:, :2], order="C"), np.ones(len(log))
        else:
            assert log.boxes is not None
            points, sizes = feet(log.boxes), (log.boxes[:, 2:] - log.boxes[:, :2]).min(axis=1)
        ids, slots = np.unique(log.ids, return_inverse=True)
        labels, speeds = log.labels(), log.extras.get("speed_mps")
        self._labels.update(zip(log.ids.tolist(), labels.tolist(), strict=True))
        watches = np.zeros((len(ids), len(self._corners)), _WATCH)
        for slot, track_id in enumerate(ids.tolist()):
            if track_id in self._watches:
                watches[slot] = self._watches[track_id]
            self._watches[track_id] = watches[slot]
        rows = np.column_stack([points, sizes * self.settings.dead_band, log.times_s, log.frames])
        handedness = -1.0 if self.in_metres else 1.0  # y points down on a screen, and left on the ground
        events = [
            Event(time_s, int(frame), shape, KINDS[kind], int(log.ids[row]), labels[row], dwell_s, speed)
            for shape, corners in enumerate(self._corners)
            for row, kind, time_s, frame, dwell_s in _watch(watches, shape, slots, rows, corners, handedness)
            for speed in [math.nan if speeds is None else float(speeds[row])]
        ]
        return sorted(events)

    def forget(self, keep: Collection[int] = ()) -> list[Event]:
        """End every track but those in `keep`, and return the visits that this closes."""
        events = []
        for track_id in self._watches.keys() - keep:
            watches, label = self._watches.pop(track_id), self._labels.pop(track_id)
            for shape in range(len(self.settings.line), len(watches)):
                watch = watches[shape]
                if watch["side"] > 0:
                    left = watch["distance"] < 0  # it was last seen outside, within the dead band
                    end_s = float(watch["turn_s"] if left else watch["time_s"] + self.frame_s)
                    frame, dwell_s = int(watch["turn_frame" if left else "frame"]), end_s - float(watch["since_s"])
                    events.append(
                        Event(
                            end_s, frame, shape, KINDS[_EXIT if left else _VANISH], track_id, label, dwell_s, math.nan
                        )
                    )
        return sorted(events)


@kernel
def _depth(corners: np.ndarray, x: float, y: float) -> float:
    """The distance to a polygon's edge, positive inside."""
    nearest, inside = math.inf, False
    for index in range(len(corners)):
        x1, y1 = corners[index - 1, 0], corners[index - 1, 1]
        dx, dy = corners[index, 0] - x1, corners[index, 1] - y1
        along = min(max(((x - x1) * dx + (y - y1) * dy) / max(dx * dx + dy * dy, 1e-30), 0.0), 1.0)
        nearest = min(nearest, (x - x1 - along * dx) ** 2 + (y - y1 - along * dy) ** 2)
        if (y1 > y) != (corners[index, 1] > y) and x < x1 + (y - y1) * dx / dy:
            inside = not inside
    return math.sqrt(nearest) if inside else -math.sqrt(nearest)


@kernel
def _widest_band(corners: np.ndarray) -> float:
    """At most a quarter of a zone's width, so that even a large object can get well inside a small zone."""
    area = perimeter = 0.0
    for index in range(len(corners)):
        x1, y1, x2, y2 = corners[index - 1, 0], corners[index - 1, 1], corners[index, 0], corners[index, 1]
        area, perimeter = area + (x1 * y2 - x2 * y1) / 2, perimeter + math.hypot(x2 - x1, y2 - y1)
    return abs(area) / perimeter / 2


@kernel
def _note_turn(watch: Record, corners: np.ndarray, x: float, y: float, distance: float, time_s: float) -> None:
    if len(corners) > 2:
        watch.turn_s = time_s
        return
    share = watch.distance / (watch.distance - distance)
    dx, dy = corners[1, 0] - corners[0, 0], corners[1, 1] - corners[0, 1]
    at_x, at_y = watch.x + share * (x - watch.x) - corners[0, 0], watch.y + share * (y - watch.y) - corners[0, 1]
    watch.turn_s = watch.time_s + share * (time_s - watch.time_s)
    watch.through = 0 <= at_x * dx + at_y * dy <= dx * dx + dy * dy


@kernel
def _watch(
    watches: np.ndarray, shape: int, slots: np.ndarray, rows: np.ndarray, corners: np.ndarray, handedness: float
) -> list[tuple[int, int, float, float, float]]:
    """rows: x, y, dead band, time, frame. Returns each event's row, kind, time, frame and dwell."""
    events, is_line = [], len(corners) == 2
    dx, dy = corners[1, 0] - corners[0, 0], corners[1, 1] - corners[0, 1]
    widest_band, length = math.inf if is_line else _widest_band(corners), math.hypot(dx, dy)
    for row in range(len(rows)):
        watch = watches[slots[row], shape]
        x, y, band, time_s, frame = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4]
        if not math.isfinite(x + y + band):
            continue
        if is_line:
            distance = handedness * (dx * (y - corners[0, 1]) - dy * (x - corners[0, 0])) / length
        else:
            distance = _depth(corners, x, y)
        is_first, distance = watch.distance == 0, distance or 1e-300  # on the edge is inside, and 0 means unseen
        side = 1.0 if distance > 0 else -1.0
        if not is_first and (watch.distance > 0) != (distance > 0):
            _note_turn(watch, corners, x, y, distance, time_s)
            watch.turn_frame = frame
        is_clear = abs(distance) > min(band, widest_band)
        if is_line and is_clear:
            if watch.side == -side and watch.through:
                events.append((row, _FORWARD if side > 0 else _BACKWARD, watch.turn_s, watch.turn_frame, math.nan))
            watch.side = side
        elif not is_line and is_first:
            watch.side, watch.since_s = side, time_s
            if side > 0:
                events.append((row, _APPEAR, time_s, frame, math.nan))
        elif not is_line and side != watch.side and (is_clear or time_s - watch.turn_s >= _SETTLED_S):
            dwell_s = math.nan if side > 0 else watch.turn_s - watch.since_s
            events.append((row, _ENTER if side > 0 else _EXIT, watch.turn_s, watch.turn_frame, dwell_s))
            watch.side, watch.since_s = side, watch.turn_s
        watch.distance, watch.x, watch.y, watch.time_s, watch.frame = distance, x, y, time_s, frame
    return events
