"""`--classes` and `--min-score`, on rows of boxes or of positions."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.rows import Rows
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import class_numbers, given_class_names

AnyRows = TypeVar("AnyRows", bound=Rows)


def filtered(rows: AnyRows, settings: ReadSettings, complete: bool = True) -> AnyRows:
    if settings.class_names is not None and not rows.class_names:
        rows = rows.replace(class_names=given_class_names(settings.class_names, coco_ids=rows.layout == "coco"))
    rows = keep_classes(rows, settings.classes, complete)
    if settings.min_score is not None and rows.scores is not None:
        weak = rows.scores < settings.min_score
        rows = rows.take(~weak).said(f"without {weak.sum()} rows that score under {settings.min_score:g}")
    return rows


def keep_classes(rows: AnyRows, wanted: tuple[str, ...] | None, complete: bool = True) -> AnyRows:
    """complete: the rows are a whole file, so that it is an error if none of the wanted classes is among them."""
    if wanted is None or not len(rows):
        return rows
    if rows.classes is None:
        raise InputError(rows.path, None, "has no classes, so --classes cannot choose among them")
    kept = np.isin(rows.classes, class_numbers(wanted, rows.class_names, complete))
    return rows.take(kept).said(f"without {(~kept).sum()} rows of other classes")
