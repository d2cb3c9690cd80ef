"""Move every track with the camera: by a known transform, or by the shift that the boxes themselves show."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.detections import STRENGTH, detected
from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.boxes.motion import estimate
from mottrack.compiled import kernel
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.core.grid import Grid, nearby
from mottrack.core.ordering import median
from mottrack.core.records import Record
from mottrack.geometry import padded_iou

_MAX_VOTERS = 15  # more cost time and change little


@kernel
def warp_tracks(states: np.ndarray, count: int, matrix: np.ndarray) -> None:
    """matrix: 2x3, from the last frame's pixels to this one's."""
    a, b, c, d = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1]
    zoom = math.sqrt(abs(a * d - b * c))
    for row in range(count):
        axes = states[row].axes
        for values, moved in ((axes[:, VALUE], 1.0), (axes[:, RATE], 0.0)):
            x, y = values[X], values[Y]
            values[X], values[Y] = a * x + b * y + moved * matrix[0, 2], c * x + d * y + moved * matrix[1, 2]
            values[WIDTH], values[HEIGHT] = zoom * values[WIDTH], zoom * values[HEIGHT]


@kernel
def follow_camera(
    tracks: np.ndarray, states: np.ndarray, count: int, found: np.ndarray, grid: Grid, near: np.ndarray, model: Record
) -> None:
    """Shift every track by the residual that most of them share, as far as it stands out from their scatter."""
    residuals, voters = np.empty((2, _MAX_VOTERS)), 0
    for row in range(0, count, 1 + count // (3 * _MAX_VOTERS)):
        if tracks[row].id == 0 or tracks[row].misses or voters == _MAX_VOTERS:
            continue
        x, y, width, height = estimate(states[row])
        best = 0.2
        for place in range(nearby(grid, x, y, 1.2 * width, 0.7 * height, near)):
            box = detected(found, near[place])
            overlap = padded_iou((x, y, 1.5 * width, height), (box[X], box[Y], 1.5 * box[WIDTH], box[HEIGHT]), 0.0, 0.0)
            if overlap > best and found[near[place], STRENGTH] > model.birth_strength:
                best, residuals[X, voters], residuals[Y, voters] = overlap, box[X] - x, box[Y] - y
        voters += best > 0.2
    if voters < 3:
        return
    for axis in (X, Y):
        values = residuals[axis, :voters]
        common = median(values)
        for voter in range(voters):
            values[voter] = abs(values[voter] - common)
        scatter = 1.5 * median(values)
        shift = model.camera_follow * common**3 / (common**2 + 3 * scatter**2 / voters + 1e-30)
        for row in range(count):
            states[row].axes[axis, VALUE] += shift
            states[row].axes[axis, RATE] += model.camera_push * shift
