"""One frame's 3D detections as the kernels hold them: in the world's frame, with scores as log-odds."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes3d.model import KIND_LENGTHS_M, KINDS
from mottrack.boxes3d.settings import Box3DSettings
from mottrack.compiled import Stage
from mottrack.core.records import as_record
from mottrack.geometry.boxes3d import HEIGHT, LENGTH, WIDTH, box_at, moved, turned
from mottrack.limits import MAX_COORDINATE

# Births go by `sort_rows`, so the score comes first and the caller's row after all that describes the box.
SCORE, BOX = 0, 1
LABEL, VX, VY, SOURCE, STRENGTH, MODEL, TAKEN, COLUMNS = range(8, 16)
_SURE = 1e-4  # a probability counts as no nearer to 0 or 1 than this


def new_memory(settings: Box3DSettings) -> np.ndarray:
    """What the sensor knows of its detector, and what it has skipped."""
    scores = {"are_logits": settings.scores == "logit", "may_be_logits": settings.scores == "auto"}
    floor = -math.inf if settings.min_score is None else settings.min_score
    view = math.radians(settings.field_of_view_deg or 360) / 2
    learned = dict.fromkeys(("posed", "longest", "least_evidence", "unusable", "too_weak"), 0)
    return as_record(scores | learned | {"min_score": floor, "half_view": view})


@Stage
def load_detections(
    given: np.ndarray, pose: np.ndarray, posed: bool, found: np.ndarray, labels: np.ndarray, memories: np.ndarray
) -> int:
    """Copy the usable rows of `given` into `found`, and return their number. labels: the classes with own models."""
    memory, count, width = memories[0], 0, given.shape[1]
    memory.posed, memory.longest = posed, 0.0
    for row in range(len(given)):
        box = box_at(given, row, 0)
        score, label = given[row, 7] if width > 7 else 1.0, given[row, 8] if width > 8 else -1.0
        magnitude = abs(score) + abs(label)
        for value in box:
            magnitude += abs(value)
        if not (magnitude < 9 * MAX_COORDINATE and min(box[LENGTH], box[WIDTH], box[HEIGHT]) > 1e-9):
            memory.unusable += 1
            continue
        if memory.may_be_logits and not 0 <= score <= 1:
            memory.are_logits = 1.0
        if score < memory.min_score:
            memory.too_weak += 1
            continue
        for axis, value in enumerate(moved(pose, box)):
            found[count, BOX + axis] = value
        vx, vy = (given[row, 9], given[row, 10]) if width > 9 else (0.0, 0.0)
        found[count, VX], found[count, VY], _ = (
            turned(pose, vx, vy, 0.0) if abs(vx) + abs(vy) < 1e3 else (0.0, 0.0, 0.0)
        )
        found[count, SCORE], found[count, LABEL], found[count, SOURCE] = score, math.floor(max(label, -1.0)), row
        found[count, MODEL] = int(box[LENGTH] > KIND_LENGTHS_M[0]) + int(box[LENGTH] > KIND_LENGTHS_M[1])
        for place in range(len(labels)):
            if labels[place] == found[count, LABEL]:
                found[count, MODEL] += KINDS * (place + 1)
        found[count, TAKEN], memory.longest = 0.0, max(memory.longest, math.hypot(box[LENGTH], box[WIDTH]))
        count += 1
    for row in range(count):
        chance = min(max(found[row, SCORE], _SURE), 1 - _SURE)
        found[row, STRENGTH] = found[row, SCORE] if memory.are_logits else math.log(chance / (1 - chance))
    return count
