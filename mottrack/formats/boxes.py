"""Read image boxes from any supported layout."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.formats.box_rows import BoxRows, Role
from mottrack.formats.mot import read_mot
from mottrack.formats.named_columns import read_named
from mottrack.formats.settings import ReadSettings
from mottrack.formats.table import read_table
from mottrack.limits import MAX_COORDINATE, MAX_FRAME


def read_boxes(path: Path, role: Role, settings: ReadSettings | None = None) -> BoxRows:
    """Every row of the file, with finite boxes. Truth and tracks have ids. An empty file has no rows."""
    settings = settings or ReadSettings()
    table = read_table(path)
    rows = read_mot(table, role) if table.header is None else read_named(table, role)
    if settings.first_frame is not None:
        rows = rows.replace(
            frames=rows.frames + rows.first_frame - settings.first_frame, first_frame=settings.first_frame
        )
    _check_limits(rows)
    return rows


def _check_limits(rows: BoxRows) -> None:
    if len(rows) and abs(rows.frames).max() >= MAX_FRAME:
        row = int(abs(rows.frames).argmax())
        raise rows.error(row, f"frame {rows.frames[row] + rows.first_frame} is past the limit of {MAX_FRAME:,} frames")
    if len(rows) and not -MAX_COORDINATE < rows.boxes.min() <= rows.boxes.max() < MAX_COORDINATE:
        row = int(np.flatnonzero(~(abs(rows.boxes) < MAX_COORDINATE).all(axis=1))[0])
        raise rows.error(row, f"the box must be finite, and within the limit of {MAX_COORDINATE:g} px")
