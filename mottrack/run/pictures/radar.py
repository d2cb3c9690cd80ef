"""A radar run as a video seen from above."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from mottrack.geometry.projection import pose, to_cartesian, transformed
from mottrack.picture import Picture
from mottrack.radar.settings import SensorSettings
from mottrack.recording import Recording
from mottrack.render.birdseye import BirdsEye, FieldOfView, area_around
from mottrack.report import Progress
from mottrack.results import TrackLog

_SAMPLE = 100_000  # points that decide the view
_SIDE_PX = 720


def ground_points(points: np.ndarray, sensor: SensorSettings) -> np.ndarray:
    """(n, 3) x and y in the tracks' frame, and Doppler."""
    positions = transformed(pose(sensor.mount_position, sensor.mount_angles), to_cartesian(points))
    return np.column_stack([positions[:, :2], points[:, 3]])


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
    area = area_around(np.vstack(shown) if shown else ground_points(points, sensor)[:, :2], origin)
    shape = min(max((area[3] - area[2]) / (area[1] - area[0]), 0.8), 1.3)
    return BirdsEye(area, (2 * round(shape * height / 2), height), fov)


def speeds(tracks: TrackLog) -> list[str]:
    assert tracks.velocities is not None
    return [f"{speed:.1f} m/s" for speed in np.hypot(*tracks.velocities.T).tolist()]


def replay(recording: Recording, log: TrackLog, sensor: SensorSettings, progress: Progress) -> Iterator[Picture]:
    view = view_of(recording, log, sensor)
    for index, scan in enumerate(progress(recording, len(recording), "Drawing")):
        tracks, truth = log.at(scan.frame), None
        if recording.truth is not None:
            truth = recording.truth[index, np.isfinite(recording.truth[index, :, :2]).all(axis=1), :2]
        points, captions = ground_points(scan.points, sensor), [f"· {speed}" for speed in speeds(tracks)]
        yield view.draw(scan.time_s - recording.times_s[0], tracks, points=points, truth=truth, captions=captions)
