"""What callers pass to `update`, as arrays for the kernels. Other packages' types are told by their fields."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.errors import MottrackError

_EXPECTED = "expected (n, 4), (n, 5) or (n, 6): x1, y1, x2, y2[, score[, class]]"


def _array(values: Any, complaint: str) -> np.ndarray:
    """A float64 copy."""
    if hasattr(values, "detach"):  # a torch tensor, which may carry a gradient or lie on a GPU
        values = values.detach().cpu().double().numpy()
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise MottrackError(complaint) from None


def as_detections(detections: Any) -> np.ndarray:
    complaint = f"detections are not rows of numbers of one length; {_EXPECTED}"
    if hasattr(detections, "xyxy"):
        names = ("confidence", "class_id") if hasattr(detections, "class_id") else ("conf", "cls")
        rows = np.full((len(detections.xyxy), 6), (0, 0, 0, 0, 1.0, -1.0))
        for columns, name in zip((slice(4), slice(4, 5), slice(5, 6)), ("xyxy", *names), strict=True):
            if len(rows) and (values := getattr(detections, name, None)) is not None:
                rows[:, columns] = _array(values, complaint).reshape(len(rows), -1)
        return rows
    array = _array(detections, complaint)
    if array.ndim in (1, 2) and len(array) == 0:
        return np.empty((0, 4))
    if array.ndim != 2 or not 4 <= array.shape[1] <= 6:
        raise MottrackError(f"detections have the shape {array.shape}; {_EXPECTED}")
    return array


def names_in(detections: Any) -> dict[int, str]:
    """The class names that supervision's `Detections` carry."""
    if getattr(detections, "class_id", None) is None or "class_name" not in getattr(detections, "data", ()):
        return {}
    return dict(zip(map(int, detections.class_id), map(str, detections.data["class_name"]), strict=True))


def as_looks(embeddings: Any, count: int, known_length: int) -> np.ndarray | None:
    """float32 unit vectors, with zeros in place of one that is not finite. known_length: of earlier ones, or 0."""
    vectors = _array(embeddings, "embeddings are not rows of numbers of one length")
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
    matrix = _array(camera_motion, complaint)
    if matrix.shape != (2, 3) or not np.isfinite(matrix).all():
        raise MottrackError(f"{complaint}; it has the shape {matrix.shape}")
    if not 1e-4 < matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0] < 1e4:
        raise MottrackError(complaint)
    return matrix
