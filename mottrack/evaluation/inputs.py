"""The truth or the tracks of one sequence, in one form whatever they came from, and the checks on them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from mottrack.errors import MottrackError
from mottrack.evaluation.scene import Side
from mottrack.limits import MAX_COORDINATE


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """shapes: (n, 4) boxes, or (n, 2 or 3) positions. The other fields mean what they do in `BoxRows`."""

    error: Callable[[int, str], MottrackError]
    frames: np.ndarray
    ids: np.ndarray
    shapes: np.ndarray
    velocities: np.ndarray | None = None
    times_s: np.ndarray | None = None
    scores: np.ndarray | None = None
    classes: np.ndarray | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    flags: np.ndarray | None = None
    layout: str = "memory"
    reading: str = ""
    first_frame: int = 1
    frame_count: int | None = None

    @staticmethod
    def of(source: Any, role: str, points: bool) -> Rows:
        """From a `TrackLog`, or from the rows of a reader."""
        shapes = getattr(source, "positions" if points else "boxes", None)
        if shapes is None or source.ids is None:
            raise MottrackError(
                f"no {'ids' if shapes is not None else 'positions' if points else 'boxes'} in the {role}"
            )
        given = {item.name: getattr(source, item.name) for item in fields(Rows) if hasattr(source, item.name)}
        given.setdefault("error", lambda row, cause: MottrackError(f"row {row} of the {role}: {cause}"))
        return Rows(shapes=shapes, **given)

    @property
    def points(self) -> bool:
        return self.shapes.shape[1] < 4

    @property
    def has_classes(self) -> bool:
        return self.classes is not None and bool((self.classes >= 0).any())

    @property
    def frame_rate(self) -> float:
        """NaN without times."""
        span_s = 0.0 if self.times_s is None or not len(self.frames) else float(np.ptp(self.times_s))
        return int(np.ptp(self.frames)) / span_s if span_s > 0 and np.ptp(self.frames) else math.nan

    @cached_property
    def side(self) -> Side:
        return Side.of(self.frames, self.ids)

    def check(self) -> None:
        """Refuse what would give a wrong figure."""
        if not -MAX_COORDINATE < self.shapes.min(initial=0) <= self.shapes.max(initial=0) < MAX_COORDINATE:
            row = int((abs(self.shapes) < MAX_COORDINATE).all(axis=1).argmin())
            what = "position" if self.points else "box"
            raise self.error(row, f"the {what} must be finite, and within the limit of {MAX_COORDINATE:g}")
        if self.ids.min(initial=0) < 0:
            row = int((self.ids < 0).argmax())
            raise self.error(row, f"id is {self.ids[row]}, which marks a box without a track; every row needs an id")
        if (repeat := self.side.first_repeat()) is not None:
            frame = self.frames[repeat] + self.first_frame
            raise self.error(repeat, f"id {self.ids[repeat]} appears twice in frame {frame}")


def check_frames(truth: Rows, tracks: Rows) -> None:
    """Refuse two files that number their frames differently, or belong to sequences of different lengths."""
    if len(truth.frames) and len(tracks.frames) and (truth.frames.min() < 0) != (tracks.frames.min() < 0):
        raise numbering_error(truth, tracks)
    rates = truth.frame_rate, tracks.frame_rate
    if truth.points and abs(rates[0] / rates[1] - 1) > 0.05:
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
