"""Upright 3D boxes: exact overlap, change of frame, and projection into a camera.

A box is x, y, z, yaw, l, w, h: its centre in metres with z up, the angle from x to its length, and its size.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.geometry.boxes import shared_length

X, Y, Z, YAW, LENGTH, WIDTH, HEIGHT = range(7)
Box3D = tuple[float, float, float, float, float, float, float]

# Corners 0 to 3 go round the bottom from the front left, and 4 to 7 lie above them.
_CORNERS = np.array([(a, b, c) for c in (-0.5, 0.5) for a, b in ((0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5))])
EDGES = np.array([(i + a, (i + step) % 4 + b) for a, step, b in ((0, 1, 0), (4, 1, 4), (0, 0, 4)) for i in range(4)])
_NEAREST_DEPTH_M = 0.1


@kernel
def box_at(values: np.ndarray, row: int, first: int) -> Box3D:
    """The box in the seven columns from `first`."""
    return (
        values[row, first], values[row, first + 1], values[row, first + 2], values[row, first + 3],
        values[row, first + 4], values[row, first + 5], values[row, first + 6],
    )  # fmt: skip


@kernel
def wrapped(angle: float, period: float) -> float:
    """The angle that differs by whole periods and lies nearest to 0."""
    return angle - period * np.floor(angle / period + 0.5)


@kernel
def _corner(first: Box3D, second: Box3D, index: int) -> tuple[float, float]:
    """A corner of the second footprint, anticlockwise, in the axes of the first."""
    cos, sin, dx, dy = math.cos(first[YAW]), math.sin(first[YAW]), second[X] - first[X], second[Y] - first[Y]
    turn = second[YAW] - first[YAW]
    along = second[LENGTH] * (0.5 if index == 0 or index == 3 else -0.5)
    across = second[WIDTH] * (0.5 if index < 2 else -0.5)
    return (
        cos * dx + sin * dy + along * math.cos(turn) - across * math.sin(turn),
        cos * dy - sin * dx + along * math.sin(turn) + across * math.cos(turn),
    )


@kernel
def _mean_clamped(start: float, end: float, bound: float) -> float:
    """The mean of a straight line from `start` to `end` that is held within ±bound."""
    low, high = min(start, end), max(start, end)
    below, above = min(high, -bound) - min(low, -bound), max(high, bound) - max(low, bound)
    low, high = min(max(low, -bound), bound), min(max(high, -bound), bound)
    span = below + above + (high - low)
    return (bound * (above - below) + (high - low) * (high + low) / 2) / span if span > 0 else low


@kernel
def _shared_volume(first: Box3D, second: Box3D) -> float:
    """Integrates the second footprint's outline, clamped to the first. No step asks which side of an edge a point
    is on, so coincident edges need no special case."""
    rise, half = second[Z] - first[Z], first[LENGTH] / 2
    height = shared_length(-first[HEIGHT] / 2, first[HEIGHT] / 2, rise - second[HEIGHT] / 2, rise + second[HEIGHT] / 2)
    if height <= 0:
        return 0.0
    area = 0.0
    x0, y0 = _corner(first, second, 3)
    for index in range(4):
        x1, y1 = _corner(first, second, index)
        start, end = min(max(x0, -half), half), min(max(x1, -half), half)
        if start != end:
            at_start, at_end = y0 + (start - x0) / (x1 - x0) * (y1 - y0), y0 + (end - x0) / (x1 - x0) * (y1 - y0)
            area += (start - end) * _mean_clamped(at_start, at_end, first[WIDTH] / 2)
        x0, y0 = x1, y1
    return area * height if area > 1e-14 * first[LENGTH] * first[WIDTH] else 0.0


@kernel
def _volumes(first: Box3D, second: Box3D) -> float:
    return first[LENGTH] * first[WIDTH] * first[HEIGHT] + second[LENGTH] * second[WIDTH] * second[HEIGHT]


@kernel
def iou_3d(first: Box3D, second: Box3D) -> float:
    """Shared volume over joint volume, 0 to 1."""
    shared = _shared_volume(first, second)
    return min(shared / (_volumes(first, second) - shared), 1.0) if shared > 0 else 0.0


@kernel
def _hull_area(first: Box3D, second: Box3D) -> float:
    """Of both footprints, by Andrew's monotone chain: the lower half, then the upper."""
    points, chain, area = np.empty((8, 2)), np.empty(8, np.int64), 0.0
    for count in range(8):
        (x, y), place = _corner(first, first if count < 4 else second, count % 4), count
        while place and (points[place - 1, 0] > x or (points[place - 1, 0] == x and points[place - 1, 1] > y)):
            points[place, 0], points[place, 1] = points[place - 1, 0], points[place - 1, 1]
            place -= 1
        points[place, 0], points[place, 1] = x, y
    for upper in range(2):
        size = 0
        for step in range(8):
            new = 7 - step if upper else step
            while size > 1:
                a, b = chain[size - 2], chain[size - 1]
                dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
                if dx * (points[new, 1] - points[a, 1]) > dy * (points[new, 0] - points[a, 0]):
                    break
                size -= 1
            chain[size] = new
            size += 1
        for place in range(1, size):
            a, b = chain[place - 1], chain[place]
            area += (points[a, 0] * points[b, 1] - points[b, 0] * points[a, 1]) / 2
    return area


@kernel
def giou_3d(first: Box3D, second: Box3D) -> float:
    """IoU, less the empty share of the upright prism round both boxes: -1 to 1."""
    shared = _shared_volume(first, second)
    union = _volumes(first, second) - shared
    height = max(first[HEIGHT], second[HEIGHT], abs(second[Z] - first[Z]) + (first[HEIGHT] + second[HEIGHT]) / 2)
    return shared / union - 1 + union / (_hull_area(first, second) * height)


@kernel
def pair_ious(first: np.ndarray, second: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The IoU of first[rows[k]] and second[others[k]], for (n, 7) boxes."""
    ious = np.empty(len(rows))
    for pair in range(len(rows)):
        ious[pair] = iou_3d(box_at(first, rows[pair], 0), box_at(second, others[pair], 0))
    return ious


@kernel
def turned(pose: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A direction, by the rotation of a (4, 4) pose."""
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@kernel
def moved(pose: np.ndarray, box: Box3D) -> Box3D:
    """The box in the frame that the (4, 4) pose leads to. It stays upright."""
    x, y, z = turned(pose, box[X], box[Y], box[Z])
    ahead, left, _ = turned(pose, math.cos(box[YAW]), math.sin(box[YAW]), 0.0)
    return x + pose[0, 3], y + pose[1, 3], z + pose[2, 3], math.atan2(left, ahead), box[LENGTH], box[WIDTH], box[HEIGHT]


@kernel
def move_boxes(poses: np.ndarray, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(n, 7) boxes, each moved by the pose of its frame."""
    result = np.empty((len(boxes), 7))
    for row in range(len(boxes)):
        for column, value in enumerate(moved(poses[frames[row]], box_at(boxes, row, 0))):
            result[row, column] = value
    return result


def corners_of(boxes: np.ndarray) -> np.ndarray:
    """(n, 8, 3) from (n, 7)."""
    along, across, up = np.moveaxis(boxes[:, None, LENGTH:] * _CORNERS, 2, 0)
    cos, sin = np.cos(boxes[:, YAW, None]), np.sin(boxes[:, YAW, None])
    return boxes[:, None, :3] + np.stack([along * cos - across * sin, along * sin + across * cos, up], axis=2)


def project_lines(ends: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """(..., 2, 3) ends of lines to (..., 2, 2) pixels by a (3, 4) matrix, cut off at the camera; NaN behind it."""
    points = ends @ projection[:, :3].T + projection[:, 3]
    depth, other = points[..., 2:], points[..., ::-1, :]
    with np.errstate(divide="ignore", invalid="ignore"):
        cut = points + (_NEAREST_DEPTH_M - depth) / (other[..., 2:] - depth) * (other - points)
    points = np.where(depth >= _NEAREST_DEPTH_M, points, np.where(other[..., 2:] > _NEAREST_DEPTH_M, cut, np.nan))
    return points[..., :2] / points[..., 2:]


def image_boxes(boxes: np.ndarray, projection: np.ndarray, image_size: tuple[int, int]) -> np.ndarray:
    """(n, 4) x1, y1, x2, y2 round each box, within the image. A box that is out of view gets no area."""
    pixels = project_lines(corners_of(boxes)[:, EDGES], projection).reshape(-1, 2 * len(EDGES), 2)
    extent = np.hstack([np.fmin.reduce(pixels, axis=1), np.fmax.reduce(pixels, axis=1)])
    return np.clip(np.nan_to_num(extent), 0, np.subtract(image_size * 2, 1))
