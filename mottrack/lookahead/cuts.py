"""Boxes that the image's edge cuts are made whole for look-ahead, so that their speed and size hold, and cut again."""

from __future__ import annotations

import numpy as np

from mottrack.compiled import kernel
from mottrack.geometry.boxes import Bounds, is_on_edge, visible_span


@kernel
def make_whole(ids: np.ndarray, values: np.ndarray, sizes: np.ndarray, edges: Bounds) -> np.ndarray:
    """Give each cut box the size of its track's last whole one, or else of the first, in place. Rows are by track.

    Returns the cuts, (n, 2): -1 on the low side of an axis, 1 on the high side.
    """
    count = len(ids)
    cuts = np.zeros((count, 2), np.int8)
    for axis in range(2):
        whole = 0.0
        for backwards in (False, True):
            for step in range(count):
                row = count - 1 - step if backwards else step
                if step == 0 or ids[row] != ids[row + 1 if backwards else row - 1]:
                    whole = 0.0
                size = sizes[row, axis]
                if not backwards:
                    cuts[row, axis] -= is_on_edge(values[row, axis] - size / 2, size, edges[axis])
                    cuts[row, axis] += is_on_edge(values[row, axis] + size / 2, size, edges[2 + axis])
                whole = max(whole, size) if cuts[row, axis] else size
                values[row, axis] += cuts[row, axis] * (whole - size) / 2
                values[row, 2 + axis] = sizes[row, axis] = whole
    return cuts


@kernel
def cut_again(boxes: np.ndarray, cuts: np.ndarray, edges: Bounds) -> None:
    """boxes: x1, y1, x2, y2, changed in place. cuts: for each, those of the sighting that it is at or after."""
    for row in range(len(boxes)):
        for axis in range(2):
            boxes[row, axis], boxes[row, 2 + axis] = visible_span(
                boxes[row, axis], boxes[row, 2 + axis], cuts[row, axis], edges[axis], edges[2 + axis]
            )
