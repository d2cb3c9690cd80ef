"""Callers' detections, as the array that the kernels take."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.errors import MottrackError

_EXPECTED = "expected (n, 4), (n, 5) or (n, 6): x1, y1, x2, y2[, score[, class]]"


def as_detections(detections: Any) -> np.ndarray:
    """A float64 (n, 4 to 6) copy."""
    try:
        array = np.array(detections, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise MottrackError(f"detections are not rows of numbers of one length; {_EXPECTED}") from None
    if array.ndim in (1, 2) and len(array) == 0:
        return np.empty((0, 4))
    if array.ndim != 2 or not 4 <= array.shape[1] <= 6:
        raise MottrackError(f"detections have the shape {array.shape}; {_EXPECTED}")
    return array
