"""Read a radar recording in any supported format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.arrays import ARRAY_SUFFIXES, load_arrays
from mottrack.formats.radar.arrays import per_scan, pick_points, platform_motion
from mottrack.formats.radar.columns import Found, point_roles, to_points
from mottrack.formats.radar.settings import RadarReadSettings
from mottrack.formats.radar.ti_capture import configured_max_doppler, read_capture
from mottrack.formats.radar.ti_packets import MAGIC
from mottrack.formats.radar.times import in_seconds, read_times, with_missing_frames
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.table import CellTable, table_of_array
from mottrack.formats.text import read_bytes
from mottrack.formats.timing import steadied, usual_step
from mottrack.keywords import RadarReadKeywords
from mottrack.limits import MAX_POINTS_PER_SCAN
from mottrack.recording import Recording
from mottrack.settings import build, refuse_given, spells_out

_NEEDS_TIMES = "has no times; give --scan-rate, in scans a second, or a table of them with --scan-times"


@spells_out(RadarReadSettings)
def read_radar(path: str | PathLike[str], **settings: Unpack[RadarReadKeywords]) -> Recording:
    """The scans of a .npz, .npy, .mat, table or TI capture."""
    return read_recording(Path(path), build(RadarReadSettings, settings))


def read_recording(path: Path, settings: RadarReadSettings) -> Recording:
    if path.suffix.lower() in ARRAY_SUFFIXES:
        arrays = load_arrays(path)
        points, names = pick_points(path, arrays)
        if points.ndim == 3:
            return _read_clouds(path, points, names, arrays, settings)
        return _read_rows(table_of_array(path, points, names), arrays, settings)
    data = read_bytes(path)
    if MAGIC in data:
        return read_capture(path, data, settings)
    if path.suffix.lower() == ".bin" or (path.suffix.lower() == ".dat" and b"\0" in data):
        raise InputError(path, None, "holds no TI mmWave packet; raw ADC samples must first be turned into points")
    return _read_rows(read_table(path, data), {}, settings)


def _read_clouds(
    path: Path,
    clouds: np.ndarray,
    names: list[str] | None,
    arrays: Mapping[str, np.ndarray],
    settings: RadarReadSettings,
) -> Recording:
    found, frames = point_roles(path, names, clouds.shape[2], settings), np.arange(len(clouds))
    if "azimuth" in found and found["azimuth"][1] is None and settings.angle_unit is None and "columns" in arrays:
        azimuths = abs(clouds[:, :, found["azimuth"][0]])
        if np.count_nonzero(azimuths > 6.6) <= 0.01 * np.isfinite(azimuths).sum():
            found["azimuth"] = found["azimuth"][0], 1.0  # this layout's angles are radians, unless they cannot be
    if "range" in found and settings.length_unit is None and "columns" in arrays:
        found["range"] = found["range"][0], found["range"][1] or 1.0  # and its ranges are metres
    if settings.scan_rate is not None:
        times_s = frames / settings.scan_rate
    elif settings.scan_times is not None:
        times_s = read_times(settings.scan_times, settings.time_unit)[1]
        if len(times_s) != len(frames):
            raise InputError(settings.scan_times, None, f"has {len(times_s)} times for {len(frames)} scans")
    elif (stamps := per_scan(path, arrays, "timestamps", len(clouds))) is not None:
        times_s = in_seconds(path, stamps, None, settings.time_unit)
    else:
        raise InputError(path, None, _NEEDS_TIMES)
    filled = ~np.isnan(clouds).all(axis=2) & (clouds != 0).any(axis=2)  # the rest is padding
    numbers, rcs = clouds[filled], arrays.get("rcs")
    if rcs is not None and rcs.shape == filled.shape and rcs.dtype.kind in "fiu":
        numbers, found["rcs"] = np.column_stack([numbers, rcs[filled]]), (clouds.shape[2], None)
    by_scan = platform_motion(path, arrays, len(clouds))
    if (truth := per_scan(path, arrays, "ground_truth", len(clouds))) is not None:
        by_scan["truth"] = truth
    return _assemble(path, numbers, found, np.nonzero(filled)[0], frames, times_s, by_scan, settings)


def _read_rows(table: CellTable, arrays: Mapping[str, np.ndarray], settings: RadarReadSettings) -> Recording:
    """A flat table: one row a point, with its frame, its time or both."""
    path = table.path
    if not len(table):
        raise InputError(path, None, "holds no points")
    found = point_roles(path, table.header, table.width, settings)
    for role, (column, _) in found.items():
        table.floats(column, role, finite=False)
    stamps = table.numbers[:, found["time"][0]] if "time" in found else None
    if "frame" in found:
        scan_of_row, frames, times_s = _scans_by_frame(table, found, stamps, settings)
    elif stamps is not None:
        refuse_given(settings, ["scan_times"], "is for points that have frames, and these have only times")
        scan_of_row, times = _scans_by_time(stamps)
        frames = np.arange(len(times))
        rate = settings.scan_rate
        times_s = frames / rate if rate else in_seconds(path, times, found["time"][1], settings.time_unit)
    else:
        raise InputError(path, None, "has no frame or time column to tell its scans apart; name it in --radar-columns")
    order = np.argsort(scan_of_row, kind="stable")
    return _assemble(
        path,
        table.numbers[order],
        found,
        scan_of_row[order],
        frames,
        times_s,
        platform_motion(path, arrays, len(frames)),
        settings,
    )


def _scans_by_time(stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's scan, and the scans' times: in the file's order if scans stand together, so that a wrap shows."""
    starts = np.r_[True, stamps[1:] != stamps[:-1]]
    if np.count_nonzero(np.diff(stamps) < 0) <= max(1, 0.05 * starts.sum()):
        return np.cumsum(starts) - 1, stamps[starts]
    times, scan_of_row = np.unique(stamps, return_inverse=True)
    return scan_of_row, times


def _scans_by_frame(
    table: CellTable, found: Found, stamps: np.ndarray | None, settings: RadarReadSettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's scan, and the scans' frames from 0 and times in seconds."""
    numbers = table.integers(found["frame"][0], "the frame")
    restarts = np.flatnonzero(np.diff(numbers) < -100)
    if 0 < len(restarts) <= 0.01 * np.count_nonzero(np.diff(numbers) > 0):  # the counter wrapped, or began again
        numbers[1:] += np.cumsum(np.where(np.diff(numbers) < -100, 1 - np.diff(numbers), 0))
    present, first_rows = np.unique(numbers, return_index=True)
    frames = with_missing_frames(present)
    if settings.scan_rate is not None:
        times_s = (frames - min(frames[0], 1)) / settings.scan_rate
    elif settings.scan_times is not None:
        listed, times_s = read_times(settings.scan_times, settings.time_unit)
        frames = np.arange(len(times_s)) + min(present[0], 1) if listed is None else listed
        if len(lacking := np.setdiff1d(present, frames)):
            raise InputError(settings.scan_times, None, f"has no time for frame {lacking[0]} of {table.path.name}")
    elif stamps is not None:
        known = in_seconds(table.path, stamps[first_rows], found["time"][1], settings.time_unit)
        times_s = np.interp(frames, present, known)
        times_s[np.searchsorted(frames, present)] = known
    else:
        raise InputError(table.path, None, _NEEDS_TIMES)
    return np.searchsorted(frames, numbers), frames - min(frames[0], 1), times_s


def _assemble(
    path: Path,
    numbers: np.ndarray,
    found: Found,
    scan_of_row: np.ndarray,
    frames: np.ndarray,
    times_s: np.ndarray,
    by_scan: Mapping[str, Any],
    settings: RadarReadSettings,
) -> Recording:
    """Leave out unusable points, repeated scans and scans without a time. `scan_of_row` must be sorted."""
    max_doppler_mps = configured_max_doppler(settings.ti_config)
    if max_doppler_mps is None:
        refuse_given(
            settings, ["ti_config"], "does not give the Doppler's span, which is all that these points need of it"
        )
    if "x" in found:
        refuse_given(
            settings, ["angle_unit", "azimuth_positive"], "is for azimuths, and the points are read from x and y"
        )
    if "doppler" not in found:
        refuse_given(settings, ["doppler_positive"], "has no Doppler to apply to")
    skipped: Counter[str] = Counter()
    points, usable, reading = to_points(path, numbers, found, settings)
    skipped["unusable point"] = int(np.count_nonzero(~usable))
    points, bounds = points[usable], np.searchsorted(scan_of_row[usable], np.arange(len(frames) + 1))
    if (most := np.diff(bounds).max(initial=0)) > MAX_POINTS_PER_SCAN:
        raise InputError(path, None, f"a scan has {most:,} points; the limit is {MAX_POINTS_PER_SCAN:,}")
    spans = np.column_stack([bounds[:-1], bounds[1:]])

    if len(frames) > 2 and usual_step(times_s) == 0:
        raise InputError(path, None, "its times never advance; give --scan-rate, in scans a second")
    times_s = steadied(times_s, skipped)
    kept = np.isfinite(times_s)
    skipped["scan with an unusable time"] = int(np.count_nonzero(~kept))
    for scan in (np.flatnonzero(np.diff(times_s) == 0) + 1).tolist():
        if np.array_equal(points[slice(*spans[scan])], points[slice(*spans[scan - 1])], equal_nan=True):
            kept[scan] = False
            skipped["repeated scan"] += 1
    if not kept.any():
        raise InputError(path, None, "holds no scans")
    order = np.flatnonzero(kept)[np.argsort(times_s[kept], kind="stable")]
    return Recording(
        frames=frames[kept],  # late scans take their place in time, so frames still count up
        times_s=times_s[order],
        spans=spans[order],
        points=points,
        rcs=numbers[usable, found["rcs"][0]].astype(np.float64) if "rcs" in found else None,
        max_doppler_mps=max_doppler_mps,
        reading=reading,
        skipped=+skipped,
        files=tuple(file for file in (path, settings.scan_times) if file is not None),
        **{name: array[order] for name, array in by_scan.items()},
    )
