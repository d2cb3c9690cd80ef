"""A cheap descriptor of a box's appearance: a colour histogram for each of its upper, middle and lower part."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.picture import Picture

_BANDS, _LEVELS = 3, 4  # levels of each of luma and the two chroma planes
_COLUMNS, _ROWS = 10, 24  # of samples in a box, whatever its size
_CHROMA_SPAN = 48.0  # clothes and cars are rarely further than half of this from grey


def describe_colours(picture: Picture, boxes: np.ndarray) -> np.ndarray:
    """(n, 192) for boxes (n, 4 or more). The cosine of two rows is the mean overlap of their histograms."""
    return _describe(picture.luma, picture.chroma, np.ascontiguousarray(boxes[:, :4], dtype=np.float64))


@kernel
def _spread(level: float) -> tuple[int, float]:
    """The lower of the two bins that share a sample, and the upper one's share."""
    level = min(max(level, 0.0), _LEVELS - 1.001)
    return int(level), level - int(level)


@kernel
def _describe(luma: np.ndarray, chroma: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(boxes), _BANDS * _LEVELS**3), np.float32)
    for index in range(len(boxes)):
        x1, y1, x2, y2 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        for row in range(_ROWS):
            for column in range(_COLUMNS):
                across = (column + 0.5) / _COLUMNS - 0.5
                x, y = (x1 + x2) / 2 + 0.7 * across * (x2 - x1), y1 + (0.1 + 0.8 * (row + 0.5) / _ROWS) * (y2 - y1)
                if not (0 <= x < luma.shape[1] and 0 <= y < luma.shape[0]):
                    continue
                light, light_share = _spread(_LEVELS * math.sqrt(max(luma[int(y), int(x)] - 16.0, 0.0) / 219) - 0.7)
                blue, blue_share = _spread(
                    ((chroma[0, int(y) // 2, int(x) // 2] - 128.0) / _CHROMA_SPAN + 0.5) * (_LEVELS - 1)
                )
                red, red_share = _spread(
                    ((chroma[1, int(y) // 2, int(x) // 2] - 128.0) / _CHROMA_SPAN + 0.5) * (_LEVELS - 1)
                )
                first = ((row * _BANDS // _ROWS * _LEVELS + light) * _LEVELS + blue) * _LEVELS + red
                for corner in range(8):
                    weight = 1 - 3 * across**2  # the middle of a box is the object, and its sides are background
                    weight *= light_share if corner & 4 else 1 - light_share
                    weight *= blue_share if corner & 2 else 1 - blue_share
                    weight *= red_share if corner & 1 else 1 - red_share
                    counts[index, first + (corner >> 2) * _LEVELS**2 + (corner >> 1 & 1) * _LEVELS + (corner & 1)] += (
                        weight
                    )
        for place in range(counts.shape[1]):
            counts[index, place] = math.sqrt(counts[index, place])
    return counts
