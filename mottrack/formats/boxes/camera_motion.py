"""A camera's motion, as BoT-SORT's files give it: k, a11, a12, tx, a21, a22, ty on each row."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.tables.delimited import read_table


def read_camera_motion(path: Path) -> dict[int, np.ndarray]:
    """For each frame, from 0, the 2x3 matrix that takes the pixels of the frame before it to its own."""
    table = read_table(path)
    if table.width != 7 or not len(table):
        raise InputError(path, None, "is not camera motion: expected rows of k, a11, a12, tx, a21, a22, ty")
    frames = table.integers(0, "k")
    matrices = np.column_stack([table.floats(column, "a matrix entry") for column in range(1, 7)]).reshape(-1, 2, 3)
    scales = np.linalg.det(matrices[:, :, :2])
    if (odd := np.flatnonzero((scales < 0.01) | (scales > 100))).size:
        raise table.error(int(odd[0]), "the matrix is no camera motion; expected k, a11, a12, tx, a21, a22, ty")
    return dict(zip(frames.tolist(), matrices, strict=True))
