"""Any tracker's finished tracks, as a `TrackLog`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes.memory import table_in_memory
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Rows
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.filters import filtered, refuse_unused
from mottrack.formats.tracks.points import PointRows, holds_points, read_points
from mottrack.results import TrackLog
from mottrack.settings import given_names

_FOR_ANY_TRACKS = ("class_names", "first_class", "classes", "min_score")


def read_track_rows(source: Any, reading: ReadSettings, footage: Footage, units: str | None) -> BoxRows | PointRows:
    """source: a path, a table or a `TrackLog`. units: "px" for the boxes, "m" for the positions, or None for either."""
    if isinstance(source, TrackLog):
        if given := [name for name in given_names(reading) if name not in _FOR_ANY_TRACKS]:
            raise SettingsError(f"{given[0]} describes a file, and these tracks are a TrackLog")
        return filtered(_rows_of_log(source, footage, units), reading)
    table = source if isinstance(source, Path) else table_in_memory(source, "tracks", reading)
    if table is None:
        raise MottrackError(f"tracks are a {type(source).__name__}; give a path, a TrackLog or a table with a header")
    if units == "px" or (units is None and not holds_points(table, reading)):
        return footage.read(source, "tracks", reading)
    rows = read_points(table, reading)
    refuse_unused(reading, [rows])
    if footage.video is None:
        footage.check(rows)
    return rows


def _rows_of_log(log: TrackLog, footage: Footage, units: str | None) -> BoxRows | PointRows:
    if log.positions is not None and units != "px":
        return PointRows.of_log(log, "tracks", positions=log.positions, boxes=log.boxes, extras=log.extras)
    if log.boxes is None or units == "m":
        raise MottrackError(f"these tracks have no {'positions' if units == 'm' else 'boxes'}")
    velocities = log.velocities if log.positions is None else None
    rows = BoxRows.of_log(log, "tracks", boxes=log.boxes, velocities=velocities, extras=log.extras, path=Path("tracks"))
    footage.check(rows)
    return rows


def log_of_rows(rows: BoxRows | PointRows, times_s: np.ndarray) -> TrackLog:
    """In frame order. A file does not say which detection a row came from, so observed rows have the index 0."""
    assert rows.ids is not None
    count = len(rows)
    observed = np.ones(count, bool) if rows.observed is None else rows.observed
    log = TrackLog(
        frames=rows.frames,
        times_s=times_s,
        ids=rows.ids,
        scores=np.full(count, np.nan) if rows.scores is None else rows.scores,
        classes=np.full(count, -1) if rows.classes is None else rows.classes,
        detection_index=np.where(observed, 0, -1),
        boxes=rows.boxes,
        positions=rows.positions if isinstance(rows, PointRows) else None,
        velocities=rows.velocities,
        extras=rows.extras,
        class_names=rows.class_names,
    )
    return log.take(_tracked_rows(rows, rows.ids))


def _tracked_rows(rows: Rows, ids: np.ndarray) -> np.ndarray:
    """By frame and id. Other trackers give -1 to every box that is not confirmed."""
    tracked = np.flatnonzero(ids >= 0)
    if len(rows) and not len(tracked):
        raise InputError(rows.path, None, "has no ids, so it holds detections; run `mottrack track` on it first")
    order = tracked[np.lexsort((ids[tracked], rows.frames[tracked]))]
    repeats = np.flatnonzero((np.diff(rows.frames[order]) == 0) & (np.diff(ids[order]) == 0))
    if len(repeats):
        row = int(order[repeats[0] + 1])
        raise rows.error(row, f"id {ids[row]} is in this frame twice")
    return order
