"""Sorting and medians for kernels. numba's own take seconds to compile, and break no ties."""

from __future__ import annotations

import numpy as np

from mottrack.compiled import kernel


@kernel
def sort_rows(values: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    """Shell-sort `order[start:stop]`, which are rows of 2D `values`, greatest first. Later columns break ties.

    So the result does not depend on the order in which the rows came.
    """
    gap = 1
    while gap < (stop - start) // 3:
        gap = 3 * gap + 1
    while gap:
        for index in range(start + gap, stop):
            moving, place = order[index], index
            while place - gap >= start:
                other, column = order[place - gap], 0
                while column < values.shape[1] - 1 and values[moving, column] == values[other, column]:
                    column += 1
                if not values[moving, column] > values[other, column]:
                    break
                order[place] = other
                place -= gap
            order[place] = moving
        gap //= 3


@kernel
def median(values: np.ndarray) -> float:
    """The median of a 1D array of numbers, which it reorders."""
    middle, low, high = len(values) // 2, 0, len(values) - 1
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right
    if len(values) % 2:
        return values[middle]
    below = values[0]
    for index in range(middle):
        below = max(below, values[index])
    return (below + values[middle]) / 2
