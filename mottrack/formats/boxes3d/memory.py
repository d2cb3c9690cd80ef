"""One frame's 3D detections, as a caller holds them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mottrack.errors import MottrackError
from mottrack.formats.tables.classes import read_classes, renumber_classes
from mottrack.formats.tables.memory import as_rows, is_plain, named_table
from mottrack.formats.tables.table import CellTable

_EXPECTED = "expected (n, 7), (n, 8), (n, 9) or (n, 11): x, y, z, yaw, l, w, h[, score[, class[, vx, vy]]]"
_WIDTHS = (7, 8, 9, 11)
_BOX = (("x", "cx"), ("y", "cy"), ("z", "cz"), ("yaw", "heading"), ("l", "length"), ("w", "width"), ("h", "height"))


def as_detections3d(detections: Any, class_names: Mapping[int, str]) -> np.ndarray:
    """As the kernels take them. class_names: the tracker's, for a table that names its classes."""
    if is_plain(detections, _WIDTHS):
        return detections
    if (table := named_table(detections, "detections")) is None:
        return as_rows(detections, "detections", _WIDTHS, _EXPECTED)
    if absent := [names[0] for names in _BOX if table.find(*names) is None]:
        raise MottrackError(f"detections have no column {absent[0]}; {_EXPECTED}")
    box = [_column(table, np.nan, *names) for names in _BOX]
    scores = _column(table, 1.0, "score", "confidence")
    velocity = _column(table, 0.0, "vx"), _column(table, 0.0, "vy")
    return np.column_stack([*box, scores, _classes(table, class_names), *velocity])


def _column(table: CellTable, default: float, *names: str) -> np.ndarray:
    column = table.find(*names)
    return np.full(len(table), default) if column is None else table.floats(column, names[0], finite=False)


def _classes(table: CellTable, known: Mapping[int, str]) -> np.ndarray:
    classes, names = read_classes(table, table.find("class_id", "class", "label", "type", "name"))
    if classes is None:
        return np.full(len(table), -1)
    classes, merged = renumber_classes(classes, names, known)
    if unknown := [name for number, name in merged.items() if number not in known]:
        raise MottrackError(f"the class {unknown[0]} is not among the tracker's class_names")
    return classes
