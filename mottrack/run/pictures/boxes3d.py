"""The replay and the overlay of `track3d`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes3d.drives import Drive
from mottrack.formats.video.read import Video
from mottrack.geometry.boxes3d import LENGTH, WIDTH, YAW
from mottrack.picture import Picture
from mottrack.render.birdseye import BirdsEye, FieldOfView, area_around
from mottrack.render.canvas import Canvas
from mottrack.render.wireframes import draw_wireframes
from mottrack.report import Progress
from mottrack.results import TrackLog


def confident(log: TrackLog, least_score: float) -> TrackLog:
    """The tracks whose mean score is at least this."""
    means = np.bincount(log.ids, log.scores) / np.maximum(np.bincount(log.ids), 1)
    return log.take(means[log.ids] >= least_score)


def replay(drive: Drive, log: TrackLog, progress: Progress) -> Iterator[Picture]:
    places = log.boxes3d[:, :2]
    origin = np.median(places, axis=0) if drive.tokens and len(log) else (0, 0)  # nuScenes' own is far from the scene
    area = area_around(places, (origin[0], origin[1]))
    view = None
    if drive.rig:
        half = np.radians(drive.rig.field_of_view_deg) / 2
        view = FieldOfView(-half, half, area[1])
    # Trails would show the vehicle's own motion as that of every parked car.
    painter = BirdsEye(area, fov=view, trail_s=3.0 if drive.tokens else 0.5)
    first = int(drive.detections.frames[0]) if len(drive.detections) else 0
    frames = range(first, max(drive.timing.frame_count, 1))
    for frame in progress(frames, len(frames), "Replay"):
        tracks = log.at(frame)
        time_s, first_s = drive.timing.times_of(np.array([frame, first])).tolist()
        picture = painter.draw(time_s, tracks, footprints=tracks.boxes3d[:, [LENGTH, WIDTH, YAW]])
        picture.time_s -= first_s
        yield picture


def overlay(drive: Drive, log: TrackLog, video: Video, progress: Progress) -> Iterator[Picture]:
    assert drive.rig is not None
    if (last := drive.detections.frames.max(initial=-1)) >= len(video) and not video.cut_off:
        raise InputError(video.path, None, f"has frames 0 to {len(video) - 1}, but the detections reach frame {last}")
    for frame, picture in enumerate(progress(video.pictures(), len(video), "Overlay")):
        tracks = log.at(frame)
        draw_wireframes(Canvas(picture), tracks, tracks.boxes3d, drive.rig.projection)
        yield picture
