"""A log's observed rows as plain arrays in track order, which is all that look-ahead needs of any sensor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mottrack.refine.style import Style
from mottrack.results import TrackLog


@dataclass(eq=False)
class Series:
    """rows: in the log. values: (n, d) cx, cy, w, h of a box, or the position. sizes: (n, 2) width and height.

    strengths: scores relative to the mean one.
    """

    rows: np.ndarray
    ids: np.ndarray
    frames: np.ndarray
    times_s: np.ndarray
    values: np.ndarray
    sizes: np.ndarray
    strengths: np.ndarray
    classes: np.ndarray

    def keep(self, picked: np.ndarray) -> None:
        """Keep these rows, in this order. It goes column by column, so that no second copy of the whole is made."""
        for name in vars(self):
            setattr(self, name, getattr(self, name).take(picked, axis=0))

    @property
    def starts(self) -> np.ndarray:
        """Whether each row is the first of its track."""
        return np.diff(self.ids, prepend=-1) != 0


def observed_series(log: TrackLog, style: Style) -> Series:
    """Every row of a track gets the class of its last, which is the result of the whole vote."""
    rows = np.flatnonzero(log.observed)
    rows = rows[np.argsort(log.ids[rows], kind="stable")]
    if log.positions is not None:
        values, sizes = log.positions.take(rows, axis=0), np.full((len(rows), 2), style.size_m)
    else:
        assert log.boxes is not None
        values = log.boxes.take(rows, axis=0)
        sizes = np.maximum(values[:, 2:] - values[:, :2], 1e-9)
        for axis in (0, 1):
            values[:, axis] += sizes[:, axis] / 2
            values[:, 2 + axis] = sizes[:, axis]
    ids, scores = log.ids[rows], np.nan_to_num(log.scores[rows], nan=1.0)
    scores -= 1.5 * scores.min(initial=0)
    strengths = np.minimum(scores / scores.mean(), 1.15) if scores.any() else np.ones(len(rows))
    ends = np.flatnonzero(np.diff(ids, append=-1))
    classes = np.repeat(log.classes[rows[ends]].astype(np.int32), np.diff(ends, prepend=-1))
    return Series(
        rows.astype(np.int32),
        ids,
        log.frames[rows],
        log.times_s[rows],
        values.astype(float, copy=False),
        sizes,
        strengths,
        classes,
    )
