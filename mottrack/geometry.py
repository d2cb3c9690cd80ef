"""Overlap of image boxes, each given as x1, y1, x2, y2."""

from __future__ import annotations

from mottrack.compiled import kernel

Box = tuple[float, float, float, float]


@kernel
def shared_length(low: float, high: float, other_low: float, other_high: float) -> float:
    return max(min(high, other_high) - max(low, other_low), 0.0)


@kernel
def box_iou(first: Box, second: Box) -> float:
    """Intersection over union; 0 when either box has no area."""
    shared = shared_length(first[0], first[2], second[0], second[2]) * shared_length(
        first[1], first[3], second[1], second[3]
    )
    if shared <= 0.0:
        return 0.0
    areas = (first[2] - first[0]) * (first[3] - first[1]) + (second[2] - second[0]) * (second[3] - second[1])
    return shared / (areas - shared)


@kernel
def centred_box(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@kernel
def padded_iou(first: Box, second: Box, pad_x: float, pad_y: float) -> float:
    """IoU of two boxes of cx, cy, w, h, each widened by pad_x and heightened by pad_y."""
    return box_iou(
        centred_box(first[0], first[1], first[2] + pad_x, first[3] + pad_y),
        centred_box(second[0], second[1], second[2] + pad_x, second[3] + pad_y),
    )
