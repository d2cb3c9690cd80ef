"""MOTChallenge text: frame, id, left, top, width, height, then up to four columns whose meaning varies."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Role
from mottrack.formats.tables.table import CellTable
from mottrack.formats.tables.writer import format_rows
from mottrack.results import TrackLog

_SCORE_OR_FLAG, _CLASS, _STANDARD_WIDTH = 6, 7, 10
_VISDRONE_REGION, _VISDRONE_OTHER = 0, 11  # the first and the last category, neither of which is scored


def read_mot(table: CellTable, role: Role) -> BoxRows:
    if 0 < table.width < 6:
        raise table.error(0, f"the row has {table.width} values; expected frame, id, left, top, width, height[, score]")
    boxes = table.numbers[:, 2:6].copy() if len(table) else np.empty((0, 4))
    if not np.isfinite(boxes).all():
        for column, name in enumerate(("left", "top", "width", "height"), 2):
            table.floats(column, name)
    boxes[:, 2] += boxes[:, 0]
    boxes[:, 3] += boxes[:, 1]
    seventh = None
    if table.width > _SCORE_OR_FLAG:
        seventh = table.floats(_SCORE_OR_FLAG, "the flag" if role == "truth" else "score", finite=role != "tracks")
    return BoxRows(
        path=table.path,
        layout="mot",
        reading="MOTChallenge rows",
        error=table.errors(),
        frames=table.integers(0, "frame") - 1,
        ids=None if role == "detections" else table.integers(1, "id"),
        boxes=boxes,
        scores=None if role == "truth" else seventh,
        flags=seventh if role == "truth" else None,
        observed=seventh != 0 if role == "tracks" and seventh is not None and seventh.any() else None,
        classes=_classes(table, role),
    )


def is_visdrone(table: CellTable) -> bool:
    """Its truth ends in a flag, a category, and grades of truncation and occlusion from 0 to 2."""
    if table.width != _STANDARD_WIDTH or not len(table):
        return False
    ending = table.numbers[:, _SCORE_OR_FLAG:]
    fits = ((ending % 1 == 0) & (ending >= 0) & (ending <= (1, _VISDRONE_OTHER, 2, 2))).all()
    flags, categories = ending[:, 0], ending[:, 1]
    # Only categories tell it from MOTChallenge's rows that end in ones or zeros.
    has_regions = ((categories == _VISDRONE_REGION) & (flags == 0)).any() and categories.any()
    return bool(fits and (categories.max() > 1 or has_regions))


def read_visdrone(table: CellTable) -> BoxRows:
    """As in VisDrone's toolkit, an object that lies mostly in an ignored region is not scored."""
    classes = table.integers(_CLASS, "category")
    rows = read_mot(table, "truth").replace(layout="visdrone", reading="VisDrone rows", classes=classes)
    rows = rows.without_regions(np.isin(classes, (_VISDRONE_REGION, _VISDRONE_OTHER)), "ignored")
    if rows.ignored is None or rows.flags is None:
        return rows
    return rows.replace(flags=np.where(rows.ignored.cover(rows.frames, rows.boxes), 0.0, rows.flags))


def _classes(table: CellTable, role: Role) -> np.ndarray | None:
    """Column 8 is a class, unless columns 8 to 10 are the world position of MOT15."""
    if table.width <= _CLASS or (role == "truth" and table.width >= _STANDARD_WIDTH):
        return None
    if role == "truth":
        return table.integers(_CLASS, "class")
    classes = table.numbers[:, _CLASS]
    if not (classes >= 0).any() or (table.width >= _STANDARD_WIDTH and (table.numbers[:, _CLASS + 2] > -1).any()):
        return None
    classes = np.where(abs(classes) < 2**31, classes, -1)
    return None if (classes % 1).any() else classes.astype(np.int64)


def mot_columns(log: TrackLog) -> dict[str, np.ndarray]:
    """The six columns that every edition begins with."""
    columns = log.columns()
    return {name: columns[name] for name in ("frame", "id", "left", "top", "width", "height")}


def format_mot(log: TrackLog) -> Iterator[str]:
    """Ten columns with -1 in the last three, which both TrackEval and motmetrics read.

    The layout has no column for rows that no detection backs, so the score 0 marks them.
    """
    scores = np.where(log.observed, np.where(abs(log.scores) < 1e-3, 1e-3, log.scores), 0)
    decimals = {"left": 2, "top": 2, "width": 2, "height": 2}
    return format_rows(mot_columns(log) | {"score": scores}, decimals, ending=",-1,-1,-1\n")
