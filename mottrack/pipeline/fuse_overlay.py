"""A fused run as a video: the camera's picture with boxes and radar points, beside the view from above."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.formats.video_writer import VideoWriter
from mottrack.picture import Picture
from mottrack.pipeline.fuse_inputs import FuseInputs
from mottrack.pipeline.radar_replay import ground_points, speeds, view_of
from mottrack.pipeline.report import Progress
from mottrack.projection import to_cartesian
from mottrack.radar.settings import SensorSettings
from mottrack.render.birdseye import dots_by_doppler
from mottrack.render.canvas import INK, WHITE, Canvas
from mottrack.render.overlay import Overlay
from mottrack.results import TrackLog

_STALE_S = 0.25  # an older scan is not drawn


def write_overlay(path: Path, inputs: FuseInputs, log: TrackLog, sensor: SensorSettings, progress: Progress) -> None:
    recording, video, overlay = inputs.recording, inputs.video, Overlay()
    view = view_of(recording, log, sensor, *([video.size[1] + video.size[1] % 2] if video else []))
    times_s, pictures = inputs.frame_times_s + inputs.calibration.time_offset_s, video.pictures() if video else None
    latest = np.searchsorted(recording.times_s, times_s + 1e-3) - 1
    with VideoWriter(path, inputs.fps) as writer:
        for frame, time_s in enumerate(progress(times_s.tolist(), len(times_s), "Drawing")):
            live = latest[frame] >= 0 and time_s - recording.times_s[latest[frame]] < _STALE_S
            points, tracks = recording[latest[frame]].points if live else np.empty((0, 4)), log.at(frame)
            captions = [
                f"· {sensors or 'predicted'}".replace("camera+radar", "both") for sensors in tracks.extras["sensors"]
            ]
            panel = view.draw(time_s - times_s[0], tracks, points=ground_points(points, sensor), captions=captions)
            if pictures is None:
                writer.write(panel)
            elif (picture := next(pictures, None)) is not None:
                assert tracks.positions is not None
                canvas, ranges = Canvas(picture), np.hypot(*(tracks.positions - sensor.mount_position[:2]).T)
                dots_by_doppler(canvas, inputs.calibration.project(to_cartesian(points)), points[:, 3], 5.5)
                captions = [
                    f"· {metres:.1f}m {speed.replace(' ', '')}"
                    for metres, speed in zip(ranges, speeds(tracks), strict=True)
                ]
                overlay.draw(canvas, tracks, panel.time_s, captions)
                if not live:
                    canvas.label("no radar", 6, 26 * canvas.unit, INK, WHITE)
                writer.write(_side_by_side(picture, panel))


def _side_by_side(left: Picture, right: Picture) -> Picture:
    height, width = left.luma.shape[0], left.luma.shape[1] + right.luma.shape[1]
    both = Picture(np.empty((height * 3 // 2, width), np.uint8), (width, height), right.time_s, left.tags)
    np.concatenate([left.luma, right.luma], axis=1, out=both.luma)
    np.concatenate([left.chroma, right.chroma], axis=2, out=both.chroma)
    return both
