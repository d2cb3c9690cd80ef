"""The arrays of a .npz, .npy or .mat file. Nothing is unpickled."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.text import check_archive, read_bytes

ARRAY_SUFFIXES = (".npz", ".npy", ".mat")
_DAMAGE = (OSError, EOFError, IndexError, TypeError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """By lower-case name. The one array of a .npy is named `points`."""
    data = read_bytes(path)
    if data.startswith(b"PK"):
        check_archive(path)
    try:
        if path.suffix.lower() == ".mat":
            arrays = _load_matlab(data)
        else:
            loaded = np.load(io.BytesIO(data), allow_pickle=False)
            arrays = {"points": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except NotImplementedError:
        raise InputError(path, None, "uses a format version that is not read; in MATLAB, save it with '-v7'") from None
    except (ValueError, SyntaxError, TokenError, *_DAMAGE) as error:
        if "Object arrays" in str(error):
            cause = "holds Python objects, which are never loaded; pad the scans with NaN and save one float array"
            raise InputError(path, None, cause) from None
        raise InputError(path, None, f"is not a {path.suffix} file, or is cut off or damaged") from None
    return {name.lower(): np.asarray(value) for name, value in arrays.items()}


def _load_matlab(data: bytes) -> dict[str, np.ndarray]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(io.BytesIO(data))
    except MatReadError as error:
        raise ValueError from error
    return {name: _plain(value) for name, value in content.items() if not name.startswith("__")}


def _plain(value: np.ndarray) -> np.ndarray:
    """A cell array of names as text, and one of scans as a NaN-padded array."""
    if value.dtype != object:
        return value
    cells = [np.asarray(cell) for cell in value.ravel()]
    if all(cell.dtype.kind == "U" for cell in cells):
        return np.array(["".join(cell.ravel()) for cell in cells])
    if not all(cell.dtype.kind in "fiu" and cell.ndim == 2 for cell in cells):
        return value
    padded = np.full((len(cells), *np.max([cell.shape for cell in cells], axis=0)), np.nan)
    for scan, cell in zip(padded, cells, strict=True):
        scan[: cell.shape[0], : cell.shape[1]] = cell
    return padded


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
