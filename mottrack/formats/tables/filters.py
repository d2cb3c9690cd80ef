"""`--classes` and `--min-score`, on rows of boxes or of positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.rows import Rows
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import class_numbers, given_class_names
from mottrack.settings import refuse_given

AnyRows = TypeVar("AnyRows", bound=Rows)
_USES = {
    "format": "does not fit these boxes; it is for a table without a header, or for a folder of YOLO labels",
    "columns": "does not apply to this layout",
    "point_size": "is for points without a size, and there are none",
    "clip": "chooses among several videos, and the input names none",
    "class_names": "names class numbers, but the input has none, or has other names for them",
    "min_score": "has no scores to go by",
}


def filtered(rows: AnyRows, settings: ReadSettings, complete: bool = True) -> AnyRows:
    if settings.class_names is not None and rows.classes is not None:
        rows = _named(rows, rows.classes, settings, complete)
    rows = keep_classes(rows, settings.classes, complete)
    if settings.min_score is not None and rows.scores is not None:
        weak = rows.scores < settings.min_score
        rows = rows.take(~weak).using("min_score")
        rows = rows.said(f"without {weak.sum()} rows that score under {settings.min_score:g}")
    return rows


def _named(rows: AnyRows, classes: np.ndarray, settings: ReadSettings, complete: bool) -> AnyRows:
    given = settings.class_names or ()
    is_coco = given == ("coco",) and rows.layout == "coco" and settings.first_class is None and 0 not in classes
    names = given_class_names(given, coco_ids=is_coco)
    if rows.class_names:
        agree = set(map(str.lower, rows.class_names.values())) <= set(map(str.lower, names.values()))
        return rows.using("class_names") if agree else rows
    first = settings.first_class
    if first is None and complete and min(names, default=1) == 0 and not isinstance(given, dict):
        first = _first_class(rows, classes[classes >= 0], len(names))
    if first:
        names = {number - min(names) + 1: name for number, name in names.items()}
        rows = rows.said("classes from 1")
    return rows.replace(class_names=names).using("class_names", "first_class")


def _first_class(rows: Rows, classes: np.ndarray, name_count: int) -> int:
    """A clip without a class 0 proves nothing, as it may just lack such objects."""
    if not len(classes) or classes.min() == 0:
        return 0
    if rows.first_class is not None:
        return rows.first_class
    needs_one_more = classes.max() == name_count
    if rows.layout == "coco" and needs_one_more:
        return 1
    if rows.layout == "coco" or needs_one_more:
        cause = "does not show whether its classes count from 0 or from 1; give --first-class 0 or --first-class 1"
        raise InputError(rows.path, None, cause)
    return 0


def refuse_unused(settings: ReadSettings, files: Sequence[Rows]) -> None:
    """Refuse a flag that none of these files had a use for."""
    if any(map(len, files)):
        for name, cause in _USES.items():
            if not any(name in rows.used_flags for rows in files):
                refuse_given(settings, [name], cause)


def keep_classes(rows: AnyRows, wanted: tuple[str, ...] | None, complete: bool = True) -> AnyRows:
    """complete: the rows are a whole file, so that it is an error if none of the wanted classes is among them."""
    if wanted is None or not len(rows):
        return rows
    if rows.classes is None:
        raise InputError(rows.path, None, "has no classes, so --classes cannot choose among them")
    kept = np.isin(rows.classes, class_numbers(wanted, rows.class_names, complete))
    return rows.take(kept).said(f"without {(~kept).sum()} rows of other classes")
