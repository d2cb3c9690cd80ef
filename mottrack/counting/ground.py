"""Positions in metres and speeds, from four or more pixels whose places on flat ground are known."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mottrack.errors import SettingsError
from mottrack.results import TrackLog

_MOMENT_S = 1e-3


def feet(boxes: np.ndarray) -> np.ndarray:
    """(n, 2) the bottom centre of each box."""
    return np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])


def speeds_mps(log: TrackLog) -> np.ndarray:
    """(n,) over the ground, or NaN where the log does not tell."""
    if "speed_mps" in log.extras:
        return log.extras["speed_mps"]
    if log.positions is not None and log.velocities is not None:
        return np.hypot(*log.velocities[:, :2].T)
    return np.broadcast_to(np.nan, len(log))


class GroundPlane:
    def __init__(self, points: Sequence[Sequence[float]]) -> None:
        """points: rows of pixel u, v and metres x, y."""
        import cv2

        pixels, metres = np.hsplit(np.array(points, dtype=float), 2)
        self._origin = metres.mean(axis=0)  # OpenCV fits in float32, too coarse for map coordinates
        matrix = cv2.findHomography(pixels, metres - self._origin)[0]
        if matrix is None or not np.isfinite(matrix).all() or np.linalg.cond(matrix) > 1e12:
            raise SettingsError("the ground points do not span an area; no three of four may lie on one line")
        depths = np.column_stack([pixels, np.ones(len(pixels))]) @ matrix[2]
        self._matrix = matrix * np.sign(depths[0])
        if not np.hypot(*(self.locate(pixels) - metres).T).max() <= 0.2 * np.ptp(metres, axis=0).max():
            raise SettingsError("the ground points fit no flat ground; check that each pixel has its own place")

    def locate(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) in metres; NaN above the horizon."""
        mapped = pixels @ self._matrix[:, :2].T + self._matrix[:, 2]
        return mapped[:, :2] / np.where(mapped[:, 2:] > 0, mapped[:, 2:], np.nan) + self._origin

    def measure(self, log: TrackLog, causal: bool = False) -> TrackLog:
        """The log with the columns ground_x, ground_y and speed_mps. causal: take speeds from the log's velocities."""
        assert log.boxes is not None
        places = self.locate(feet(log.boxes))
        if causal:
            assert log.velocities is not None
            speeds = np.hypot(*(self.locate(feet(log.boxes) + _MOMENT_S * log.velocities) - places).T) / _MOMENT_S
        else:
            speeds = _speeds(log, places)
        ground = {"ground_x": places[:, 0], "ground_y": places[:, 1], "speed_mps": speeds}
        return log.replace(extras={**log.extras, **ground})


def _speeds(log: TrackLog, places: np.ndarray) -> np.ndarray:
    """Over half a second on each side, since the foot of a box jitters from frame to frame."""
    order, rows, speeds = np.lexsort((log.frames, log.ids)), np.arange(len(log)), np.empty(len(log))
    if not len(log):
        return speeds
    times_s, tracks = log.times_s[order], np.cumsum(np.diff(log.ids[order], prepend=0) != 0)
    keys = times_s - times_s.min() + tracks * (np.ptp(times_s) + 2)  # no window reaches another track
    first = np.minimum(np.searchsorted(keys, keys - 0.5), np.maximum(np.searchsorted(tracks, tracks), rows - 1))
    stop = np.maximum(np.searchsorted(keys, keys + 0.5), np.minimum(np.searchsorted(tracks, tracks + 1), rows + 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        speeds[order] = np.hypot(*(places[order[stop - 1]] - places[order[first]]).T) / (
            times_s[stop - 1] - times_s[first]
        )
    return speeds
