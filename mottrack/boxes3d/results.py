"""What `Box3DTracker` returns for a frame."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.results import FIRST_OWN_COLUMN, FrameResult, TrackLog

if TYPE_CHECKING:
    import pandas as pd

BOX = FIRST_OWN_COLUMN
VELOCITY = BOX + 7
COLUMNS = VELOCITY + 3


class Tracks3D(FrameResult):
    """The confirmed 3D tracks of one frame, in the axes of that frame's detections."""

    __slots__ = ()

    @property
    def boxes(self) -> np.ndarray:
        """(n, 7) x, y, z, yaw, l, w, h."""
        return self.rows[:, BOX:VELOCITY]

    @property
    def positions(self) -> np.ndarray:
        """(n, 3) the centres, in m."""
        return self.rows[:, BOX : BOX + 3]

    @property
    def velocities(self) -> np.ndarray:
        """(n, 3) in m/s: over the ground where poses are given, and else relative to the sensor."""
        return self.rows[:, VELOCITY:]

    def to_log(self, frame: int = 0) -> TrackLog:
        stamps = {"frames": np.full(len(self), frame), "times_s": np.full(len(self), self.time_s)}
        return log_of(
            self.rows, stamps | {name: getattr(self, name) for name in ("ids", "scores", "classes", "detection_index")}
        )

    def to_dataframe(self) -> pd.DataFrame:
        return self.to_log().to_dataframe().drop(columns="frame")


def log_of(rows: np.ndarray, shared: Mapping[str, Any]) -> TrackLog:
    """From the rows behind results, and the fields that every log has. yaw, l, w and h become extras."""
    extras = dict(zip(("yaw", "l", "w", "h"), rows[:, BOX + 3 : VELOCITY].T, strict=True))
    return TrackLog(**shared, positions=rows[:, BOX : BOX + 3], velocities=rows[:, VELOCITY:], extras=extras)
