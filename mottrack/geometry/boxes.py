"""Overlap of image boxes, each given as x1, y1, x2, y2."""

from __future__ import annotations

import math

from mottrack.compiled import kernel

Box = tuple[float, float, float, float]
Bounds = tuple[float, float, float, float]  # of an image: left, top, right, bottom
NO_BOUNDS = (-math.inf, -math.inf, math.inf, math.inf)
EDGE_PX, _EDGE_SIZES = 1.0, 0.01  # a side this near to the image's edge is on it: detectors round, or clip at size - 1
_LEAST_VISIBLE = 0.05  # of a cut box's size, so that it keeps an area


@kernel
def is_on_edge(side: float, size: float, edge: float) -> bool:
    """A box that reaches beyond the edge is the detector's guess at the whole object, and so is not cut."""
    return abs(side - edge) <= EDGE_PX + _EDGE_SIZES * size


@kernel
def visible_span(low: float, high: float, cut: float, low_edge: float, high_edge: float) -> tuple[float, float]:
    """A box's two sides on one axis, with the cut one brought back to the image's edge. cut: -1 low, 1 high, or 0."""
    least = _LEAST_VISIBLE * (high - low)
    if cut < 0:
        return min(max(low, low_edge), high - least), high
    if cut > 0:
        return low, max(min(high, high_edge), low + least)
    return low, high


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
