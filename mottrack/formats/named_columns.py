"""Boxes from a table whose header names the columns."""

from __future__ import annotations

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.box_rows import BoxRows, Role, corners
from mottrack.formats.table import Table

_FRAME = ("frame", "frame_index", "frame_id", "frame_number", "frame_idx", "frame_no", "frame_num")
_ID = ("track_id", "tracker_id", "object_id", "id")
_SIZE = ("width", "w", "bb_width"), ("height", "h", "bb_height")


def read_named(table: Table, role: Role) -> BoxRows:
    def required(*names: str) -> int:
        column = table.find(*names)
        if column is None:
            raise InputError(table.path, None, f"has no column named {names[0]}")
        return column

    def optional(*names: str) -> np.ndarray | None:
        column = table.find(*names)
        return None if column is None else table.floats(column, names[0])

    sides = (("left", "bb_left"), ("top", "bb_top"), *_SIZE)
    classes, class_names = read_classes(table, table.find("class"))
    observed = optional("observed")
    return BoxRows(
        path=table.path,
        layout="table",
        reading="named columns",
        error=table.error,
        frames=table.integers(required(*_FRAME), "frame") - 1,
        ids=None if role == "detections" else table.integers(required(*_ID), "id"),
        boxes=corners(*(table.floats(required(*names), names[0]) for names in sides)),
        scores=optional("score", "conf", "confidence"),
        classes=classes,
        class_names=class_names,
        observed=None if observed is None else observed != 0,
        times_s=optional("time_s"),
        columns=table.width,
    )


def read_classes(table: Table, column: int | None) -> tuple[np.ndarray | None, dict[int, str]]:
    """Class numbers, and their names if the column holds text."""
    if column is None:
        return None, {}
    if np.isfinite(table.numbers[:, column]).all():
        return table.integers(column, "class"), {}
    texts = table.texts(column)
    names = sorted(set(texts) - {""})
    numbers = {name: number for number, name in enumerate(names)}
    return (np.array([numbers.get(text, -1) for text in texts]) if names else None), dict(enumerate(names))
