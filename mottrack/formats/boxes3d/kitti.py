"""KITTI labels, results and detections, and AB3DMOT's detections.

The files use the camera's axes (x right, y down, z forward) and the centre of a box's bottom face. Inside the package
the same frame has x forward, y left and z up, and a box stands at its centre.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.formats.folders import list_files
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.table import CellTable
from mottrack.formats.tables.writer import format_rows
from mottrack.formats.text import read_bytes, read_text
from mottrack.limits import MAX_FRAME
from mottrack.results import TrackLog

DONT_CARE = "DontCare"
AB3DMOT_CLASSES = {1: "Pedestrian", 2: "Car", 3: "Cyclist"}
_IMAGE_BOX, _BOX = ("left", "top", "right", "bottom"), ("height", "width", "length", "x", "y", "z", "ry")
_OBJECT_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*[A-Za-z][\w.]*( +\S+){14,15}\s*$")


def find_sequences(path: Path) -> dict[str, list[Path]]:
    """The files of each sequence: NAME.txt, CLASS/NAME.txt for each class, or a folder with a file a frame."""
    if not path.is_dir() or _holds_frames(path):
        if not path.exists():
            raise InputError(path, None, "no such file or directory")
        return {path.absolute().stem: [path]}
    if (path / "label_02").is_dir():
        path = path / "label_02"
    found: dict[str, list[Path]] = {}
    inner = [] if _text_files(path) else sorted(p for p in path.iterdir() if p.is_dir() and p.name[0] != ".")
    for folder in [path, *inner]:
        for source in [folder] if _holds_frames(folder) else _text_files(folder):
            found.setdefault(source.stem, []).append(source)
    return found


def _text_files(folder: Path) -> list[Path]:
    return [file for file in list_files(folder, [".txt"]) if not file.stem.lower().startswith(("readme", "summary"))]


def _holds_frames(folder: Path) -> bool:
    """Whether the folder is in the layout of the object benchmark, whose rows start with the class."""
    first = next((file for file in _text_files(folder) if file.stat().st_size > 4), None)
    if first is None:
        return False
    with first.open("rb") as stream:
        return first.stem.isdecimal() and bool(_OBJECT_ROW.match(stream.readline(2000)))


def read_kitti(paths: list[Path]) -> Rows3D:
    """The rows of one sequence, DontCare regions included."""
    return Rows3D.concatenate(
        [_read_frames(path) if path.is_dir() else _read(path, read_bytes(path)) for path in paths]
    )


def _read_frames(folder: Path) -> Rows3D:
    places, lines = [], []
    for file in _text_files(folder):
        if not file.stem.isdecimal():
            raise InputError(file, None, "is not named by its frame number, as 000012.txt is")
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if line.strip():
                places.append((file, number))
                lines.append(f"{int(file.stem)} -1 {line.strip()}\n")

    try:
        rows = _read(folder, "".join(lines).encode())
    except InputError as error:
        raise (InputError(*places[error.line - 1], error.cause) if error.line else error) from None
    return dataclasses.replace(rows, error=lambda row, cause: InputError(*places[row], cause))


def _read(path: Path, data: bytes) -> Rows3D:
    table = read_table(path, data)
    if len(table) and table.width not in (15, 17, 18):
        longest = 0 if table.lengths is None else int(table.lengths.argmax())
        raise table.error(longest, f"the row has {table.width} values; KITTI's have 17 or 18, and AB3DMOT's have 15")
    frames = table.integers(0, "frame")
    if len(outside := np.flatnonzero((frames < 0) | (frames >= MAX_FRAME))):
        raise table.error(
            int(outside[0]), f"frame is {frames[outside[0]]}; it must be from 0 to the limit of {MAX_FRAME:,}"
        )
    if table.width == 15:
        numbers, inverse = np.unique(table.integers(1, "class"), return_inverse=True)
        names = np.array([AB3DMOT_CLASSES.get(number, str(number)) for number in numbers.tolist()], str)[inverse]
        columns = {"scores": table.floats(6, "score"), "image_boxes": _columns(table, 2, _IMAGE_BOX)}
        return Rows3D.of(table.error, frames, names=names, boxes=_upright(_columns(table, 7, _BOX)), **columns)
    return Rows3D.of(
        table.error,
        frames,
        ids=table.integers(1, "id"),
        names=np.array(table.texts(2), str),
        hard=(table.floats(3, "truncation") > 0) | (table.floats(4, "occlusion") > 2),
        image_boxes=_columns(table, 6, _IMAGE_BOX),
        boxes=_upright(_columns(table, 10, _BOX)),
        scores=table.floats(17, "score") if table.width == 18 else np.ones(len(table)),
    )


def _columns(table: CellTable, first: int, names: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([table.floats(first + index, name) for index, name in enumerate(names)])


def _upright(values: np.ndarray) -> np.ndarray:
    height, width, length, right, down, ahead, ry = values.T
    return np.column_stack([ahead, -right, height / 2 - down, -ry - np.pi / 2, length, width, height])


def format_kitti(log: TrackLog, scores: bool = True) -> Iterator[str]:
    """Results with 18 columns, or labels without the score. The log needs image boxes."""
    assert log.boxes is not None
    ahead, left, up, yaw, length, width, height = log.boxes3d.T
    ry, level = _within_half_turn(-yaw - np.pi / 2), np.zeros(len(log), int)
    columns = {"frame": log.frames, "id": log.ids, "type": log.labels(), "truncation": level, "occlusion": level}
    columns["alpha"] = _within_half_turn(ry - np.arctan2(-left, ahead))
    columns.update(zip(_IMAGE_BOX, log.boxes.T, strict=True))
    columns.update(zip(_BOX, (height, width, length, -left, height / 2 - up, ahead, ry), strict=True))
    decimals = dict.fromkeys(("alpha", *_BOX), 4) | dict.fromkeys(_IMAGE_BOX, 2) | {"score": 6}
    return format_rows(columns | ({"score": log.scores} if scores else {}), decimals, separator=" ")


def _within_half_turn(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi
