"""The scans of one radar recording, whatever its format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.results import TrackLog

MOTION = ("ego_velocity", "yaw_rate")


@dataclass(frozen=True, slots=True, eq=False)
class Scan:
    """points: (n, 4) range in m, azimuth (positive left) and elevation in rad, Doppler in m/s (positive receding).

    Doppler is NaN where the sensor gives none. rcs: (n,) strength in the file's own unit, or None. frame: from 0.
    ego_velocity, yaw_rate: of the platform, as `RadarTracker.update` takes them, where the recording has them.
    """

    frame: int
    time_s: float
    points: np.ndarray
    rcs: np.ndarray | None = None
    ego_velocity: np.ndarray | None = None
    yaw_rate: float | None = None

    def with_rcs(self) -> np.ndarray:
        """The points, with the RCS as a fifth column if there is one."""
        return self.points if self.rcs is None else np.column_stack([self.points, self.rcs])


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """A sequence of `Scan`s in time order.

    spans: (scans, 2) each scan's first and end row of `points`. truth: (scans, targets, 4) x, y, vx, vy, or NaN.
    reading: how the file was understood, in words. skipped: counts of what was unusable, by a singular noun.
    ego_velocity: (scans, 2), yaw_rate: (scans,) the platform's motion. max_doppler_mps: where the Doppler wraps.
    files: all that was read.
    """

    frames: np.ndarray
    times_s: np.ndarray
    spans: np.ndarray
    points: np.ndarray
    rcs: np.ndarray | None = None
    truth: np.ndarray | None = None
    ego_velocity: np.ndarray | None = None
    yaw_rate: np.ndarray | None = None
    max_doppler_mps: float | None = None
    reading: str = ""
    skipped: Counter[str] = field(default_factory=Counter)
    files: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Scan:
        rows = slice(*self.spans[index].tolist())
        rcs = None if self.rcs is None else self.rcs[rows]
        ego_velocity = None if self.ego_velocity is None else self.ego_velocity[index]
        yaw_rate = None if self.yaw_rate is None else float(self.yaw_rate[index])
        return Scan(int(self.frames[index]), float(self.times_s[index]), self.points[rows], rcs, ego_velocity, yaw_rate)

    def __iter__(self) -> Iterator[Scan]:
        return map(self.__getitem__, range(len(self)))

    def part(self, scans: slice) -> Recording:
        by_scan = {name: getattr(self, name) for name in ("frames", "times_s", "spans", "truth", *MOTION)}
        return replace(self, **{name: array[scans] for name, array in by_scan.items() if array is not None})

    @property
    def point_count(self) -> int:
        return int(np.diff(self.spans).sum())

    @classmethod
    def of_scans(cls, scans: Sequence[Scan], **fields: Any) -> Recording:
        """scans: at least one, and all with an RCS or all without."""
        ends, rows = np.cumsum([len(scan.points) for scan in scans]), np.vstack([scan.with_rcs() for scan in scans])
        return cls(
            frames=np.array([scan.frame for scan in scans]),
            times_s=np.array([scan.time_s for scan in scans]),
            spans=np.column_stack([np.r_[0, ends[:-1]], ends]),
            points=rows[:, :4].copy(),
            rcs=rows[:, 4].copy() if rows.shape[1] > 4 else None,
            **fields,
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the .npz that `read_radar` reads without any setting."""
        padded = np.full((len(self), np.diff(self.spans).max(), 4 + (self.rcs is not None)), np.nan)
        for rows, scan in zip(padded, self, strict=True):
            rows[: len(scan.points)] = scan.with_rcs()
        columns = np.array(["range", "azimuth", "elevation", "doppler"])
        arrays: dict[str, Any] = {"point_clouds": padded[:, :, :4], "timestamps": self.times_s, "columns": columns}
        if self.truth is not None:
            arrays["ground_truth"] = self.truth
        arrays |= {name: array for name in MOTION if (array := getattr(self, name)) is not None}
        if self.rcs is not None:
            arrays["rcs"] = padded[:, :, 4]
        with Path(path).open("wb") as file:
            np.savez_compressed(file, **arrays)

    def truth_log(self, times_s: np.ndarray | None = None) -> TrackLog | None:
        """The true positions and velocities, with ids from 1, or None if the file has none.

        times_s: of other frames than the scans, such as a video's.
        """
        if self.truth is None:
            return None
        frames, truth = self.frames, self.truth
        if times_s is None:
            times_s = self.times_s
        else:
            frames, truth = np.arange(len(times_s)), truth_at(times_s, self.times_s, truth)
        scans, targets = np.nonzero(np.isfinite(truth[:, :, :2]).all(axis=2))
        states = truth[scans, targets]
        return TrackLog(
            frames=frames[scans],
            times_s=times_s[scans],
            ids=targets + 1,
            scores=np.ones(len(scans)),
            classes=np.full(len(scans), -1),
            detection_index=targets,
            positions=states[:, :2],
            velocities=states[:, 2:4] if states.shape[1] >= 4 else None,
        ).in_frame_order()


def truth_at(times_s: np.ndarray, scans_s: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The nearest scan's truth for each time, moved on by its velocity. NaN beyond the recording."""
    nearest = np.searchsorted((scans_s[1:] + scans_s[:-1]) / 2, times_s)
    truth, ahead_s = truth[nearest], times_s - scans_s[nearest]
    if truth.shape[2] >= 4:
        truth[:, :, :2] += truth[:, :, 2:4] * ahead_s[:, None, None]
    truth[abs(ahead_s) > np.diff(scans_s).max(initial=0)] = np.nan
    return truth
