"""Boxes from a table or array without a header, whose layout must be told from its numbers."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.arrays import load_arrays
from mottrack.formats.boxes.mot import is_visdrone, read_mot, read_visdrone
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.boxes3d.kitti import AB3DMOT_CLASSES
from mottrack.formats.rows import Role
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import read_classes
from mottrack.formats.tables.table import CellTable, table_of_array

_MOT_COLUMNS = 10


def read_array_table(path: Path) -> CellTable:
    """A .npy file of rows, or of (frames, boxes, 4 to 6) padded with NaN."""
    (array,) = load_arrays(path, "save one 2D array with a frame column, made with numpy.concatenate").values()
    if array.dtype.kind in "iuf" and array.ndim == 3 and 4 <= array.shape[2] <= 6:
        frames, rows = np.nonzero(~np.isnan(array[:, :, 0]))
        header = ["frame", "x1", "y1", "x2", "y2", "score", "class"][: array.shape[2] + 1]
        return table_of_array(path, np.column_stack([frames + 1, array[frames, rows]]), header)
    if array.dtype.kind not in "iuf" or array.ndim != 2:
        raise InputError(path, None, f"holds {array.dtype} of shape {array.shape}; expected rows of numbers")
    return table_of_array(path, np.asarray(array))


def read_bare(table: CellTable, role: Role, settings: ReadSettings) -> BoxRows:
    values = table.numbers
    if len(table) and settings.format != "mot":
        if settings.format == "kitti" and table.width not in (15, 17, 18):
            raise table.error(0, f"the row has {table.width} values; KITTI rows have 17 or 18")
        if table.width in (17, 18) and np.isnan(values[:, 2]).all():
            return _read_kitti(table, role)
        if table.width == 15 and role == "detections" and np.isin(values[:, 1], list(AB3DMOT_CLASSES)).all():
            return _read_ab3dmot(table)
        _refuse_other_layouts(table)
    if role == "truth" and settings.format is None and is_visdrone(table):
        return read_visdrone(table)
    if role != "detections" or table.width <= _MOT_COLUMNS + 1:
        return read_mot(table, role)
    with np.errstate(over="ignore"):
        embeddings = values[:, _MOT_COLUMNS:].astype(np.float32)
    if not np.isfinite(embeddings).all():
        raise table.error(int(np.isfinite(embeddings).all(axis=1).argmin()), "the embedding must be all numbers")
    rows = read_mot(dataclasses.replace(table, numbers=values[:, :_MOT_COLUMNS]), role)
    return rows.replace(
        embeddings=embeddings, reading=f"{rows.reading} with embeddings of {embeddings.shape[1]} numbers"
    )


def _refuse_other_layouts(table: CellTable) -> None:
    """Other layouts of up to 8 columns have a coordinate where MOTChallenge has the id, or a score as a size."""
    if table.width > 8:
        return
    sample = np.nan_to_num(table.numbers[:1000], posinf=0, neginf=0)
    if table.width >= 6 and not (sample[:, :2] % 1).any():
        small = (abs(sample[:, 4:6]) <= 1).all(axis=0)
        if (sample[:, 1] == -1).all() or not (small.any() and abs(sample[:, 2:4]).max() > 2):
            return
    raise table.error(
        0,
        f"the {table.width} columns are not MOTChallenge's frame, id, left, top, width, height, score; "
        "name them with --columns, such as frame,x1,y1,x2,y2,score",
    )


def _image_boxes(table: CellTable, first: int) -> np.ndarray:
    return np.column_stack([table.floats(first + i, side) for i, side in enumerate(("left", "top", "right", "bottom"))])


def _read_kitti(table: CellTable, role: Role) -> BoxRows:
    classes, names = read_classes(table, 2)
    assert classes is not None
    regions = np.isin(classes, [number for number, name in names.items() if name.lower() == "dontcare"])
    rows = BoxRows(
        path=table.path,
        layout="kitti",
        reading="KITTI rows",
        error=table.errors(),
        frames=table.integers(0, "frame"),
        first_frame=0,
        ids=None if role == "detections" else table.integers(1, "id"),
        boxes=_image_boxes(table, 6),
        scores=table.floats(17, "score") if table.width == 18 else None,
        classes=classes,
        class_names={number: name for number, name in names.items() if name.lower() != "dontcare"},
    )
    return rows.without_regions(regions, "DontCare")


def _read_ab3dmot(table: CellTable) -> BoxRows:
    return BoxRows(
        path=table.path,
        layout="kitti",
        reading="the image boxes of AB3DMOT detections",
        error=table.errors(),
        frames=table.integers(0, "frame"),
        first_frame=0,
        boxes=_image_boxes(table, 2),
        scores=table.floats(6, "score"),
        classes=table.integers(1, "class"),
        class_names=AB3DMOT_CLASSES,
    )
