"""The camera's motion between two frames, from sparse optical flow on a small image."""

from __future__ import annotations

import math

import cv2
import numpy as np

from mottrack.picture import Picture

_SMALL_AREA_PX = 320 * 180
_LEAST_POINTS = 12
_CELLS = 4  # a side; the background shows in most cells, a moving object in few


class CameraMotion:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    def estimate(self, picture: Picture, boxes: np.ndarray | None = None) -> np.ndarray | None:
        """The 2x3 matrix from the last picture's pixels to this one's, or None if the background does not show it.

        boxes: (n, 4 or more) objects in this picture, whose own motion must not count.
        """
        step = max(1, round(math.sqrt(picture.luma.size / _SMALL_AREA_PX)))
        height, width = (side // step for side in picture.luma.shape)
        whole = picture.luma[: height * step, : width * step]  # a whole ratio takes OpenCV's fast path
        small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        previous, self._previous = self._previous, small
        if previous is None or previous.shape != small.shape:
            return None
        background = np.full(small.shape, 255, np.uint8)
        for x1, y1, x2, y2 in [] if boxes is None else np.clip(np.nan_to_num(boxes[:, :4]) / step, 0, 1e6).astype(int):
            background[y1 : y2 + 1, x1 : x2 + 1] = 0
        corners = cv2.goodFeaturesToTrack(small, 120, 0.001, 10, mask=background)
        if corners is None or len(corners) < _LEAST_POINTS:
            return None
        origins, followed, _ = cv2.calcOpticalFlowPyrLK(
            small, previous, corners, corners.copy(), winSize=(11, 11), maxLevel=3
        )
        origins, corners = origins[followed > 0], corners[followed > 0]
        if len(corners) < _LEAST_POINTS:
            return None
        matrix, agree = cv2.estimateAffinePartial2D(origins, corners, ransacReprojThreshold=1.0)
        if matrix is None:
            return None
        cells = np.unique((corners[agree.ravel() > 0] / (width, height) * _CELLS).astype(int) @ (1, _CELLS))
        if agree.sum() < _LEAST_POINTS or len(cells) < _CELLS**2 / 3:
            return None
        return matrix * (1, 1, step)
