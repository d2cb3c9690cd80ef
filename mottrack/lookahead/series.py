"""A log's observed rows as plain arrays in track order, which is all that look-ahead needs of any sensor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mottrack.geometry.boxes import NO_BOUNDS, Bounds
from mottrack.lookahead.cuts import make_whole
from mottrack.lookahead.style import Style
from mottrack.results import BELOW_LOWEST, MAX_STRENGTH, TrackLog


@dataclass(eq=False)
class Series:
    """rows: in the log. values: (n, d) cx, cy, w, h of a box, or the position. sizes: (n, 2) width and height.

    times_s: at the style's pace. strengths: scores relative to the mean one of the class. cuts: see cuts.py.
    noise, agility: see `fit_noise`.
    """

    rows: np.ndarray
    ids: np.ndarray
    frames: np.ndarray
    times_s: np.ndarray
    values: np.ndarray
    sizes: np.ndarray
    strengths: np.ndarray
    classes: np.ndarray
    cuts: np.ndarray
    noise: np.ndarray
    agility: np.ndarray

    def keep(self, picked: np.ndarray) -> None:
        """Keep these rows, in this order. It goes column by column, so that no second copy of the whole is made."""
        for name in vars(self):
            setattr(self, name, getattr(self, name).take(picked, axis=0))

    @property
    def starts(self) -> np.ndarray:
        """Whether each row is the first of its track."""
        return np.diff(self.ids, prepend=-1) != 0


def observed_series(log: TrackLog, style: Style, edges: Bounds) -> Series:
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
    ends = np.flatnonzero(np.diff(ids, append=-1))
    classes = np.repeat(log.classes[rows[ends]].astype(np.int32), np.diff(ends, prepend=-1))
    is_cut = log.positions is None and edges != NO_BOUNDS
    cuts = make_whole(ids, values, sizes, edges) if is_cut else np.zeros((len(rows), 2), np.int8)
    return Series(
        rows.astype(np.int32),
        ids,
        log.frames[rows],
        log.times_s[rows] * style.pace,
        values.astype(float, copy=False),
        sizes,
        _strengths(scores, classes),
        classes,
        cuts,
        np.zeros(len(rows)),
        np.ones(len(rows), np.float32),
    )


def class_slots(classes: np.ndarray) -> np.ndarray:
    """For each row, a small number that stands for its class."""
    runs = np.flatnonzero(np.diff(classes, prepend=-2))
    return np.repeat(np.unique(classes[runs], return_inverse=True)[1], np.diff(runs, append=len(classes)))


def _strengths(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    slots = class_slots(classes)
    lowest = np.zeros(slots.max(initial=0) + 1)
    np.minimum.at(lowest, slots[scores < 0], scores[scores < 0])
    scores = scores - BELOW_LOWEST * lowest[slots]
    means = (np.bincount(slots, scores) / np.bincount(slots))[slots]
    return np.minimum(np.divide(scores, means, out=np.ones(len(scores)), where=means > 0), MAX_STRENGTH)
