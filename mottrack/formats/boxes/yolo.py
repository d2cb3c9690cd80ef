"""A folder of YOLO label files, one for each frame that has objects: boxes, polygons, rotated boxes or poses."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.frame_files import number_files
from mottrack.formats.boxes.rows import BoxRows, VideoFacts, centred
from mottrack.formats.folders import list_files
from mottrack.formats.rows import Role
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import listed_names
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.table import CellTable
from mottrack.formats.text import read_text

_BOX_FIELDS = 5
_POSE_FIELDS = (_BOX_FIELDS + 17 * 3, _BOX_FIELDS + 17 * 2)  # COCO's keypoints, with and without visibility
_SHAPES = {"yolo": "boxes", "yolo-seg": "polygons", "yolo-obb": "rotated boxes", "yolo-pose": "poses"}


def read_yolo(folder: Path, role: Role, settings: ReadSettings, video: VideoFacts) -> BoxRows:
    files = [file for file in list_files(folder, [".txt"]) if file.name.lower() != "classes.txt"]
    files, numbers, first_frame = number_files(folder, files, settings, video)
    lines = [
        (index, line, text)
        for index, file in enumerate(files)
        for line, text in enumerate(read_text(file).splitlines(), 1)
        if text.strip()
    ]

    def error(row: int, cause: str) -> InputError:
        return InputError(files[lines[row][0]], lines[row][1], cause)

    try:
        table = read_table(folder, "".join(text + "\n" for *_, text in lines).encode())
        if len(table) < len(lines):
            raise InputError(folder, 1, "is not a YOLO row: class cx cy w h [score] [id]")
        lengths = np.full(len(table), table.width) if table.lengths is None else table.lengths
        _refuse_gaps(table, lengths)
        classes = table.integers(0, "class")
    except InputError as fault:
        raise error((fault.line or 1) - 1, fault.cause) from None
    shape = settings.format if settings.format in _SHAPES else _tell_shape(table, lengths)
    boxes, scores, ids = _split_rows(table, lengths, shape or "yolo", settings.columns)
    if role != "detections" and ids is None and len(table):
        raise InputError(folder, None, f"has no ids, which {role} must have; they come from YOLO's track mode")
    names = folder / "classes.txt"
    return BoxRows(
        path=folder,
        layout="yolo",
        reading=f"YOLO {_SHAPES[shape or 'yolo']}" + ("" if scores is None else " with scores"),
        error=error,
        frames=numbers[[index for index, *_ in lines]] - first_frame,
        first_frame=first_frame,
        first_class=0,
        used_flags=frozenset(["columns", "clip", *["format"] * (settings.format in _SHAPES)]),
        ids=None if role == "detections" else ids if len(table) else classes,
        boxes=boxes,
        scores=scores,
        classes=classes,
        class_names=listed_names(read_text(names)) if names.is_file() else {},
    )


def _refuse_gaps(table: CellTable, lengths: np.ndarray) -> None:
    if (lengths < _BOX_FIELDS).any():
        row = int(lengths.argmin())
        raise table.error(row, f"the row has {lengths[row]} values; expected class cx cy w h [score] [id]")
    rows, columns = np.nonzero(~np.isfinite(table.numbers) & (np.arange(table.width) < lengths[:, None]))
    if len(rows):
        raise table.error(int(rows[0]), f"{table.cell(rows[0], columns[0])[:40]!r} is not a number")


def _tell_shape(table: CellTable, lengths: np.ndarray) -> str | None:
    if not len(table):
        return None
    shortest, longest, values = lengths.min(), lengths.max(), table.numbers
    if longest < 7 or (longest == 7 and (values[lengths == 7, 6] % 1 == 0).all()):  # else seven fields are a triangle
        return "yolo"
    if longest - shortest > 1 or shortest < 9:  # only polygons vary by more than the id
        return "yolo-seg"
    if longest <= 11 and abs(values[:, 1:3] + values[:, 5:7] - values[:, 3:5] - values[:, 7:9]).max() < 0.002:
        return "yolo-obb"
    if any(fields <= shortest and longest <= fields + 2 for fields in _POSE_FIELDS):
        return "yolo-pose"
    cause = (
        f"rows of {shortest} values may be polygons or poses; say which with --format yolo-seg or --format yolo-pose"
    )
    raise InputError(table.path, None, cause)


def _split_rows(
    table: CellTable, lengths: np.ndarray, shape: str, columns: tuple[str, ...] | None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Boxes, scores and ids. A row ends in `[score] [id]`, and lacks the id where no track was confirmed."""
    if not len(table):
        return np.empty((0, 4)), None, None
    values, rows = table.numbers, np.arange(len(table))
    last = values[rows, lengths - 1]
    if columns is not None:
        ending = [name.lower() for name in columns if name.lower() in ("score", "id")]
        if not ending and columns != ("none",):
            raise SettingsError("for YOLO labels, --columns says what ends a row: score, id, score,id or none")
        has_score, has_id = "score" in ending, "id" in ending
        fields = lengths.max() - has_score - has_id
    elif shape == "yolo-seg":  # a polygon has an odd number of fields with its class
        is_id = (last % 1 == 0) & (last > (0 if (last % 1 == 0).all() and last.min() > 0 else 1))
        has_id = bool(is_id.any())
        has_score = bool((lengths[is_id] % 2).any() if has_id else (lengths % 2 == 0).all())
    else:
        known = {"yolo": [_BOX_FIELDS], "yolo-obb": [9], "yolo-pose": _POSE_FIELDS}[shape]
        fields = next((count for count in known if count <= lengths.min() and lengths.max() <= count + 2), 0)
        if not fields:
            cause = "say what ends a row with --columns score, id, score,id or none"
            raise InputError(table.path, None, f"has rows of {lengths.max()} values; {cause}")
        extra = last[lengths == lengths.max()]
        has_id = lengths.max() == fields + 2 or (lengths.max() > fields and (extra % 1 == 0).all() and extra.min() > 0)
        has_score = lengths.max() - has_id > fields
    with_id = has_id & ((lengths - has_score) % 2 == 0 if shape == "yolo-seg" else lengths > fields + has_score)
    ends = lengths - with_id - has_score
    uneven = ends % 2 == 0 if shape == "yolo-seg" else ends != max(fields, _BOX_FIELDS)
    if uneven.any():
        raise InputError(table.path, None, f"has rows of {lengths[uneven][0]} values that do not fit the others")
    if shape in ("yolo", "yolo-pose"):
        boxes = centred(*values[:, 1:_BOX_FIELDS].T)
    else:
        points = np.where(np.arange(table.width) < ends[:, None], values, np.nan)
        xs, ys = points[:, 1::2], points[:, 2::2]
        boxes = np.column_stack([np.nanmin(xs, 1), np.nanmin(ys, 1), np.nanmax(xs, 1), np.nanmax(ys, 1)])
    ids = np.where(with_id, last, -1).clip(-1, 2**62).astype(np.int64) if has_id else None
    return boxes, values[rows, ends] if has_score else None, ids
