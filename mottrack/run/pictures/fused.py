"""A fused run as a video: the camera's picture with boxes and radar points, beside the view from above."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mottrack.geometry.projection import to_cartesian
from mottrack.picture import Picture
from mottrack.radar.settings import SensorSettings
from mottrack.recording import Scan
from mottrack.render.birdseye import dots_by_doppler
from mottrack.render.canvas import INK, WHITE, Canvas
from mottrack.render.overlay import Overlay
from mottrack.report import Progress
from mottrack.results import TrackLog
from mottrack.run.pictures.radar import GroundPoints, speeds, view_of
from mottrack.run.sources.fused import FusedSource

_STALE_S = 0.25  # an older scan is not drawn
_SEEN_BY = {"": "predicted", "camera+radar": "both"}


def overlay(source: FusedSource, log: TrackLog, sensor: SensorSettings, progress: Progress) -> Iterator[Picture]:
    recording, video, times_s = source.recording, source.video, source.times_s
    view = view_of(recording, log, sensor, *([video.size[1] + video.size[1] % 2] if video else []))
    pictures, boxes = video.pictures() if video else None, Overlay()
    ground = GroundPoints(sensor)
    latest = np.searchsorted(recording.times_s, times_s + 1e-3) - 1
    for frame, time_s in enumerate(progress(times_s.tolist(), len(times_s), "Drawing")):
        has_radar = latest[frame] >= 0 and time_s - recording.times_s[latest[frame]] < _STALE_S
        scan = recording[latest[frame]] if has_radar else Scan(frame, time_s, np.empty((0, 4)))
        tracks = log.at(frame)
        captions = [f"· {_SEEN_BY.get(sensors, sensors)}" for sensors in tracks.extras["sensors"]]
        panel = view.draw(time_s - times_s[0], tracks, points=ground.of(scan), captions=captions)
        if pictures is None:
            yield panel
        elif (picture := next(pictures, None)) is not None:
            canvas = Canvas(picture)
            dots_by_doppler(canvas, source.calibration.project(to_cartesian(scan.points)), scan.points[:, 3], 5.5)
            boxes.draw(canvas, tracks, panel.time_s, _ranges_and_speeds(tracks, sensor))
            if not has_radar:
                canvas.label("no radar", 6, 26 * canvas.unit, INK, WHITE)
            yield _side_by_side(picture, panel)


def _ranges_and_speeds(tracks: TrackLog, sensor: SensorSettings) -> list[str]:
    assert tracks.positions is not None
    ranges = np.hypot(*(tracks.positions - sensor.mount_position[:2]).T)
    return [f"· {metres:.1f}m {speed.replace(' ', '')}" for metres, speed in zip(ranges, speeds(tracks), strict=True)]


def _side_by_side(left: Picture, right: Picture) -> Picture:
    height, width = left.luma.shape[0], left.luma.shape[1] + right.luma.shape[1]
    both = Picture(np.empty((height * 3 // 2, width), np.uint8), (width, height), right.time_s, left.tags)
    np.concatenate([left.luma, right.luma], axis=1, out=both.luma)
    np.concatenate([left.chroma, right.chroma], axis=2, out=both.chroma)
    return both
