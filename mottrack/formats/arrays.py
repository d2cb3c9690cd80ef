"""The arrays of a .npz, .npy or .mat file. Nothing is unpickled."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.text import check_archive, read_bytes

ARRAY_SUFFIXES = (".npz", ".npy", ".mat")


def load_arrays(path: Path, advice: str = "pad the scans with NaN and save one float array") -> dict[str, np.ndarray]:
    """By lower-case name. The one array of a .npy is named `points`. advice: for a file that holds Python objects."""
    if read_bytes(path, 2) == b"PK":
        check_archive(path)
    try:
        if path.suffix.lower() == ".mat":
            arrays = _load_matlab(path)
        else:
            with path.open("rb") as file:
                loaded = np.load(file, allow_pickle=False)
                arrays = {"points": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        for text in (np.asarray(value) for value in arrays.values()):
            if text.dtype.kind == "U":
                text.astype(text.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")  # NumPy checks no text
    except NotImplementedError:
        raise InputError(path, None, "uses a format version that is not read; in MATLAB, save it with '-v7'") from None
    except Exception as error:  # NumPy and SciPy raise a dozen kinds on a damaged header
        if "Object arrays" in str(error):
            raise InputError(path, None, f"holds Python objects, which are never loaded; {advice}") from None
        raise InputError(path, None, "is cut off or damaged, or is not a file of NumPy or MATLAB arrays") from None
    return {name.lower(): np.asarray(value) for name, value in arrays.items()}


def _load_matlab(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    return {name: _plain(value) for name, value in loadmat(path, appendmat=False).items() if not name.startswith("__")}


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
