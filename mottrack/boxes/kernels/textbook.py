"""The filter and the costs of the `sort` preset. Its units are px and frames."""

from __future__ import annotations

from mottrack.boxes.kernels.model import HEIGHT, IOU, MAHALANOBIS, MAHALANOBIS_GATE, WIDTH, X, Y
from mottrack.compiled import kernel
from mottrack.core.axis_filter import VALUE, correct_axis, predict_axis, start_axis
from mottrack.core.records import Record
from mottrack.geometry.boxes import Box, padded_iou

FIRST_VARIANCE, PROCESS_VARIANCE, NOISE_VARIANCE = 50.0, 0.05, 5.0  # the diagonals of P, Q and R
_LEAST_SIZE_PX = 1.0


@kernel
def start_textbook(state: Record, box: Box) -> None:
    for axis in (X, Y):
        start_axis(state.axes, axis, box[axis], FIRST_VARIANCE, FIRST_VARIANCE)
        start_axis(state.axes, WIDTH + axis, max(box[WIDTH + axis], _LEAST_SIZE_PX), FIRST_VARIANCE, 0.0)


@kernel
def predict_textbook(state: Record, agility: float) -> None:
    """One frame on."""
    variance = PROCESS_VARIANCE * agility**2
    for axis in range(4):
        predict_axis(state.axes, axis, 1.0, 0.0, variance, variance if axis <= Y else 0.0)


@kernel
def correct_textbook(state: Record, box: Box, jitter: float) -> None:
    for axis in range(4):
        correct_axis(state.axes, axis, box[axis] - state.axes[axis, VALUE], NOISE_VARIANCE * jitter**2)
        state.seen[axis] = box[axis]
    for axis in (WIDTH, HEIGHT):
        state.axes[axis, VALUE] = max(state.axes[axis, VALUE], _LEAST_SIZE_PX)


@kernel
def textbook_gain(model: Record, expected: Box, box: Box, spread: Box) -> float:
    """spread: the innovation variances."""
    distance = (box[X] - expected[X]) ** 2 / spread[X] + (box[Y] - expected[Y]) ** 2 / spread[Y]
    if model.cost != IOU and distance > MAHALANOBIS_GATE:
        return 0.0
    if model.cost == MAHALANOBIS:
        return MAHALANOBIS_GATE + 1 - distance
    overlap = padded_iou(expected, box, 0.0, 0.0)
    return overlap if overlap >= model.iou_threshold else 0.0
