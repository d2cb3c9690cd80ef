"""The replay and the overlay of `track3d`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.rows3d import boxes_of
from mottrack.formats.video import Video
from mottrack.formats.video_writer import VideoWriter
from mottrack.geometry3d import LENGTH, WIDTH, YAW
from mottrack.pipeline.drives import Drive
from mottrack.pipeline.report import Progress
from mottrack.render.birdseye import BirdsEye, FieldOfView, area_around
from mottrack.render.canvas import Canvas
from mottrack.render.wireframes import draw_wireframes
from mottrack.results import TrackLog


def confident(log: TrackLog, least_score: float) -> TrackLog:
    """The tracks whose mean score is at least this."""
    means = np.bincount(log.ids, log.scores) / np.maximum(np.bincount(log.ids), 1)
    return log.take(means[log.ids] >= least_score)


def draw_replay(drive: Drive, log: TrackLog, path: Path, progress: Progress) -> None:
    places = boxes_of(log)[:, :2]
    origin = np.median(places, axis=0) if drive.tokens and len(log) else (0, 0)  # nuScenes' own is far from the scene
    area, view = area_around(places, (origin[0], origin[1])), None
    if drive.rig:
        half = np.radians(drive.rig.field_of_view_deg) / 2
        view = FieldOfView(-half, half, area[1])
    # Trails would show the vehicle's own motion as that of every parked car.
    painter = BirdsEye(area, fov=view, trail_s=3.0 if drive.tokens else 0.5)
    frames = range(drive.detections.frames[0] if len(drive.detections) else 0, max(drive.frame_count, 1))
    with VideoWriter(path, drive.fps) as writer:
        for frame in progress(frames, len(frames), "Replay"):
            tracks = log.at(frame)
            picture = painter.draw(drive.time_s(frame), tracks, footprints=boxes_of(tracks)[:, [LENGTH, WIDTH, YAW]])
            picture.time_s -= drive.time_s(frames.start)
            writer.write(picture)


def draw_overlay(drive: Drive, log: TrackLog, video: Video, path: Path, progress: Progress) -> None:
    assert drive.rig is not None
    if (last := drive.detections.frames.max(initial=-1)) >= len(video):
        raise InputError(video.path, None, f"has frames 0 to {len(video) - 1}, but the detections reach frame {last}")
    with VideoWriter(path, video.fps, pixel_aspect=video.pixel_aspect) as writer:
        for frame, picture in enumerate(progress(video.pictures(), len(video), "Overlay")):
            tracks = log.at(frame)
            draw_wireframes(Canvas(picture), tracks, boxes_of(tracks), drive.rig.projection)
            writer.write(picture)
