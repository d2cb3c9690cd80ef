"""A radar's points, times and truth among the arrays of a file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.errors import InputError


def pick_points(path: Path, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, list[str] | None]:
    """The array of points, (scans, points, columns) or (points, columns), and its columns' names if it has them."""
    named = [name for name in ("point_clouds", "points") if name in arrays]
    tables = [
        name
        for name, array in arrays.items()
        if name not in ("ground_truth", "ego_velocity") and min(array.shape[1:], default=0) > 1
    ]
    if not named and len(tables) != 1:
        raise InputError(path, None, f"needs an array named point_clouds; it has {', '.join(arrays) or 'none'}")
    points, names = arrays[(named or tables)[0]], None
    if points.dtype.names:
        names = [name for name in points.dtype.names if points.dtype[name].kind in "fiu"]
        points = np.stack([points[name].astype(float) for name in names], axis=-1) if names else points
    elif "columns" in arrays:
        texts = [text.decode("latin-1") if isinstance(text, bytes) else str(text) for text in arrays["columns"].ravel()]
        names = [name.strip() for text in texts for name in text.split(",")]
    if points.dtype.kind not in "fiu" or points.ndim not in (2, 3) or points.shape[-1] < 2:
        expected = "real numbers as (scans, points, columns) or (points, columns)"
        raise InputError(path, None, f"its points are {points.dtype} {points.shape}; expected {expected}")
    return points, names


def per_scan(path: Path, arrays: Mapping[str, np.ndarray], name: str, scans: int) -> np.ndarray | None:
    """`timestamps` as (scans,), or `ground_truth` as (scans, targets, 2 or more)."""
    if name not in arrays:
        return None
    array = arrays[name]
    if name == "timestamps":
        array, expected, fits = array.ravel(), f"({scans},)", True
    else:
        array, expected = array[:, None] if array.ndim == 2 else array, f"({scans}, targets, 4)"
        fits = array.ndim == 3 and array.shape[2] >= 2
    if not (fits and len(array) == scans and array.dtype.kind in "fiu"):
        raise InputError(path, None, f"{name} is {array.dtype} {arrays[name].shape}; expected numbers as {expected}")
    return array.astype(np.float64, copy=False)


def platform_motion(path: Path, arrays: Mapping[str, np.ndarray], scans: int) -> dict[str, np.ndarray]:
    """`ego_velocity` and `yaw_rate` for each scan. A file may give one value for all, and gaps are filled in."""
    motion = {}
    for name, width, expected in (("ego_velocity", 2, f"({scans}, 2)"), ("yaw_rate", 1, f"({scans},)")):
        if (given := arrays.get(name)) is None:
            continue
        values = given.reshape(-1, width) if given.size in (width, scans * width) else given
        if given.dtype.kind not in "fiu" or values.shape[1:] != (width,) or (given.shape[-1:] != (2,) and width == 2):
            raise InputError(path, None, f"{name} is {given.dtype} {given.shape}; expected numbers as {expected}")
        known = np.flatnonzero(np.isfinite(values).all(axis=1))
        if len(values) not in (1, scans) or not len(known):
            raise InputError(path, None, f"{name} has {len(known)} usable rows for {scans} scans")
        filled = np.column_stack([np.interp(np.arange(scans), known, column[known]) for column in values.T])
        motion[name] = filled if width == 2 else filled[:, 0]
    return motion
