"""One frame's detections as the kernels hold them."""

from __future__ import annotations

import numpy as np

from mottrack.boxes.kernels.scene import scene_of
from mottrack.boxes.kernels.scores import are_probabilities, guess_usual_score, strength_of
from mottrack.compiled import InPlaceStage, kernel
from mottrack.geometry.boxes import Box
from mottrack.limits import MAX_COORDINATE

# Columns. Births go by `sort_rows`, so the score comes first and the caller's row after all that describes the box.
SCORE, CX, CY, W, H, LABEL, SOURCE, GROUP, SCENE, STRENGTH, TAKEN = range(11)
# Filled by gating. OVERLAP: with a stronger box. KIND, ODDS: see scores.py. CUT_X, CUT_Y: see cuts.py.
# PROBATION: the hits that a track born from this box must wait for. SHARED: its IoU with a track that got no box.
OVERLAP, KIND, ODDS, CUT_X, CUT_Y, PROBATION, SHARED, COLUMNS = range(11, 19)
BY_TENTATIVE, BY_CONFIRMED = 1.0, 2.0  # TAKEN


@kernel
def detected(found: np.ndarray, row: int) -> Box:
    """cx, cy, w, h."""
    return found[row, CX], found[row, CY], found[row, W], found[row, H]


@kernel
def group_of(groups: np.ndarray, label: float) -> float:
    """groups: (k, 2) a class and its group; a first class of -1 puts every class in one group."""
    group = label
    for member in range(len(groups)):
        if groups[member, 0] == label or groups[member, 0] < 0:
            group = groups[member, 1]
    return group


@InPlaceStage
def load_detections(
    given: np.ndarray,
    found: np.ndarray,
    groups: np.ndarray,
    models: np.ndarray,
    memories: np.ndarray,
    scenes: np.ndarray,
) -> int:
    """Copy the usable rows of `given`, (n, 4 to 6), into `found`, and return their number."""
    model, memory, count = models[0], memories[0], 0
    memory.frames += 1
    memory.prepared = memory.widest = memory.tallest = 0.0
    for row in range(len(given)):
        x1, y1, x2, y2 = given[row, 0], given[row, 1], given[row, 2], given[row, 3]
        score = given[row, 4] if given.shape[1] > 4 else 1.0
        label = given[row, 5] if given.shape[1] > 5 else -1.0
        width, height = x2 - x1, y2 - y1
        finite = abs(x1) + abs(y1) + abs(x2) + abs(y2) + abs(score) + abs(label) < 4 * MAX_COORDINATE
        if not (finite and width > 1e-9 and height > 1e-9):
            memory.unusable += 1
            continue
        fits_area = model.min_area <= width * height <= model.max_area
        if not (fits_area and model.min_aspect <= width / height <= model.max_aspect):
            memory.filtered += 1
            continue

        label = max(label, -1.0)
        scene = scenes[scene_of(label)]
        scene.label = label
        scene.boxes += 1
        scene.best_score = max(scene.best_score, score)
        memory.lowest = min(memory.lowest, score)
        memory.highest = max(memory.highest, score)
        if score < model.min_score or (0 <= score < model.probability_floor and are_probabilities(scene)):
            memory.too_weak += 1
            scene.too_weak += 1
            continue

        guess_usual_score(scene, score, memory.frames)
        memory.widest, memory.tallest = max(memory.widest, width), max(memory.tallest, height)
        found[count, CX], found[count, CY] = (x1 + x2) / 2, (y1 + y2) / 2
        found[count, W], found[count, H] = width, height
        found[count, SCORE] = score
        found[count, LABEL] = label
        found[count, SOURCE] = row
        found[count, GROUP] = group_of(groups, label)
        found[count, SCENE] = scene_of(label)
        found[count, TAKEN] = 0.0
        count += 1
    for row in range(count):
        found[row, STRENGTH] = strength_of(scenes[int(found[row, SCENE])], found[row, SCORE])
    memory.count = count
    return count
