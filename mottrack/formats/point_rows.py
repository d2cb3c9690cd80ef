"""Tracks or truth as positions: a table with frame, id, x and y, or the ground truth of a radar recording."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.arrays import load_arrays
from mottrack.formats.classes import read_classes
from mottrack.formats.delimited import read_table
from mottrack.formats.named_columns import name_columns, read_switch
from mottrack.formats.radar_arrays import per_scan
from mottrack.formats.settings import ReadSettings
from mottrack.formats.table import Table

_FRAME = ("frame", "frame_index", "frame_id", "frame_number", "scan")
_ID = ("track_id", "tracker_id", "object_id", "target_id", "id", "particle")
_RECORDINGS = (".npz", ".mat")
_SIZES = ("w", "width", "bb_width", "x2", "xmax", "right")


@dataclass(frozen=True, kw_only=True, eq=False)
class PointRows:
    """positions: (n, 2 or 3). velocities: the same, NaN where unknown. The rest is as in `BoxRows`."""

    error: Callable[[int, str], InputError] = field(repr=False)
    frames: np.ndarray
    ids: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray | None = None
    scores: np.ndarray | None = None
    observed: np.ndarray | None = None
    times_s: np.ndarray | None = None
    classes: np.ndarray | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    first_frame: int = 1
    frame_count: int | None = None


def holds_points(path: Path, settings: ReadSettings) -> bool:
    """Whether x and y in this file are a position, and not the corner or centre of an image box."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or not path.is_file() or settings.point_size is not None:
        return path.suffix.lower() in _RECORDINGS
    with path.open("rb") as stream:
        head = stream.read(4096)
    if b"x" not in head.lower() and settings.columns is None:  # no header, so no need to read it twice
        return False
    table = name_columns(read_table(path), settings.columns)
    return _axis(table, "x") is not None and (table.find(*_SIZES) is None or table.find("left") is not None)


def read_points(path: Path, settings: ReadSettings) -> PointRows:
    if path.suffix.lower() in _RECORDINGS:
        return _read_recorded_truth(path)
    table = name_columns(read_table(path), settings.columns)
    columns = {"frame": table.find(*_FRAME), "id": table.find(*_ID), "x": _axis(table, "x"), "y": _axis(table, "y")}
    if len(table) and (absent := [name for name, column in columns.items() if column is None]):
        raise InputError(path, None, f"has no column named {absent[0]}; positions need a header with frame, id, x, y")
    found = {name: column or 0 for name, column in columns.items()}
    if (height := _axis(table, "z")) is not None:
        found["z"] = height
    speeds = {name: column for name in ("vx", "vy", "vz") if (column := table.find(name, f"{name}_mps")) is not None}
    velocities = [table.floats(column, name, finite=False) for name, column in speeds.items()]
    score, (classes, class_names) = table.find("score"), read_classes(table, table.find("class", "label"))
    first_frame = 1 if settings.first_frame is None else settings.first_frame
    return PointRows(
        error=table.error,
        frames=table.integers(found.pop("frame"), "frame") - first_frame,
        ids=table.integers(found.pop("id"), "id"),
        positions=np.column_stack([table.floats(column, name) for name, column in found.items()]),
        velocities=np.column_stack(velocities) if {"vx", "vy"} <= speeds.keys() else None,
        scores=None if score is None else table.floats(score, "score", finite=False),
        observed=None if (column := table.find("observed")) is None else read_switch(table, column),
        times_s=None if (column := table.find("time_s")) is None else table.floats(column, "time_s"),
        classes=classes,
        class_names=class_names,
        first_frame=first_frame,
    )


def _axis(table: Table, name: str) -> int | None:
    return table.find(name, f"{name}_m")


def _read_recorded_truth(path: Path) -> PointRows:
    arrays = load_arrays(path)
    states = per_scan(path, arrays, "ground_truth", len(np.atleast_1d(arrays.get("ground_truth", ()))))
    if states is None:
        raise InputError(path, None, "has no array named ground_truth")
    frames, targets = np.nonzero(~np.isnan(states[:, :, 0]))
    return PointRows(
        error=lambda row, cause: InputError(path, None, f"scan {frames[row] + 1} of ground_truth: {cause}"),
        frames=frames,
        ids=targets + 1,
        positions=states[frames, targets, :2],
        velocities=states[frames, targets, 2:4] if states.shape[2] >= 4 else None,
        frame_count=len(states),
    )
