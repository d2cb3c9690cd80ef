"""The textbook pieces on their own: one track's filter, IoU and association. They run on the tracker's kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mottrack.boxes.kernels.model import STATE, estimate
from mottrack.boxes.kernels.textbook import (
    NOISE_VARIANCE,
    PROCESS_VARIANCE,
    correct_textbook,
    predict_textbook,
    start_textbook,
)
from mottrack.compiled import Stage, kernel
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import COVARIANCE, RATE, RATE_VARIANCE, VALUE, VARIANCE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import Pairs, add_pair
from mottrack.errors import MottrackError
from mottrack.geometry.boxes import Box, box_iou, centred_box
from mottrack.limits import MAX_COORDINATE


class KalmanBoxTracker:
    """One track of the `sort` preset. Boxes are x1, y1, x2, y2; the state `x` is cx, cy, w, h, vx, vy, per frame.

    hits: detections so far, the first included. age: predictions since the last one. last_bbox: that detection.
    `x`, `P`, `F`, `H`, `Q` and `R` are read-only.
    """

    def __init__(self, bbox: Any, track_id: int) -> None:
        self.id, self.hits, self.age = track_id, 1, 0
        self.last_bbox = _one_box(bbox)
        self._states = np.zeros(1, STATE)
        _absorb(self._states, self.last_bbox, True)

    def predict(self) -> np.ndarray:
        """Move on one frame, and return the predicted box."""
        _predict.unchecked(self._states)
        self.age += 1
        return self.bbox

    def update(self, bbox: Any) -> np.ndarray:
        """Absorb a detection, and return the corrected box."""
        self.last_bbox = _one_box(bbox)
        _absorb(self._states, self.last_bbox, False)
        self.hits, self.age = self.hits + 1, 0
        return self.bbox

    @property
    def bbox(self) -> np.ndarray:
        return np.array(_corners(self._states))

    @property
    def x(self) -> np.ndarray:
        axes = self._states["axes"][0]
        return _read_only(np.concatenate([axes[:, VALUE], axes[:2, RATE]]))

    @property
    def P(self) -> np.ndarray:
        axes = self._states["axes"][0]
        P = np.diag(np.concatenate([axes[:, VARIANCE], axes[:2, RATE_VARIANCE]]))
        P[[0, 1], [4, 5]] = P[[4, 5], [0, 1]] = axes[:2, COVARIANCE]
        return _read_only(P)

    @property
    def F(self) -> np.ndarray:
        return _read_only(np.eye(6) + np.eye(6, k=4))

    @property
    def H(self) -> np.ndarray:
        return _read_only(np.eye(4, 6))

    @property
    def Q(self) -> np.ndarray:
        return _read_only(PROCESS_VARIANCE * np.eye(6))

    @property
    def R(self) -> np.ndarray:
        return _read_only(NOISE_VARIANCE * np.eye(4))


def iou(first: Any, second: Any) -> Any:
    """Intersection over union of x1, y1, x2, y2 boxes: a float for two boxes, and (n, m) for (n, 4) and (m, 4)."""
    overlaps = _iou_matrix(_boxes(first), _boxes(second))
    single = [np.ndim(boxes) == 1 and len(boxes) > 0 for boxes in (first, second)]
    return overlaps.item() if all(single) else overlaps.ravel() if any(single) else overlaps


def associate(
    tracks: Sequence[Any] | np.ndarray, detections: Any, iou_threshold: float = 0.3
) -> tuple[list[tuple[int, int]], list[int], list[int]]:
    """Match for the greatest total IoU, among pairs that reach the threshold.

    tracks: boxes, or `KalmanBoxTracker`s at their current estimate.
    Returns the matches as (track, detection) indices, the unmatched detections and the unmatched tracks.
    """
    known = _boxes([track.bbox if isinstance(track, KalmanBoxTracker) else track for track in tracks])
    found, pairs = _boxes(detections), Pairs()
    pairs.count = _overlapping(known, found, float(iou_threshold), pairs.rows)
    if pairs.count > len(pairs.rows):
        pairs.grow()
        _overlapping(known, found, float(iou_threshold), pairs.rows)
    GlobalNearest().weigh(pairs, len(known), len(found))
    matches = pairs.rows[: pairs.count][pairs.rows["weight"][: pairs.count] > 0]
    rows, columns = matches["track"].tolist(), matches["detection"].tolist()
    unmatched = [sorted(set(range(len(boxes))) - set(used)) for boxes, used in ((found, columns), (known, rows))]
    return list(zip(rows, columns, strict=True)), unmatched[0], unmatched[1]


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False  # it is a copy, so a write would silently do nothing
    return array


def _boxes(boxes: Any) -> np.ndarray:
    array = np.asarray(boxes, dtype=np.float64)
    if array.size and (array.ndim not in (1, 2) or not 4 <= array.shape[-1] <= 6):
        raise MottrackError(f"boxes have the shape {array.shape}; expected (4,) or (n, 4): x1, y1, x2, y2")
    return np.array(np.atleast_2d(array)[:, :4], order="C") if array.size else np.empty((0, 4))


def _one_box(bbox: Any) -> np.ndarray:
    boxes = _boxes(bbox)
    if len(boxes) != 1 or not np.isfinite(boxes).all():
        raise MottrackError(f"bbox is {bbox!r}; expected four finite numbers, x1, y1, x2, y2")
    return boxes[0]


@Stage
def _predict(states: np.ndarray) -> None:
    predict_textbook(states[0], 1.0)


@kernel
def _absorb(states: np.ndarray, corners: np.ndarray, is_first: bool) -> None:
    x1, y1, x2, y2 = corners
    box = (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1
    if is_first:
        start_textbook(states[0], box)
    else:
        correct_textbook(states[0], box, 1.0)


@kernel
def _corners(states: np.ndarray) -> Box:
    return centred_box(*estimate(states[0]))


@kernel
def _row_iou(first: np.ndarray, row: int, second: np.ndarray, column: int) -> float:
    return box_iou(
        (first[row, 0], first[row, 1], first[row, 2], first[row, 3]),
        (second[column, 0], second[column, 1], second[column, 2], second[column, 3]),
    )


@kernel
def _iou_matrix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    overlaps = np.empty((len(first), len(second)))
    for row in range(len(first)):
        for column in range(len(second)):
            overlaps[row, column] = _row_iou(first, row, second, column)
    return overlaps


@kernel
def _overlapping(first: np.ndarray, second: np.ndarray, threshold: float, pairs: np.ndarray) -> int:
    corners, near = np.zeros((len(second), 2)), np.empty(len(second), np.int64)
    widest = tallest = 0.0
    for column in range(len(second)):
        x1, y1, x2, y2 = second[column]
        if abs(x1) + abs(y1) + abs(x2) + abs(y2) < MAX_COORDINATE:  # or it is garbage, and matches nothing
            corners[column, 0], corners[column, 1], widest, tallest = (
                x1,
                y1,
                max(widest, x2 - x1),
                max(tallest, y2 - y1),
            )
    grid, count = build_grid(corners, len(second), 0), 0
    for row in range(len(first)):
        x1, y1, x2, y2 = first[row]
        reach_x, reach_y = (x2 - x1 + widest) / 2, (y2 - y1 + tallest) / 2
        for column in near[: nearby(grid, x2 - reach_x, y2 - reach_y, reach_x, reach_y, near)]:
            overlap = _row_iou(first, row, second, column)
            if overlap > 0 and overlap >= threshold:
                count = add_pair(pairs, count, row, column, overlap)
    return count
