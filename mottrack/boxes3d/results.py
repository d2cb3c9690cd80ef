"""What `Box3DTracker` returns for a frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.results import BOX3D_EXTRAS, FIRST_OWN_COLUMN, FrameResult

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

    def own_fields(self) -> dict[str, Any]:
        extras = dict(zip(BOX3D_EXTRAS, self.boxes[:, 3:].T, strict=True))
        return {"positions": self.positions, "velocities": self.velocities, "extras": extras}

    def move_to(self, time_s: float) -> None:
        self.positions[:] += self.velocities * (time_s - self.time_s)
        super().move_to(time_s)
