"""Rotations, and radar points as positions. x is forward, y left and z up."""

from __future__ import annotations

import math

import numpy as np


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
