"""The scans of one radar recording, whatever its format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mottrack.results import TrackLog


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """points: (n, 4) range in m, azimuth (positive left) and elevation in rad, Doppler in m/s (positive receding).

    Doppler is NaN where the sensor gives none. rcs: (n,) strength in the file's own unit, or None. frame: from 0.
    """

    frame: int
    time_s: float
    points: np.ndarray
    rcs: np.ndarray | None = None

    def with_rcs(self) -> np.ndarray:
        """The points, with the RCS as a fifth column if there is one."""
        return self.points if self.rcs is None else np.column_stack([self.points, self.rcs])


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """A sequence of `Scan`s in time order.

    spans: (scans, 2) each scan's first and end row of `points`. truth: (scans, targets, 4) x, y, vx, vy, or NaN.
    reading: how the file was understood, in words. skipped: counts of what was unusable, by a singular noun.
    files: all that was read.
    """

    frames: np.ndarray
    times_s: np.ndarray
    spans: np.ndarray
    points: np.ndarray
    rcs: np.ndarray | None = None
    truth: np.ndarray | None = None
    reading: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    files: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Scan:
        rows = slice(*self.spans[index].tolist())
        rcs = None if self.rcs is None else self.rcs[rows]
        return Scan(int(self.frames[index]), float(self.times_s[index]), self.points[rows], rcs)

    def __iter__(self) -> Iterator[Scan]:
        return map(self.__getitem__, range(len(self)))

    @property
    def point_count(self) -> int:
        return int(np.diff(self.spans).sum())

    def truth_log(self) -> TrackLog | None:
        """The true positions and velocities, with ids from 1, or None if the file has none."""
        if self.truth is None:
            return None
        scans, targets = np.nonzero(np.isfinite(self.truth[:, :, :2]).all(axis=2))
        states = self.truth[scans, targets]
        return TrackLog(
            frames=self.frames[scans],
            times_s=self.times_s[scans],
            ids=targets + 1,
            scores=np.ones(len(scans)),
            classes=np.full(len(scans), -1),
            detection_index=targets,
            positions=states[:, :2],
            velocities=states[:, 2:4] if states.shape[1] >= 4 else None,
        ).in_frame_order()
