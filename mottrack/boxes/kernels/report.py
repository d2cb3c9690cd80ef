"""The rows that a box tracker returns for a frame."""

from __future__ import annotations

import numpy as np

from mottrack.boxes.kernels.cuts import side_of
from mottrack.boxes.kernels.model import HEIGHT, WIDTH, X, Y, estimate, last_seen
from mottrack.compiled import InPlaceStage, kernel
from mottrack.core.axis_filter import RATE, VARIANCE
from mottrack.core.lifecycle import ROUNDING_S
from mottrack.core.records import Record
from mottrack.core.table import describe, list_unreported
from mottrack.geometry.boxes import Box, visible_span
from mottrack.results import BOX, BOX_VELOCITY

_COAST_AGE_S = 0.5  # a younger track's velocity is not known well enough to report a prediction
_LEAVING_WIDTHS = 0.6  # a lost track whose centre is this near to the side of the image has probably left


@kernel
def _is_worth_predicting(model: Record, memory: Record, track: Record, state: Record) -> bool:
    is_recent = model.coast_s > 0 and track.lost_s <= model.coast_s + ROUNDING_S
    if track.id == 0 or state.age_s + ROUNDING_S < _COAST_AGE_S or not is_recent:
        return False
    x, _, width, height = estimate(state)
    margin = _LEAVING_WIDTHS * width
    is_inside = memory.edges[X, 0] + margin < x < memory.edges[X, 1] - margin
    spread = state.axes[X, VARIANCE] / width**2 + state.axes[Y, VARIANCE] / height**2
    return not state.overdue or (is_inside and spread <= model.coast_spread**2)


@kernel
def _blend(first: Box, second: Box, share: float) -> Box:
    return (
        first[X] + share * (second[X] - first[X]),
        first[Y] + share * (second[Y] - first[Y]),
        first[WIDTH] + share * (second[WIDTH] - first[WIDTH]),
        first[HEIGHT] + share * (second[HEIGHT] - first[HEIGHT]),
    )


@InPlaceStage
def report_tracks(
    tracks: np.ndarray,
    states: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    tentative: bool,
    as_detected: bool,
    out: np.ndarray,
) -> int:
    """Fill `out`, and return the number of rows. A box is whole behind an occluder, but ends at the image's edge.

    as_detected: give each hit its detection's box, not the filter's.
    """
    model, memory, shown = models[0], memories[0], 0
    for row in range(count):
        track, state = tracks[row], states[row]
        box = estimate(state)
        if track.detection >= 0 and (track.id or tentative):
            box = _blend(box, last_seen(state), 1.0 if as_detected else model.detection_share)
        elif not _is_worth_predicting(model, memory, track, state):
            continue
        describe(track, out, shown)
        for axis in (X, Y):
            low, high = side_of(box, axis, -1.0), side_of(box, axis, 1.0)
            low, high = visible_span(low, high, state.cut[axis], memory.edges[axis, 0], memory.edges[axis, 1])
            out[shown, BOX + axis], out[shown, BOX + 2 + axis] = low, high
            out[shown, BOX_VELOCITY + axis] = state.axes[axis, RATE] * (model.fps if model.textbook else 1.0)
        shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
