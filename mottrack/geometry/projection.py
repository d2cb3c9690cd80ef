"""Rotations, radar points as positions, and positions as pixels. x is forward, y left and z up."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

CAMERA_AXES = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])  # to x right, y down, z forward


def rotation(yaw_rad: float, pitch_rad: float = 0.0, roll_rad: float = 0.0) -> np.ndarray:
    """3x3, from the axes of a body that is turned left, tilted down and rolled left side up, to level axes."""
    (cy, sy), (cp, sp), (cr, sr) = ((math.cos(angle), math.sin(angle)) for angle in (yaw_rad, pitch_rad, roll_rad))
    yaw, pitch = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]), np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    return yaw @ pitch @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])


def pose(position: tuple[float, ...], angles_deg: tuple[float, ...]) -> np.ndarray:
    """4x4, from a sensor's axes to those in which it has this position and yaw, pitch and roll."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation(*np.radians(angles_deg)), position
    return matrix


def transformed(matrix: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return positions @ matrix[:3, :3].T + matrix[:3, 3]


def to_cartesian(points: np.ndarray) -> np.ndarray:
    """(n, 3) x, y, z from (n, 3 or more) range, azimuth, elevation."""
    distance, azimuth, elevation = points.T[:3]
    ground = distance * np.cos(elevation)
    return np.column_stack([ground * np.cos(azimuth), ground * np.sin(azimuth), distance * np.sin(elevation)])


def to_polar(forward: np.ndarray, left: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Range, azimuth and elevation."""
    ground = np.hypot(forward, left)
    return np.hypot(ground, up), np.arctan2(left, forward), np.arctan2(up, ground)


@dataclass(frozen=True, kw_only=True, eq=False)
class Calibration:
    """A camera, and where it is from a radar. `read_calibration` makes one from a file, and checks it.

    camera_matrix: 3x3. distortion: OpenCV's k1, k2, p1, p2, k3[, k4, k5, k6].
    radar_to_camera: 4x4, in m, from x forward, y left, z up to x right, y down, z forward.
    radar_height: above the ground, in m. time_offset_s: added to the camera's times, it gives the radar's.
    """

    camera_matrix: np.ndarray
    radar_to_camera: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    radar_height: float | None = None
    image_size: tuple[int, int] | None = None
    time_offset_s: float = 0.0

    @property
    def lens(self) -> np.ndarray:
        """All eight distortion coefficients."""
        return np.pad(self.distortion, (0, 8 - len(self.distortion)))

    @property
    def widest_squared(self) -> float:
        """The squared tangent of the angle beyond which the distortion folds back, and no longer describes the lens."""
        k1, k2, _, _, k3, k4, k5, k6 = self.lens
        squared = np.linspace(0, 5, 1001) ** 2
        with np.errstate(all="ignore"):
            radius = np.sqrt(squared) * np.polyval([k3, k2, k1, 1], squared) / np.polyval([k6, k5, k4, 1], squared)
        folds = np.flatnonzero(~(np.diff(radius) > 0))
        return float(squared[folds[0]] if len(folds) else squared[-1])

    def project(self, positions: np.ndarray) -> np.ndarray:
        """(..., 2) pixels of (..., 3) positions in the radar's axes; NaN behind the camera or far outside its view."""
        import cv2

        seen = transformed(self.radar_to_camera, positions)
        visible = (seen[..., 2] > 0.05) & ((seen[..., :2] ** 2).sum(axis=-1) < self.widest_squared * seen[..., 2] ** 2)
        pixels = np.full((*visible.shape, 2), np.nan)
        if visible.any():
            pixels[visible] = cv2.projectPoints(seen[visible], np.zeros(3), np.zeros(3), self.camera_matrix, self.lens)[
                0
            ][:, 0]
        return pixels

    def values(self) -> dict[str, Any]:
        """Plain lists and numbers, as a calibration file holds them."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items() if value is not None}
