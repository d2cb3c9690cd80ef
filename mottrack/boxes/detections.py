"""One frame's detections as the kernels hold them."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.scene import guess_usual_score, strength_of
from mottrack.compiled import Stage, kernel
from mottrack.geometry import Box
from mottrack.limits import MAX_COORDINATE

# Columns. Births go by `sort_rows`, so the score comes first and the caller's row after all that describes the box.
SCORE, CX, CY, W, H, LABEL, SOURCE, GROUP, STRENGTH, TAKEN, COLUMNS = range(11)


@kernel
def detected(found: np.ndarray, row: int) -> Box:
    """cx, cy, w, h."""
    return found[row, CX], found[row, CY], found[row, W], found[row, H]


@Stage
def load_detections(
    given: np.ndarray, found: np.ndarray, groups: np.ndarray, models: np.ndarray, memories: np.ndarray
) -> int:
    """Copy the usable rows of `given`, (n, 4 to 6), into `found`, and return their number.

    groups: (k, 2) a class and its group; a first class of -1 puts every class in one group.
    """
    model, memory, count = models[0], memories[0], 0
    for row in range(len(given)):
        x1, y1, x2, y2 = given[row, 0], given[row, 1], given[row, 2], given[row, 3]
        score = given[row, 4] if given.shape[1] > 4 else 1.0
        label = given[row, 5] if given.shape[1] > 5 else -1.0
        width, height = x2 - x1, y2 - y1
        finite = abs(x1) + abs(y1) + abs(x2) + abs(y2) + abs(score) + abs(label) < 4 * MAX_COORDINATE
        if not (finite and width > 1e-9 and height > 1e-9):
            memory.unusable += 1
        elif not (
            model.min_area <= width * height <= model.max_area
            and model.min_aspect <= width / height <= model.max_aspect
        ):
            memory.filtered += 1
        else:
            memory.lowest, memory.highest = min(memory.lowest, score), max(memory.highest, score)
            found[count, CX], found[count, CY] = (x1 + x2) / 2, (y1 + y2) / 2
            found[count, W], found[count, H] = width, height
            found[count, SCORE], found[count, LABEL], found[count, SOURCE] = score, max(label, -1.0), row
            count += 1

    are_probabilities = memory.lowest >= 0 and memory.highest <= 1
    floor = max(model.min_score, model.probability_floor if are_probabilities else -math.inf)
    kept, best = 0, -math.inf
    memory.followed = memory.widest = memory.tallest = 0.0
    for row in range(count):
        if found[row, SCORE] < floor:
            memory.too_weak += 1
            continue
        for column in range(SOURCE + 1):
            found[kept, column] = found[row, column]
        x, _, width, height = detected(found, kept)
        memory.left, memory.right = min(memory.left, x - width / 2), max(memory.right, x + width / 2)
        memory.widest, memory.tallest = max(memory.widest, width), max(memory.tallest, height)
        found[kept, GROUP], found[kept, TAKEN] = found[kept, LABEL], 0.0
        for member in range(len(groups)):
            if groups[member, 0] == found[kept, LABEL] or groups[member, 0] < 0:
                found[kept, GROUP] = groups[member, 1]
        kept, best = kept + 1, max(best, found[kept, SCORE])

    if kept:
        guess_usual_score(memory, best)
    for row in range(kept):
        found[row, STRENGTH] = strength_of(model, memory, found[row, SCORE])
    return kept
