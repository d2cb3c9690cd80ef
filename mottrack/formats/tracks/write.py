"""Write any sensor's tracks in the layout that the file's name asks for."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.cvat import write_cvat
from mottrack.formats.boxes.cvat_xml import write_cvat_xml
from mottrack.formats.boxes.mot import format_mot
from mottrack.formats.boxes3d.kitti import format_kitti
from mottrack.formats.tables.writer import format_rows, header_row
from mottrack.results import TrackLog

Kind = Literal["boxes", "positions", "boxes3d"]
_LAYOUTS: dict[Kind, dict[str, str]] = {
    "boxes": {
        ".txt": "mot",
        ".csv": "csv",
        ".jsonl": "jsonl",
        ".zip": "cvat",
        ".xml": "cvat-xml",
        ".ndjson": "jsonl",
        "": "mot",
    },
    "positions": {".csv": "csv", ".txt": "csv", "": "csv"},
    "boxes3d": {".txt": "kitti", ".csv": "csv", "": "kitti"},
}
_SUFFIXES = {"boxes": ".txt, .csv, .jsonl, .xml or .zip", "positions": ".csv", "boxes3d": ".txt or .csv"}
_STATES = ("x", "y", "vx", "vy")
_DECIMALS: dict[Kind, dict[str, int]] = {
    "boxes": {"time_s": 6, "left": 2, "top": 2, "width": 2, "height": 2, "vx": 2, "vy": 2},
    "positions": {f"cov_{a}_{b}": 6 for a in _STATES for b in _STATES},
    "boxes3d": {"score": 6, "yaw": 4},
}
_FRAMES_AT_ONCE = 500
WHOLE_FILE_LAYOUTS = ("cvat", "cvat-xml")


def kind_of(log: TrackLog) -> Kind:
    if log.positions is None:
        return "boxes"
    return "boxes3d" if log.has_boxes3d else "positions"


def track_layout(path: Path, kind: Kind) -> str:
    if path.suffix.lower() not in _LAYOUTS[kind]:
        raise InputError(path, None, f"the name of the tracks must end in {_SUFFIXES[kind]}")
    return "jsonl" if path.name == "-" and kind == "boxes" else _LAYOUTS[kind][path.suffix.lower()]


def write_log(path: Path, log: TrackLog, frame_count: int | None = None) -> None:
    layout = track_layout(path, kind_of(log))
    if layout == "cvat":
        write_cvat(path, log)
        return
    if layout == "cvat-xml":
        write_cvat_xml(path, log, frame_count)
        return
    if layout == "kitti" and log.boxes is None:
        raise InputError(path.name, None, "KITTI results need image boxes, which these tracks lack; write a .csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(format_tracks(log, layout, with_header=True))


def format_tracks(log: TrackLog, layout: str, with_header: bool) -> Iterator[str]:
    if layout == "csv":
        columns = log.columns()
        if with_header:
            yield header_row(columns)
        yield from format_rows(columns, _DECIMALS[kind_of(log)])
    else:
        yield from {"mot": format_mot, "kitti": format_kitti, "jsonl": _format_json_lines}[layout](log)


def json_line(frame: int, time_s: float, tracks: str) -> str:
    return f'{{"frame": {frame + 1}, "time_s": {time_s:.6f}, "tracks": [{tracks}]}}\n'


def _numbers_or_null(column: np.ndarray, decimals: int) -> np.ndarray:
    return np.where(np.isfinite(column), column.round(decimals).astype(object), "null")


def _format_json_lines(log: TrackLog) -> Iterator[str]:
    """A line for each frame that has tracks."""
    assert log.boxes is not None
    fields = {"id": ("%d", log.ids), "box": ("[%.2f, %.2f, %.2f, %.2f]", log.boxes)}
    if log.velocities is not None and np.isfinite(log.velocities).all():
        fields["velocity"] = "[%.2f, %.2f]", log.velocities[:, :2]
    is_scored = np.isfinite(log.scores).all()
    fields["score"] = ("%.3f", log.scores) if is_scored else ("%s", _numbers_or_null(log.scores, 3))
    fields["observed"] = "%s", np.where(log.observed, "true", "false")
    classes, inverse = np.unique(log.classes, return_inverse=True)
    names = [json.dumps(log.class_names.get(number, number) if number >= 0 else None) for number in classes.tolist()]
    fields["class"] = "%s", np.array(names, dtype=object)[inverse]
    for name, column in log.extras.items():
        is_text = column.dtype.kind in "OU"
        values = np.array([json.dumps(text) for text in column], object) if is_text else _numbers_or_null(column, 3)
        fields[name] = "%s", values
    pattern = "{" + ", ".join(f'"{name}": {value}' for name, (value, _) in fields.items()) + "}"
    starts = [*np.flatnonzero(np.diff(log.frames, prepend=-1)).tolist(), len(log)]
    for first in range(0, len(starts) - 1, _FRAMES_AT_ONCE):
        edges = starts[first : first + _FRAMES_AT_ONCE + 1]
        block = np.column_stack([column[edges[0] : edges[-1]].astype(object) for _, column in fields.values()])
        tracks = [pattern % tuple(row) for row in block.tolist()]
        for start, stop in pairwise(edges):
            yield json_line(
                log.frames[start], log.times_s[start], ", ".join(tracks[start - edges[0] : stop - edges[0]])
            )
