"""A radar run as a video seen from above."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mottrack.picture import Picture
from mottrack.radar.front import OVER_GROUND, STATIC, X, Y
from mottrack.radar.model import VEHICLES
from mottrack.radar.points import Points, checked_motion
from mottrack.radar.settings import SensorSettings
from mottrack.recording import Recording, Scan
from mottrack.render.birdseye import BirdsEye, FieldOfView, area_around
from mottrack.report import Progress
from mottrack.results import TrackLog

_SAMPLE = 100_000  # points that decide the view
_SIDE_PX = 720


class GroundPoints:
    """Places scans as the tracker does, but leaves none of their points out."""

    def __init__(self, sensor: SensorSettings) -> None:
        unbounded = replace(sensor, region=None, min_range_m=0.0, max_range_m=None, min_rcs=None)
        self._points = Points(unbounded, VEHICLES)

    def of(self, scan: Scan) -> np.ndarray:
        """(n, 3) x and y in the tracks' frame, and the Doppler over the ground."""
        self._points.set_motion(checked_motion(scan.ego_velocity, scan.yaw_rate))
        self._points.load(scan.points, 0.0)
        rows = self._points.rows[: self._points.count]
        return np.column_stack([rows[:, X], rows[:, Y], np.where(rows[:, STATIC], 0.0, rows[:, OVER_GROUND])])


def view_of(recording: Recording, log: TrackLog, sensor: SensorSettings, height: int = _SIDE_PX) -> BirdsEye:
    """A view of all that is tracked or true, or else of the points, with the sector that the points cover."""
    points, truth = recording.points[:: len(recording.points) // _SAMPLE + 1], recording.truth_log()
    origin, fov = (sensor.mount_position[0], sensor.mount_position[1]), None
    if len(points):
        right, left = np.quantile(np.angle(np.exp(1j * points[:, 1])), (0.001, 0.999)) + math.radians(
            sensor.mount_angles[0]
        )
        fov = FieldOfView(right, left, float(np.quantile(points[:, 0], 0.999)), origin)
    shown = [part.positions for part in (log, truth) if part is not None and part.positions is not None and len(part)]
    area = area_around(np.vstack(shown) if shown else GroundPoints(sensor).of(Scan(0, 0.0, points))[:, :2], origin)
    shape = min(max((area[3] - area[2]) / (area[1] - area[0]), 0.8), 1.3)
    return BirdsEye(area, (2 * round(shape * height / 2), height), fov)


def speeds(tracks: TrackLog) -> list[str]:
    assert tracks.velocities is not None
    return [f"{speed:.1f} m/s" for speed in np.hypot(*tracks.velocities.T).tolist()]


def replay(recording: Recording, log: TrackLog, sensor: SensorSettings, progress: Progress) -> Iterator[Picture]:
    view, ground = view_of(recording, log, sensor), GroundPoints(sensor)
    for index, scan in enumerate(progress(recording, len(recording), "Drawing")):
        tracks, truth = log.at(scan.frame), None
        if recording.truth is not None:
            truth = recording.truth[index, np.isfinite(recording.truth[index, :, :2]).all(axis=1), :2]
        points, captions = ground.of(scan), [f"· {speed}" for speed in speeds(tracks)]
        yield view.draw(scan.time_s - recording.times_s[0], tracks, points=points, truth=truth, captions=captions)
