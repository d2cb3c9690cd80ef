"""When a point crosses a line or a zone's edge, with a dead band against jitter."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record

KINDS = ("forward", "backward", "enter", "exit", "appear", "vanish")
_FORWARD, _BACKWARD, _ENTER, _EXIT, _APPEAR = range(5)
_SETTLED_S = 1.0  # this long on one side of a zone's edge decides it, even within the dead band

# What is remembered of one track and one shape. A side is 1 or -1, and 0 until it is known.
# turn: the latest step across the edge. through: whether that step passed between a line's ends.
WATCH = float_record(side=1, distance=1, x=1, y=1, time_s=1, frame=1, turn_s=1, turn_frame=1, through=1, since_s=1)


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
def watch_shape(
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
