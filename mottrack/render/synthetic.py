"""A plain picture of a simulated scene through a camera: sky, a ground grid, and a block for each target."""

from __future__ import annotations

import cv2
import numpy as np

from mottrack.geometry.projection import Calibration
from mottrack.picture import Picture

_SKY, _GROUND, _LINE = (205, 180, 150), (96, 100, 98), (120, 126, 122)  # blue, green, red
_BLOCKS = ((70, 80, 170), (160, 110, 60), (80, 140, 90), (60, 150, 190), (140, 90, 140))
_NIGHT = 0.12
_SHIFT = 4  # bits of OpenCV's coordinates that are below a pixel


def _fixed(pixels: np.ndarray) -> np.ndarray:
    return (pixels[np.isfinite(pixels).all(axis=1)] * 2**_SHIFT).astype(np.int32)


class Scenery:
    def __init__(self, calibration: Calibration, spacing_m: float) -> None:
        assert calibration.image_size is not None and calibration.radar_height is not None
        (width, height), level = calibration.image_size, -calibration.radar_height
        self._empty = np.full((height, width, 3), _SKY, np.uint8)
        horizon = np.nan_to_num(calibration.project(np.array([1e5, 0, level]))[1])
        self._empty[max(int(horizon), 0) :] = _GROUND
        along = spacing_m * np.linspace(-25, 25, 400)
        for place in spacing_m * np.arange(-25, 26):
            for x, y in ((along, place + 0 * along), (place + 0 * along, along)):
                line = _fixed(calibration.project(np.column_stack([x, y, level + 0 * x])))
                cv2.polylines(self._empty, [line], False, _LINE, 1, cv2.LINE_AA, _SHIFT)

    def draw(self, cuboids: np.ndarray, depths: np.ndarray, time_s: float, dark: bool) -> Picture:
        """cuboids: (targets, 8, 2) pixels of the bottom and top corners. depths: (targets,)."""
        image = self._empty.copy()
        for target in np.argsort(-depths).tolist():
            if np.isfinite(cuboids[target]).all():
                colour, corners = _BLOCKS[target % len(_BLOCKS)], _fixed(cuboids[target])
                cv2.fillConvexPoly(image, cv2.convexHull(corners), colour, cv2.LINE_AA, _SHIFT)
                cv2.fillConvexPoly(image, corners[4:], [1.25 * channel for channel in colour], cv2.LINE_AA, _SHIFT)
        return Picture.from_bgr(cv2.convertScaleAbs(image, alpha=_NIGHT) if dark else image, time_s)
