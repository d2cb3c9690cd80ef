"""A uniform grid over detections, so that gating takes time in line with the crowd, not with its square."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.ordering import sort_rows

# left, top, cells per unit of length, columns, rows; each cell's start in the order; the rows, cell by cell; their x, y
Grid = tuple[float, float, float, int, int, np.ndarray, np.ndarray, np.ndarray]


@kernel
def build_grid(values: np.ndarray, count: int, x_column: int, ordered: bool = True) -> Grid:
    """Index the first `count` rows of 2D `values` by their finite x and y, in `x_column` and the one after it.

    ordered: make the order in which rows are found independent of the order in which they came.
    """
    left = top = math.inf
    right = bottom = -math.inf
    for row in range(count):
        x, y = values[row, x_column], values[row, x_column + 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    if count == 0:
        left = top = right = bottom = 0.0
    width, height, cells = right - left, bottom - top, count // 3 + 1
    scale = 1 / max(math.sqrt(width * height / cells), max(width, height) / cells, 1e-12)
    columns, rows = int(width * scale) + 1, int(height * scale) + 1

    indices = np.empty(count + columns * rows + 2, np.int64)  # one allocation, which a small frame feels
    order, starts = indices[:count], indices[count:]
    for cell in range(len(starts)):
        starts[cell] = 0
    for placing in (False, True):  # a counting sort: count each cell's rows, then place them
        for row in range(count):
            cell = int((values[row, x_column + 1] - top) * scale) * columns + int(
                (values[row, x_column] - left) * scale
            )
            if placing:
                order[starts[cell + 1]] = row
            starts[cell + (1 if placing else 2)] += 1
        for cell in range(columns * rows):
            if not placing:
                starts[cell + 2] += starts[cell + 1]
            elif ordered and starts[cell + 1] - starts[cell] > 1:
                sort_rows(values, order, starts[cell], starts[cell + 1])
    points = np.empty((count, 2))
    for place in range(count):
        points[place, 0], points[place, 1] = values[order[place], x_column], values[order[place], x_column + 1]
    return left, top, scale, columns, rows, starts, order, points


@kernel
def nearby(grid: Grid, x: float, y: float, reach_x: float, reach_y: float, found: np.ndarray) -> int:
    """Put in `found` every row within reach of x, y on both axes, and return how many. `found` has room for all."""
    left, top, scale, columns, rows, starts, order, points = grid
    low_x, high_x = (x - reach_x - left) * scale, (x + reach_x - left) * scale
    low_y, high_y = (y - reach_y - top) * scale, (y + reach_y - top) * scale
    if not (low_x < columns and high_x >= 0 and low_y < rows and high_y >= 0):
        return 0
    first, last, count = int(max(low_x, 0.0)), int(min(high_x, columns - 1.0)), 0
    for row in range(int(max(low_y, 0.0)), int(min(high_y, rows - 1.0)) + 1):
        for place in range(starts[row * columns + first], starts[row * columns + last + 1]):
            found[count] = order[place]
            count += (abs(points[place, 0] - x) <= reach_x) & (abs(points[place, 1] - y) <= reach_y)  # no branch
    return count
