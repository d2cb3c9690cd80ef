"""The built-in detector: whatever moves in front of a fixed camera."""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Iterable

import cv2
import numpy as np

from mottrack.errors import MottrackError
from mottrack.picture import Picture
from mottrack.pixels.camera_motion import CameraMotion

_WARM_UP_S = 6.0
_SMALL_AREA_PX = 512 * 384
_MEMORY_S = 60.0  # an object that stops fades into the background after about a tenth of this
_HEAD_START_S = 10.0  # so that in a live run's first seconds, fading takes a fifth of this
_LEAST_AREA_PX, _HALF_SURE_AREA_PX = 24, 100  # in the small image
_LOOK_EVERY_S, _MOST_SHIFT, _SHIFT_MEMORY_S = 0.12, 0.02, 3.0  # the shift is a share of the image's diagonal


class BackgroundDetector:
    """OpenCV's mixture-of-Gaussians background subtraction, then one box around each blob."""

    def __init__(self, fps: float) -> None:
        self.class_names: dict[int, str] = {}
        self._rate, self._frames = min(0.05, 1 / (_MEMORY_S * fps)), 0.0
        self._head_start = _HEAD_START_S * fps
        self._subtractor = cv2.createBackgroundSubtractorMOG2(varThreshold=25, detectShadows=True)
        self._subtractor.setShadowThreshold(0.65)  # at the usual 0.5, dark clothes on a pavement count as shadow
        self._camera, self._shift, self._looked_s = CameraMotion(), np.zeros((4, 2)), -math.inf
        self._is_recording, self._moved_s = False, -math.inf

    def warm_up(self, pictures: Iterable[Picture], times_s: np.ndarray) -> None:
        """Start from the median of a file's first seconds, so that objects in the first frame leave no ghosts."""
        count = int(np.searchsorted(times_s, _WARM_UP_S))
        samples = [_shrink(picture) for picture in itertools.islice(pictures, 0, count, 1 + count // 15)]
        self._frames, self._is_recording = math.inf, True
        if samples:
            self._subtractor.apply(np.sort(samples, axis=0)[len(samples) // 2])

    def detect(self, picture: Picture) -> np.ndarray:
        """(n, 5) x1, y1, x2, y2, score. Small blobs score less, since leaves and noise make many."""
        small = _shrink(picture)
        self._frames += 1
        # Without a warm-up, learn faster until the first ghosts are gone, but not so fast that passing objects fade.
        rate = max(self._rate, 0.5 / (self._frames + self._head_start))
        moving = (self._subtractor.apply(small, learningRate=rate) == 255).astype(np.uint8)
        if self._follow_camera(picture) or moving.mean() > 0.6:  # or the first frame, or the lights were switched
            self._subtractor.apply(small, learningRate=1)
            return np.empty((0, 5))
        solid = cv2.morphologyEx(moving, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
        blobs = cv2.connectedComponentsWithStats(solid)[2][1:].astype(float)
        blobs = blobs[blobs[:, cv2.CC_STAT_AREA] >= _LEAST_AREA_PX]
        scale = np.divide(picture.luma.shape[::-1], small.shape[1::-1])
        scores = blobs[:, 4:] / (blobs[:, 4:] + _HALF_SURE_AREA_PX)
        return np.hstack([blobs[:, :2] * scale, (blobs[:, :2] + blobs[:, 2:4]) * scale, scores])

    def _follow_camera(self, picture: Picture) -> bool:
        """Whether the camera has moved, so that a live run must learn its view anew. A recording is refused."""
        if not self._has_moved(picture):
            return False
        if self._is_recording:
            raise MottrackError(
                f"the camera moves at {picture.time_s:.1f} s, so detections are needed: give --detections or --detector"
            )
        if picture.time_s - self._moved_s > _MEMORY_S:
            warning = "The camera moved at %.1f s. Its view is learned anew; check that lines and zones are in place."
            logging.getLogger("mottrack").warning(warning, picture.time_s)
        self._frames, self._moved_s = 1.0, picture.time_s
        self._shift[:] = 0
        return True

    def _has_moved(self, picture: Picture) -> bool:
        """A shake cancels out in the sum, and a slow drift is forgotten; a pan or a zoom adds up."""
        elapsed_s = picture.time_s - self._looked_s
        if elapsed_s < _LOOK_EVERY_S:
            return False
        self._looked_s, matrix = picture.time_s, self._camera.estimate(picture)
        self._shift *= math.exp(-elapsed_s / _SHIFT_MEMORY_S)
        if matrix is not None:
            corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * picture.size
            self._shift += corners @ matrix[:, :2].T + matrix[:, 2] - corners
        return bool(np.hypot(*self._shift.T).mean() > _MOST_SHIFT * math.hypot(*picture.size))


def _shrink(picture: Picture) -> np.ndarray:
    height, width = picture.luma.shape
    scale = min(1.0, math.sqrt(_SMALL_AREA_PX / (width * height)))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(picture.to_bgr(), size, interpolation=cv2.INTER_AREA)
