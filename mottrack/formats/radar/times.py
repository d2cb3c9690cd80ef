"""Scan times as sensors really record them: in any unit, repeated, out of order, wrapping or absent."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.radar.columns import TIME_UNITS, find_roles
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.timing import LATE_STEPS, seem_frames, usual_step

_LONGEST_STEP_S = 5.0
_LONGEST_FILL = 200  # empty scans put into one gap; every track has ended long before


def in_seconds(path: Path, times: np.ndarray, named: float | None, unit: str | None) -> np.ndarray:
    """named: the unit that the column's name states. unit: the user's."""
    if named is None and unit is None and (step := usual_step(times)) > _LONGEST_STEP_S:
        raise InputError(path, None, f"times are {step:g} apart; give --time-unit s, ms, us or ns")
    if named is None and unit is None and seem_frames(times):
        advice = "give --scan-rate, in scans a second, or for seconds --time-unit s"
        raise InputError(path, None, f"its times count in whole numbers, as frames do; {advice}")
    return times * (TIME_UNITS[unit] if unit else named or 1.0)


def with_missing_frames(frames: np.ndarray) -> np.ndarray:
    """Sorted frame numbers, and those between them that a table leaves out because they have no points."""
    stride = int(np.gcd.reduce(np.diff(frames))) if len(frames) > 10 else 1
    if usual_step(frames) > LATE_STEPS * stride:  # not a count of scans
        return frames
    counts = np.minimum(np.diff(frames, append=frames[-1] + stride) // stride, _LONGEST_FILL)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(frames, counts) + stride * within


def read_times(path: Path, unit: str | None = None) -> tuple[np.ndarray | None, np.ndarray]:
    """The frame numbers, if the table has them, and the times in seconds.

    Without a header it holds times alone, or times and frames in either order: the frames count up in ones.
    """
    table = read_table(path)
    if not len(table):
        raise InputError(path, None, "holds no times")
    found = find_roles(path, table.header or [])
    if table.header is None and table.width <= 2:
        ones = (np.diff(table.numbers, axis=0) == 1).sum(axis=0)
        counting = [column for column in range(table.width) if 2 * ones[column] >= len(table)]
        if table.width == 1:
            found = {"time": (0, None)}
        elif len(counting) == 1:
            found = {"frame": (counting[0], None), "time": (1 - counting[0], None)}
    if "time" not in found:
        raise InputError(path, None, "needs a column of times; give it a header such as frame,time")
    frames = table.integers(found["frame"][0], "the frame") if "frame" in found else None
    times = table.floats(found["time"][0], "the time")
    if (huge := np.flatnonzero(abs(times) > 1e20)).size:  # more than a clock's nanoseconds
        raise table.error(int(huge[0]), f"the time is {times[huge[0]]:g}, which no clock gives")
    order = np.arange(len(times)) if frames is None else np.argsort(frames, kind="stable")
    if frames is not None and (np.diff(frames[order]) == 0).any():
        raise table.error(int(order[1:][np.diff(frames[order]) == 0][0]), "this frame has a time already")
    return None if frames is None else frames[order], in_seconds(path, times[order], found["time"][1], unit)
