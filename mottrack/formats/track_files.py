"""Write image tracks in the layout that the file's name asks for."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.cvat import write_cvat
from mottrack.formats.mot import format_mot
from mottrack.formats.table_writer import format_rows, header_row
from mottrack.results import TrackLog

_LAYOUTS = {".txt": "mot", "": "mot", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".zip": "cvat"}
_DECIMALS = {"time_s": 6, "left": 2, "top": 2, "width": 2, "height": 2, "vx": 2, "vy": 2}


def track_layout(path: Path) -> str:
    if path.suffix.lower() not in _LAYOUTS:
        raise InputError(path, None, "the name of the tracks must end in .txt, .csv, .jsonl or .zip")
    return "jsonl" if path.name == "-" else _LAYOUTS[path.suffix.lower()]


def write_tracks(path: Path, log: TrackLog) -> None:
    layout = track_layout(path)
    if layout == "cvat":
        write_cvat(path, log)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(format_tracks(log, layout, with_header=True))


def format_tracks(log: TrackLog, layout: str, with_header: bool) -> Iterator[str]:
    if layout == "mot":
        yield from format_mot(log)
    elif layout == "csv":
        columns = log.columns()
        if with_header:
            yield header_row(columns)
        yield from format_rows(columns, _DECIMALS)
    else:
        yield from _format_json_lines(log)


def json_line(frame: int, time_s: float, tracks: str) -> str:
    return f'{{"frame": {frame + 1}, "time_s": {time_s:.6f}, "tracks": [{tracks}]}}\n'


def _format_json_lines(log: TrackLog) -> Iterator[str]:
    """A line for each frame that has tracks."""
    assert log.boxes is not None and log.velocities is not None
    fields = {
        "id": ("%d", log.ids),
        "box": ("[%.2f, %.2f, %.2f, %.2f]", log.boxes),
        "velocity": ("[%.2f, %.2f]", log.velocities),
        "score": ("%.3f", log.scores),
        "observed": ("%s", np.where(log.observed, "true", "false")),
    }
    classes, inverse = np.unique(log.classes, return_inverse=True)
    names = [json.dumps(log.class_names.get(number, number) if number >= 0 else None) for number in classes.tolist()]
    fields["class"] = "%s", np.array(names, dtype=object)[inverse]
    for name, column in log.extras.items():
        fields[name] = "%s", np.where(np.isfinite(column), column.round(3).astype(object), "null")
    pattern = "{" + ", ".join(f'"{name}": {value}' for name, (value, _) in fields.items()) + "}"
    starts = np.flatnonzero(np.diff(log.frames, prepend=-1)).tolist() + [len(log)]  # noqa: RUF005
    for first in range(0, len(starts) - 1, 500):
        edges = starts[first : first + 501]
        block = np.column_stack([column[edges[0] : edges[-1]].astype(object) for _, column in fields.values()])
        tracks = [pattern % tuple(row) for row in block.tolist()]
        for start, stop in zip(edges, edges[1:], strict=False):  # noqa: RUF007
            yield json_line(
                log.frames[start], log.times_s[start], ", ".join(tracks[start - edges[0] : stop - edges[0]])
            )
