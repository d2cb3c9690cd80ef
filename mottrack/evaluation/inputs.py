"""The checks on the truth and the tracks of one sequence."""

from __future__ import annotations

import math

import numpy as np

from mottrack.errors import MottrackError
from mottrack.evaluation.metrics.scene import Side
from mottrack.formats.rows import Rows
from mottrack.formats.tracks.points import PointRows
from mottrack.limits import MAX_COORDINATE


def checked_side(rows: Rows) -> Side:
    """The rows by frame and object. What would give a wrong figure is refused."""
    ids, shapes = rows.ids, rows.shapes
    assert ids is not None
    if not -MAX_COORDINATE < shapes.min(initial=0) <= shapes.max(initial=0) < MAX_COORDINATE:
        row = int((abs(shapes) < MAX_COORDINATE).all(axis=1).argmin())
        what = "position" if isinstance(rows, PointRows) else "box"
        raise rows.error(row, f"the {what} must be finite, and within the limit of {MAX_COORDINATE:g}")
    if ids.min(initial=0) < 0:
        row = int((ids < 0).argmax())
        raise rows.error(row, f"id is {ids[row]}, which marks a box without a track; every row needs an id")
    side = Side.of(rows.frames, ids)
    if (repeat := side.first_repeat()) is not None:
        raise rows.error(repeat, f"id {ids[repeat]} appears twice in frame {rows.frames[repeat] + rows.first_frame}")
    return side


def _frame_rate(rows: Rows) -> float:
    """NaN without times."""
    span_s = 0.0 if rows.times_s is None or not len(rows) else float(np.ptp(rows.times_s))
    return int(np.ptp(rows.frames)) / span_s if span_s > 0 and np.ptp(rows.frames) else math.nan


def check_frames(truth: Rows, tracks: Rows) -> None:
    """Refuse two files that number their frames differently, or belong to sequences of different lengths."""
    if len(truth.frames) and len(tracks.frames) and (truth.frames.min() < 0) != (tracks.frames.min() < 0):
        raise numbering_error(truth, tracks)
    rates = _frame_rate(truth), _frame_rate(tracks)
    if isinstance(truth, PointRows) and abs(rates[0] / rates[1] - 1) > 0.05:
        cause = "these have {1:.3g} frames a second and the truth {0:.3g}, so their frame numbers do not pair them"
        raise tracks.error(0, cause.format(*rates))
    for rows in (truth, tracks):
        if truth.frame_count is not None and rows.frames.max(initial=-1) >= truth.frame_count:
            row = int((rows.frames >= truth.frame_count).argmax())
            frame = rows.frames[row] + rows.first_frame
            raise rows.error(
                row, f"frame {frame} is past the end of the sequence, which has {truth.frame_count} frames"
            )


def numbering_error(truth: Rows, tracks: Rows) -> MottrackError:
    starts = [int(rows.frames.min()) + rows.first_frame for rows in (truth, tracks)]
    rows, role, other = (truth, "truth", "tracks") if starts[0] < starts[1] else (tracks, "tracks", "truth")
    return rows.error(
        int(rows.frames.argmin()),
        f"frames start at {min(starts)} here, and at {max(starts)} in the {other}; give --first-frame {min(starts)} "
        f"if both count from there, and add --apply-to {role} if only this file does",
    )
