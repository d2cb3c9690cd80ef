"""What `update` takes beside the boxes, as arrays for the kernels: embeddings and the camera's motion."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.errors import MottrackError
from mottrack.formats.tables.memory import as_floats


def as_embeddings(embeddings: Any, count: int, known_length: int) -> np.ndarray | None:
    """float32 unit vectors, with zeros in place of one that is not finite. known_length: of earlier ones, or 0."""
    vectors = as_floats(embeddings, "embeddings are not rows of numbers of one length")
    if count == 0 and vectors.size == 0:
        return None
    if vectors.ndim != 2 or not vectors.size or vectors.shape != (count, known_length or vectors.shape[1]):
        raise MottrackError(f"embeddings have the shape {vectors.shape}; expected ({count}, {known_length or 'd'})")
    with np.errstate(all="ignore"):
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    vectors[~np.isfinite(vectors.sum(axis=1))] = 0
    return vectors.astype(np.float32)


def as_warp(camera_motion: Any) -> np.ndarray:
    complaint = "camera_motion must be a finite 2x3 matrix that does not flatten or mirror the image"
    matrix = as_floats(camera_motion, complaint)
    if matrix.shape != (2, 3) or not np.isfinite(matrix).all():
        raise MottrackError(f"{complaint}; it has the shape {matrix.shape}")
    if not 1e-4 < matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0] < 1e4:
        raise MottrackError(complaint)
    return matrix
