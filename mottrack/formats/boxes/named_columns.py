"""Boxes from a table whose columns have names: from its header, from JSON keys or from `--columns`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.frame_numbers import first_frame_by_times, frames_of_names, frames_of_times
from mottrack.formats.boxes.rows import BoxRows, VideoFacts, centred, corners
from mottrack.formats.rows import Role
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import read_classes
from mottrack.formats.tables.table import CellTable, column_key

# What a column can hold, and the names that it goes by, in order of preference.
_ALIASES = {
    "frame": "frame frame_index frame_id frame_number frame_idx frame_no frame_num frame_nr frames image_id image "
    "file_name image_name file",
    "time": "time_s time_sec seconds time timestamp timestamp_s t",
    "time_ms": "time_ms timestamp_ms",
    "id": "track_id tracker_id object_id obj_id target_id id track identity particle",
    "x1": "x1 x_min left bb_left bbox_left bbox_x1 xtl",
    "y1": "y1 y_min top bb_top bbox_top bbox_y1 ytl",
    "x2": "x2 x_max right bbox_right bbox_x2 xbr",
    "y2": "y2 y_max bottom bbox_bottom bbox_y2 ybr",
    "cx": "cx xc x_center x_centre center_x centre_x centroid_x",
    "cy": "cy yc y_center y_centre center_y centre_y centroid_y",
    "x": "x bbox_x pos_x",
    "y": "y bbox_y pos_y",
    "w": "w bb_width bbox_width bbox_w box_width width",
    "h": "h bb_height bbox_height bbox_h box_height height",
    "score": "score confidence conf probability prob confidence_score det_score likelihood",
    "class": "class_id class cls category_id label_id label category type",
    "name": "class_name name category_name label_name label category",
    "observed": "observed",
    "clip": "video_id video clip sequence",
}
_HOLDS = {column_key(alias): holds for holds, names in reversed(_ALIASES.items()) for alias in names.split()}
_SWITCH = {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}
# What our own track files hold beyond a place, a velocity, a score and a class.
_EXTRAS = ("sensors", "length_m", "width_m", "heading_rad", "ground_x", "ground_y", "speed_mps")
_SKIPPED = ("", "skip", "ignore")
_CORNER = re.compile(r"""([xy])[1-4]['"]*\s*:\s*(-?\d+\.?\d*(?:e[-+]?\d+)?)""")


def with_box_columns(table: CellTable) -> CellTable:
    """Ultralytics writes a whole box in one cell, as {'x1': 10.5, 'y1': ...}. A rotated one has four corners."""
    column = table.find("box")
    if column is None or not len(table) or not _CORNER.search(table.cell(0, column)):
        return table
    boxes = np.empty((len(table), 4))
    for row, text in enumerate(table.texts(column)):
        found = _CORNER.findall(text)
        xs, ys = ([float(value) for axis, value in found if axis == wanted] for wanted in "xy")
        if len(xs) < 2 or len(ys) < 2:
            raise table.error(row, f"box is {text[:40]!r}; it must hold x1, y1, x2 and y2")
        boxes[row] = min(xs), min(ys), max(xs), max(ys)
    header = [*(table.header or []), "x1", "y1", "x2", "y2"]
    return dataclasses.replace(table, header=header, numbers=np.column_stack([table.numbers, boxes]))


def frame_key(fields: Mapping[str, Any]) -> str | None:
    """The field that holds a frame's number."""
    keys = {column_key(key): key for key, value in fields.items() if isinstance(value, int | float)}
    return next((keys[alias] for alias in map(column_key, _ALIASES["frame"].split()) if alias in keys), None)


def name_columns(table: CellTable, columns: tuple[str, ...] | None) -> CellTable:
    """The table with the header that `--columns` asks for."""
    if columns is None:
        return table
    by_name = [item.split("=", 1) for item in columns if "=" in item]
    if not by_name:
        if len(columns) > table.width and len(table):
            raise InputError(table.path, None, f"has {table.width} columns, but --columns names {len(columns)}")
        chosen = {index: _holds(name) for index, name in enumerate(columns) if column_key(name) not in _SKIPPED}
        return dataclasses.replace(table, header=[chosen.get(index, "") for index in range(table.width)])
    if len(by_name) < len(columns):
        raise SettingsError("--columns must list all columns in order, or give each as holds=name")
    header = list(table.header or [""] * table.width)
    chosen = {}
    for holds, name in by_name:
        column = table.find(name)
        if column is None and name.isdecimal() and 1 <= int(name) <= table.width:
            column = int(name) - 1
        if column is None:
            raise InputError(table.path, None, f"has no column {name!r}; it has {', '.join(header) or 'no header'}")
        chosen[column] = _holds(holds)
    displaced = [
        _HOLDS.get(column_key(name)) in [_HOLDS[column_key(holds)] for holds in chosen.values()] for name in header
    ]
    return dataclasses.replace(table, header=[chosen.get(i, "" if displaced[i] else n) for i, n in enumerate(header)])


def _holds(name: str) -> str:
    if column_key(name) not in _HOLDS:
        raise SettingsError(f"--columns has {name!r}; choose from {', '.join(_ALIASES)}, or skip")
    return "time_s" if column_key(name) == "times" else _HOLDS[column_key(name)]


def read_named(table: CellTable, role: Role, settings: ReadSettings, video: VideoFacts, reading: str = "") -> BoxRows:
    at = {holds: column for holds, names in _ALIASES.items() if (column := table.find(*names.split())) is not None}
    if role != "detections" and "id" not in at and len(table):
        raise InputError(table.path, None, f"has no id column, which {role} must have; name it with --columns id=NAME")
    boxes, geometry = _read_geometry(table, at, settings)
    frames, first_frame, times_s = _read_frames(table, at, settings, video)
    classes, class_names = read_classes(table, at.get("class"), at.get("name"))
    scored = "score" in at and (np.isfinite(table.numbers[:, at["score"]]).any() or any(table.texts(at["score"])))
    return BoxRows(
        path=table.path,
        layout="table",
        reading=reading or f"named columns ({geometry})",
        error=table.errors(),
        frames=frames,
        first_frame=first_frame,
        times_s=times_s,
        ids=None if role == "detections" else _read_ids(table, at.get("id", 0)),
        boxes=boxes,
        scores=table.floats(at["score"], "score", finite=role == "detections") if scored else None,
        classes=classes,
        class_names=class_names,
        observed=read_switch(table, at["observed"]) if "observed" in at else None,
        velocities=read_velocities(table) if role == "tracks" and "x" not in at else None,
        extras=read_extras(table) if role == "tracks" else {},
        clips=np.array(table.texts(at["clip"])) if "clip" in at else None,
        used_flags=frozenset(["columns", "point_size"] if geometry == "points" else ["columns"]),
    )


def _read_geometry(table: CellTable, at: dict[str, int], settings: ReadSettings) -> tuple[np.ndarray, str]:
    def values(*names: str) -> list[np.ndarray]:
        return [table.floats(at[name], (table.header or [])[at[name]]) for name in names]

    def has(*names: str) -> bool:
        return all(name in at for name in names)

    if has("x1", "y1", "x2", "y2"):
        return np.column_stack(values("x1", "y1", "x2", "y2")), "corners"
    if has("x1", "y1", "w", "h"):
        return corners(*values("x1", "y1", "w", "h")), "left, top, width, height"
    if has("cx", "cy", "w", "h"):
        return centred(*values("cx", "cy", "w", "h")), "centre, width, height"
    if not len(table):
        return np.empty((0, 4)), "no rows"
    header = table.header or []
    point = next((pair for pair in (("cx", "cy"), ("x", "y")) if has(*pair)), None)
    if point is None:
        raise InputError(
            table.path, None, f"has no box among its columns {', '.join(header[:20])}; name them with --columns"
        )
    x, y = (header[at[name]] for name in point)
    if has("w", "h"):
        advice = f"--columns left={x},top={y} or --columns cx={x},cy={y}"
        raise InputError(table.path, None, f"{x}, {y} may be the corner or the centre; say which with {advice}")
    if settings.point_size is None:
        raise InputError(table.path, None, "has points without a size; give the objects' size in px with --point-size")
    side = np.full(len(table), settings.point_size)
    return centred(*values(*point), side, side), "points"


def _read_frames(
    table: CellTable, at: dict[str, int], settings: ReadSettings, video: VideoFacts
) -> tuple[np.ndarray, int, np.ndarray | None]:
    """Frames from 0, the file's number for frame 0, and times where they are sure to be seconds."""
    times_s = table.floats(at["time_ms"], "time") / 1000 if "time_ms" in at else None
    if times_s is None and "time" in at and ("frame" not in at or table.names[at["time"]].endswith(("times", "sec"))):
        times_s = table.floats(at["time"], "time")
    if "frame" not in at:
        if times_s is not None:
            name = (table.header or [])[at["time_ms" if "time_ms" in at else "time"]]
            return frames_of_times(table, name, times_s, video), 1, times_s
        if not len(table):
            return np.empty(0, np.int64), 1, None
        raise InputError(table.path, None, "has no frame or time column; add one, or name it with --columns frame=NAME")
    values, name = table.numbers[:, at["frame"]], (table.header or [])[at["frame"]]
    if len(table) and np.isnan(values).all():
        numbers, first_frame = frames_of_names(table, table.texts(at["frame"]), settings, video)
        return numbers - first_frame, first_frame, times_s
    if np.isfinite(values).all() and (fractional := np.flatnonzero(values % 1)).size:
        cause = f"{name} is {values[fractional[0]]:g}, not a whole number; for seconds, give --columns time={name}"
        raise table.error(int(fractional[0]), cause)
    numbers = table.integers(at["frame"], name)
    if column_key(name) == "imageid":
        numbers, first_frame = frames_of_names(table, list(map(str, numbers.tolist())), settings, video)
    else:
        first_frame = 0 if (numbers == 0).any() or column_key(name) in ("frameindex", "frameidx") else 1
        clock = at.get("time_ms", at.get("time"))
        if clock is not None and (numbers > 0).all():
            by_times = first_frame_by_times(numbers, table.numbers[:, clock])
            first_frame = first_frame if by_times is None else by_times
        if first_frame == 0 and numbers.min(initial=1) > 0 and numbers.max(initial=0) == video.frame_count:
            first_frame = 1
    return numbers - first_frame, first_frame, times_s


def _read_ids(table: CellTable, column: int) -> np.ndarray:
    """-1 for a row that belongs to no track. Ids that are names are numbered in alphabetical order, from 1."""
    if not len(table) or np.isfinite(table.numbers[:, column]).all():
        return table.integers(column, "id")
    texts = table.texts(column)
    if all(np.isfinite(value) or not text for value, text in zip(table.numbers[:, column], texts, strict=True)):
        return np.nan_to_num(table.numbers[:, column], nan=-1).astype(np.int64)
    numbers = {name: number for number, name in enumerate(sorted(set(texts) - {""}), 1)}
    return np.array([numbers.get(text, -1) for text in texts])


def read_switch(table: CellTable, column: int) -> np.ndarray:
    if np.isfinite(table.numbers[:, column]).all():
        return table.numbers[:, column] != 0
    states = [_SWITCH.get(text.lower()) for text in table.texts(column)]
    if None in states:
        row = states.index(None)
        raise table.error(row, f"observed is {table.cell(row, column)[:40]!r}; it must be 1 or 0, or true or false")
    return np.array(states, bool)


def read_velocities(table: CellTable) -> np.ndarray | None:
    columns = {name: column for name in ("vx", "vy", "vz") if (column := table.find(name, f"{name}_mps")) is not None}
    if not {"vx", "vy"} <= columns.keys():
        return None
    return np.column_stack([table.floats(column, name, finite=False) for name, column in columns.items()])


def read_extras(table: CellTable, *more: str) -> dict[str, np.ndarray]:
    columns = {name: column for name in (*more, *_EXTRAS) if (column := table.find(name)) is not None}
    return {
        name: np.array(table.texts(column), object) if name == "sensors" else table.numbers[:, column].copy()
        for name, column in columns.items()
    }
