"""What the ground-plane trackers return for one scan."""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from mottrack.results import FIRST_OWN_COLUMN, FrameResult, TrackLog

POSITION = FIRST_OWN_COLUMN
VELOCITY, FOOTPRINT, COVARIANCE, TARGET_COLUMNS = POSITION + 2, POSITION + 4, POSITION + 7, POSITION + 17

_ENTRIES = np.array([[0, 1, 2, 3], [1, 4, 5, 6], [2, 5, 7, 8], [3, 6, 8, 9]])  # the upper triangle is kept, by rows
COVARIANCE_NAMES = [f"cov_{a}_{b}" for a, b in combinations_with_replacement(("x", "y", "vx", "vy"), 2)]


class Targets(FrameResult):
    """The confirmed tracks of one scan, x forward and y left. A score is the probability that the track exists.

    `detection_index` is the point that fits the track best.
    """

    __slots__ = ()

    @property
    def positions(self) -> np.ndarray:
        """(n, 2) in m."""
        return self.rows[:, POSITION : POSITION + 2]

    @property
    def velocities(self) -> np.ndarray:
        """(n, 2) in m/s, relative to the sensor."""
        return self.rows[:, VELOCITY : VELOCITY + 2]

    @property
    def footprints(self) -> np.ndarray:
        """(n, 3) length and width in m, of the rectangle that the returns fill, and its heading in rad."""
        return self.rows[:, FOOTPRINT : FOOTPRINT + 3]

    @property
    def covariances(self) -> np.ndarray:
        """(n, 2, 2) of the positions."""
        return self.rows[:, COVARIANCE + _ENTRIES[:2, :2]]

    @property
    def state_covariances(self) -> np.ndarray:
        """(n, 4, 4) of x, y, vx and vy."""
        return self.rows[:, COVARIANCE + _ENTRIES]

    def own_fields(self) -> dict[str, Any]:
        extras = dict(zip(("length_m", "width_m", "heading_rad"), self.footprints.T, strict=True))
        return {"positions": self.positions, "velocities": self.velocities, "extras": extras}

    def move_to(self, time_s: float) -> None:
        self.positions[:] += self.velocities * (time_s - self.time_s)
        super().move_to(time_s)

    def to_log(self, frame: int = 0) -> TrackLog:
        return super().to_log(frame).in_frame_order()


class LoggedTargets(Targets):
    """Its logs have the covariances too."""

    __slots__ = ()

    def own_fields(self) -> dict[str, Any]:
        fields = super().own_fields()
        fields["extras"].update(zip(COVARIANCE_NAMES, self.rows[:, COVARIANCE:TARGET_COLUMNS].T, strict=True))
        return fields
