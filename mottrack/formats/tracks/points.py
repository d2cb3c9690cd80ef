"""Tracks or truth as positions: a table with frame, id, x and y, or the ground truth of a radar recording."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.arrays import load_arrays
from mottrack.formats.boxes.named_columns import name_columns, read_extras, read_switch, read_velocities
from mottrack.formats.boxes.rows import corners
from mottrack.formats.radar.arrays import per_scan
from mottrack.formats.rows import Rows
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import read_classes
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.filters import filtered
from mottrack.formats.tables.table import CellTable
from mottrack.formats.text import read_bytes
from mottrack.formats.timing import usual_step
from mottrack.limits import MAX_FRAME
from mottrack.recording import truth_at
from mottrack.results import BOX3D_EXTRAS

_FRAME = ("frame", "frame_index", "frame_id", "frame_number", "scan")
_ID = ("track_id", "tracker_id", "object_id", "target_id", "id", "particle")
_RECORDINGS = (".npz", ".mat")
_SIZES = ("w", "width", "bb_width", "x2", "xmax", "right")


@dataclass(frozen=True, kw_only=True, eq=False)
class PointRows(Rows):
    """positions: (n, 2 or 3) in m. boxes: (n, 4) in px, which fused and 3D tracks have too."""

    positions: np.ndarray
    boxes: np.ndarray | None = None

    @property
    def shapes(self) -> np.ndarray:
        return self.positions


def holds_points(source: Path | CellTable, settings: ReadSettings) -> bool:
    """Whether x and y are a position here, and not the corner or centre of an image box."""
    if isinstance(source, Path):
        if source.suffix.lower() not in (".csv", ".tsv", ".txt") or not source.is_file():
            return source.suffix.lower() in _RECORDINGS
        if b"x" not in read_bytes(source, 4096).lower() and settings.columns is None:  # no header
            return False
        source = read_table(source)
    table = name_columns(source, settings.columns)
    has_other_size = table.find(*_SIZES) is None or table.find("left", "z") is not None
    return settings.point_size is None and _axis(table, "x") is not None and has_other_size


def read_points(source: Path | CellTable, settings: ReadSettings, tracks: Rows | None = None) -> PointRows:
    """tracks: what a recording's truth is to be compared with. If their frames are not its scans, time pairs them."""
    if settings.stride is not None:
        raise SettingsError("--stride is for a detector's boxes, not for positions")
    if isinstance(source, Path) and source.suffix.lower() in _RECORDINGS:
        return filtered(_read_recorded_truth(source, tracks), settings)
    table = read_table(source) if isinstance(source, Path) else source
    return filtered(_read_columns(name_columns(table, settings.columns), settings), settings)


def _read_columns(table: CellTable, settings: ReadSettings) -> PointRows:
    path = table.path
    columns = {"frame": table.find(*_FRAME), "id": table.find(*_ID), "x": _axis(table, "x"), "y": _axis(table, "y")}
    if len(table) and (absent := [name for name, column in columns.items() if column is None]):
        raise InputError(path, None, f"has no column named {absent[0]}; positions need a header with frame, id, x, y")
    found = {name: column or 0 for name, column in columns.items()}
    if (height := _axis(table, "z")) is not None:
        found["z"] = height
    score, (classes, class_names) = table.find("score"), read_classes(table, table.find("class", "label"))
    first_frame = 1 if settings.first_frame is None else settings.first_frame
    return PointRows(
        path=path,
        layout="points",
        reading="positions in metres",
        error=table.error,
        frames=table.integers(found.pop("frame"), "frame") - first_frame,
        ids=table.integers(found.pop("id"), "id"),
        positions=np.column_stack([table.floats(column, name) for name, column in found.items()]),
        boxes=_image_boxes(table),
        velocities=read_velocities(table),
        extras=read_extras(table, *BOX3D_EXTRAS),
        scores=None if score is None else table.floats(score, "score", finite=False),
        observed=None if (column := table.find("observed")) is None else read_switch(table, column),
        times_s=None if (column := table.find("time_s")) is None else table.floats(column, "time_s"),
        classes=classes,
        class_names=class_names,
        first_frame=first_frame,
        used_flags=frozenset(["columns"]),
    )


def _image_boxes(table: CellTable) -> np.ndarray | None:
    columns = [column for name in ("left", "top", "width", "height") if (column := table.find(name)) is not None]
    return corners(*table.numbers[:, columns].T) if len(columns) == 4 else None


def _axis(table: CellTable, name: str) -> int | None:
    return table.find(name, f"{name}_m")


def _read_recorded_truth(path: Path, tracks: Rows | None) -> PointRows:
    arrays = load_arrays(path)
    states = per_scan(path, arrays, "ground_truth", len(np.atleast_1d(arrays.get("ground_truth", ()))))
    if states is None:
        raise InputError(path, None, "has no array named ground_truth")
    scans_s, reading = per_scan(path, arrays, "timestamps", len(states)), "a recording's positions"
    if scans_s is not None and (frames_s := _other_frame_times(scans_s, tracks)) is not None:
        states, reading = truth_at(frames_s, scans_s, states), f"{reading} at the times of the tracks' frames"
    frames, targets = np.nonzero(~np.isnan(states[:, :, 0]))
    return PointRows(
        path=path,
        layout="points",
        reading=reading,
        error=lambda row, cause: InputError(path, None, f"scan {frames[row] + 1} of ground_truth: {cause}"),
        frames=frames,
        ids=targets + 1,
        positions=states[frames, targets, :2],
        velocities=states[frames, targets, 2:4] if states.shape[2] >= 4 else None,
        frame_count=len(states),
    )


def _other_frame_times(scans_s: np.ndarray, tracks: Rows | None) -> np.ndarray | None:
    """The time of every frame of tracks that run on the scans' clock, but not scan by scan, as fused ones do."""
    if tracks is None or tracks.times_s is None or not (scan_s := usual_step(scans_s)):
        return None
    frames, rows = np.unique(tracks.frames, return_index=True)
    if len(frames) < 2 or not 0 <= frames[0] <= frames[-1] < MAX_FRAME // 100:
        return None
    times_s = tracks.times_s[rows]
    are_scans = frames[-1] < len(scans_s) and np.median(abs(scans_s[frames] - times_s)) < scan_s / 2
    frame_s = (times_s[-1] - times_s[0]) / (frames[-1] - frames[0])
    share_a_clock = 0.02 < frame_s / scan_s < 50 and times_s[0] <= scans_s[-1] and scans_s[0] <= times_s[-1]
    if are_scans or not share_a_clock:
        return None
    every = np.arange(frames[-1] + 1)
    return np.interp(every, frames, times_s) + np.minimum(every - frames[0], 0) * frame_s
