"""A file's boxes as the array that a tracker takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from mottrack.formats.box_rows import BoxRows


class KnowsClasses(Protocol):
    class_names: dict[int, str]

    def name_classes(self, names: Mapping[int, str]) -> None: ...


def as_array(rows: BoxRows, tracker: KnowsClasses) -> np.ndarray:
    """(n, 6) for `update`. Named classes get the numbers that the tracker already has for them."""
    classes = np.full(len(rows), -1) if rows.classes is None else rows.classes
    numbers = {name.lower(): number for number, name in tracker.class_names.items()}
    renumbered = classes.astype(float)
    for number, name in rows.class_names.items():
        if name.lower() not in numbers:
            taken = tracker.class_names
            numbers[name.lower()] = max(*taken, *rows.class_names) + 1 if number in taken else number
            tracker.name_classes({numbers[name.lower()]: name})
        if numbers[name.lower()] != number:
            renumbered[classes == number] = numbers[name.lower()]
    scores = rows.scores
    if scores is None or ((scores == 0) | (scores == -1)).all():  # what files have in place of a score
        scores = np.ones(len(rows))
    found = np.empty((len(rows), 6))
    found[:, :4], found[:, 4], found[:, 5] = rows.boxes, scores, renumbered
    return found
