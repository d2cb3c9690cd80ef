"""A track as the camera would see it, and a pixel as a ray."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.fusion.model import GROUND, TALL
from mottrack.radar.model import PX, PY

# Columns of a track's row of expectations. The first three pairs of value and variance are the measurements, and
# SLOPES holds their derivatives by x, y, the height and the ground's level. CUT_* is how much the image's edge hides.
CENTRE, BOTTOM, HEIGHT, WIDTH, CUT_ACROSS, CUT_DOWN, IN_VIEW, VARIANCES = range(8)
SLOPES = VARIANCES + 3
EXPECTATIONS = SLOPES + 12
_NEAREST_M = 0.3

Vector = tuple[float, float, float]


@kernel
def _distorted(camera: Record, a: float, b: float) -> tuple[float, float]:
    k, squared = camera.lens, min(a * a + b * b, camera.widest)
    radial = 1 + squared * (k[0] + squared * (k[1] + squared * k[4]))
    if k[5] or k[6] or k[7]:
        radial /= 1 + squared * (k[5] + squared * (k[6] + squared * k[7]))
    return (
        a * radial + 2 * k[2] * a * b + k[3] * (squared + 2 * a * a),
        b * radial + k[2] * (squared + 2 * b * b) + 2 * k[3] * a * b,
    )


@kernel
def _in_camera(camera: Record, x: float, y: float, z: float) -> Vector:
    T = camera.to_camera
    return (
        T[0, 0] * x + T[0, 1] * y + T[0, 2] * z + T[0, 3],
        T[1, 0] * x + T[1, 1] * y + T[1, 2] * z + T[1, 3],
        T[2, 0] * x + T[2, 1] * y + T[2, 2] * z + T[2, 3],
    )


@kernel
def _slopes(camera: Record, axis: int, tangent: float, depth: float) -> Vector:
    """Of a pixel's coordinate, by x, y and z. Distortion changes them too little to matter to a filter's gain."""
    T, scale = camera.to_camera, camera.focal[axis] / depth
    return (
        scale * (T[axis, 0] - tangent * T[2, 0]),
        scale * (T[axis, 1] - tangent * T[2, 1]),
        scale * (T[axis, 2] - tangent * T[2, 2]),
    )


@kernel
def ray_through(camera: Record, u: float, v: float) -> tuple[Vector, Vector]:
    """The camera's position, and the step along a pixel's ray for each metre of depth, in the tracks' frame."""
    seen_b = (v - camera.centre[1]) / camera.focal[1]
    seen_a = (u - camera.centre[0] - camera.skew * seen_b) / camera.focal[0]
    a, b, T = seen_a, seen_b, camera.to_camera
    for _ in range(8):
        now_a, now_b = _distorted(camera, a, b)
        a, b = a + seen_a - now_a, b + seen_b - now_b
    origin = (
        -T[0, 0] * T[0, 3] - T[1, 0] * T[1, 3] - T[2, 0] * T[2, 3],
        -T[0, 1] * T[0, 3] - T[1, 1] * T[1, 3] - T[2, 1] * T[2, 3],
        -T[0, 2] * T[0, 3] - T[1, 2] * T[1, 3] - T[2, 2] * T[2, 3],
    )
    return origin, (
        T[0, 0] * a + T[1, 0] * b + T[2, 0],
        T[0, 1] * a + T[1, 1] * b + T[2, 1],
        T[0, 2] * a + T[1, 2] * b + T[2, 2],
    )


@kernel
def project_track(state: Record, camera: Record, wider: float, out: np.ndarray, row: int) -> bool:
    """Fill a row of expectations from the block that stands on the track's footprint. Returns whether it is in view."""
    mean = state.mean
    middle = _in_camera(camera, mean[PX], mean[PY], mean[GROUND] + mean[TALL] / 2)
    out[row, IN_VIEW] = 0.0
    if middle[2] < _NEAREST_M or middle[0] ** 2 + middle[1] ** 2 > camera.widest * middle[2] ** 2:
        return False
    cos, sin = state.heading[0], state.heading[1]
    half_length, half_width = (state.reach[0] + state.reach[1]) / 2, state.width / 2
    left = top = math.inf
    right = bottom = -math.inf
    lowest = highest = (0.0, 1.0)
    for corner in range(8):
        along, across = half_length if corner & 1 else -half_length, half_width if corner & 2 else -half_width
        x, y = mean[PX] + along * cos - across * sin, mean[PY] + along * sin + across * cos
        seen = _in_camera(camera, x, y, mean[GROUND] + (mean[TALL] if corner & 4 else 0.0))
        depth = max(seen[2], _NEAREST_M)
        tangent = seen[1] / depth
        a, b = _distorted(camera, seen[0] / depth, tangent)
        u, v = camera.focal[0] * a + camera.skew * b + camera.centre[0], camera.focal[1] * b + camera.centre[1]
        left, right = min(left, u), max(right, u)
        if v > bottom:
            bottom, lowest = v, (tangent, depth)
        if v < top:
            top, highest = v, (tangent, depth)

    centre, reach = (left + right) / 2, (right - left) / 2 * math.exp(wider)
    left, right = max(centre - reach, 0.0), min(centre + reach, camera.size[0])
    shown_top, shown_bottom = max(top, 0.0), min(bottom, camera.size[1])
    if right - left < 1 or shown_bottom - shown_top < 1:
        return False
    out[row, CENTRE], out[row, BOTTOM] = (left + right) / 2, shown_bottom
    out[row, WIDTH], out[row, HEIGHT] = right - left, shown_bottom - shown_top
    out[row, CUT_ACROSS], out[row, CUT_DOWN] = 2 * reach - out[row, WIDTH], bottom - top - out[row, HEIGHT]
    out[row, IN_VIEW] = out[row, WIDTH] / (2 * reach)

    u_slopes = _slopes(camera, whole(0), middle[0] / middle[2], middle[2])
    foot, head = _slopes(camera, whole(1), lowest[0], lowest[1]), _slopes(camera, whole(1), highest[0], highest[1])
    slopes = (
        (u_slopes[0], u_slopes[1], u_slopes[2] / 2, u_slopes[2]),
        (foot[0], foot[1], 0.0, foot[2]),
        (foot[0] - head[0], foot[1] - head[1], -head[2], foot[2] - head[2]),
    )
    for measurement in range(3):
        variance, own = 0.0, slopes[measurement]
        for i, first in enumerate((PX, PY, TALL, GROUND)):
            out[row, SLOPES + 4 * measurement + i], P = own[i], state.cov
            variance += own[i] * (
                P[first, PX] * own[0] + P[first, PY] * own[1] + P[first, TALL] * own[2] + P[first, GROUND] * own[3]
            )
        out[row, VARIANCES + measurement] = variance
    return True
