"""The frames between two sightings of a track."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.geometry.boxes import Bounds
from mottrack.lookahead.series import Series
from mottrack.lookahead.style import Style

_SPEED_SLACK = 1.5  # a hidden object may have gone this many times as fast as it was seen to
_FILL_SIZES = 3.3  # and this much further. A longer way is a return elsewhere, whose path is unknown
_EDGE_SIZES = 0.6  # a box whose centre is this near to an edge is at it


@kernel
def leaves_view(states: np.ndarray, sizes: np.ndarray, before: int, after: int, gap_s: float, bounds: Bounds) -> bool:
    """Whether the object was heading out over one edge before the gap, and is back at that edge after it."""
    for axis in range(2):
        ahead = states[before, axis, VALUE] + gap_s * states[before, axis, RATE]
        back, reach = states[after, axis, VALUE], _EDGE_SIZES * sizes[after, axis]
        behind, low, high = back - gap_s * states[after, axis, RATE], bounds[axis], bounds[2 + axis]
        if (ahead < low and min(behind, back - reach) < low) or (ahead > high and max(behind, back + reach) > high):
            return True
    return False


@kernel
def _spans(
    ids: np.ndarray,
    frames: np.ndarray,
    times_s: np.ndarray,
    states: np.ndarray,
    sizes: np.ndarray,
    longest_s: float,
    bounds: Bounds,
) -> np.ndarray:
    spans = np.empty(len(ids), np.int64)
    for row in range(len(ids)):
        spans[row], after = 1, row + 1
        if after < len(ids) and ids[after] == ids[row] and frames[after] > frames[row] + 1:
            gap_s = times_s[after] - times_s[row]
            moved = math.hypot(
                states[after, 0, VALUE] - states[row, 0, VALUE], states[after, 1, VALUE] - states[row, 1, VALUE]
            )
            speed = min(
                math.hypot(states[row, 0, RATE], states[row, 1, RATE]),
                math.hypot(states[after, 0, RATE], states[after, 1, RATE]),
            )
            plausible = moved <= _FILL_SIZES * math.sqrt(sizes[row, 0] * sizes[row, 1]) + _SPEED_SLACK * speed * gap_s
            if gap_s <= longest_s + 1e-6 and plausible and not leaves_view(states, sizes, row, after, gap_s, bounds):
                spans[row] = frames[after] - frames[row]
    return spans


def fill(series: Series, states: np.ndarray, style: Style, bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """For each row of the filled tracks, in frame order: the row of `series` at or before it, and the frames since."""
    spans = _spans(series.ids, series.frames, series.times_s, states, series.sizes, style.fill_s, bounds)
    sources = np.repeat(np.arange(len(spans)), spans)
    offsets = (np.arange(len(sources)) - np.repeat(np.cumsum(spans) - spans, spans)).astype(np.int32)
    order = np.argsort(series.frames[sources] + offsets, kind="stable")
    return sources[order], offsets[order]
