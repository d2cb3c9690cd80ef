"""A radar's points, times and truth among the arrays of a file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.errors import InputError


def pick_points(path: Path, arrays: Mapping[str, np.ndarray]) -> tuple[np.ndarray, list[str] | None]:
    """The array of points, (scans, points, columns) or (points, columns), and its columns' names if it has them."""
    named = [name for name in ("point_clouds", "points") if name in arrays]
    tables = [name for name, array in arrays.items() if name != "ground_truth" and min(array.shape[1:], default=0) > 1]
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
