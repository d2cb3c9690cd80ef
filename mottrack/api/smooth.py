"""`smooth`: look-ahead on any tracker's finished tracks."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from mottrack.api.files import as_source
from mottrack.boxes.look_ahead import box_style
from mottrack.boxes.settings import BoxSettings
from mottrack.boxes3d.look_ahead import smooth_boxes3d
from mottrack.core.arguments import checked_fps
from mottrack.core.settings import LifecycleSettings
from mottrack.errors import MottrackError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.memory import as_floats
from mottrack.formats.timing import usual_step
from mottrack.formats.tracks.read import log_of_rows, read_track_rows
from mottrack.limits import MAX_COORDINATE
from mottrack.lookahead.steps import look_ahead
from mottrack.radar.look_ahead import smooth_on_ground
from mottrack.radar.settings import GroundSettings
from mottrack.results import TrackLog
from mottrack.settings import Numbers, build


def smooth(
    tracks: Any,
    *,
    fps: float | None = None,
    keep_ids: bool = False,
    max_age_s: float | None = None,
    image_size: Numbers | None = None,
    preset: Literal["people", "vehicles"] | None = None,
    poses: Any = None,
) -> TrackLog:
    """Link broken tracks, drop stray ones, fill gaps and smooth the paths. Filled rows are not `observed`.

    tracks: image boxes, positions or 3D boxes, as a `TrackLog`, a file or a DataFrame. fps: if they have no times.
    keep_ids: only fill and smooth. max_age_s: the longest gap to link and to fill.
    image_size: of image boxes, so that nothing is filled outside. preset: of positions; unset, vehicles.
    poses: (frames, 4, 4) of 3D boxes from a moving sensor, as `Box3DTracker.update` takes each.
    """
    source, size = as_source(tracks), build(ReadSettings, {"image_size": image_size}).image_size
    footage = Footage(None, None if fps is None else checked_fps(fps), size, source)
    rows = read_track_rows(source, ReadSettings(), footage, None)
    if not (is_usable := (abs(rows.shapes) < MAX_COORDINATE).all(axis=1)).all():
        raise rows.error(int(is_usable.argmin()), "its place must be finite")
    timing, lifecycle = footage.timing(rows), LifecycleSettings(max_age_s=max_age_s)
    log = log_of_rows(rows, timing.times_of(rows.frames)).with_track_classes()
    if isinstance(source, TrackLog):  # whose rows know their detections
        log = log.replace(detection_index=source.take(source.ids >= 0).in_frame_order().detection_index)
    if log.has_boxes3d:
        _refuse("3D boxes", image_size=image_size, preset=preset)
        return smooth_boxes3d(log, _checked_poses(poses, log), lifecycle, timing, keep_ids=keep_ids)
    if log.positions is not None:
        _refuse("positions", image_size=image_size, poses=poses)
        ground = GroundSettings(preset=preset or "vehicles", lifecycle=lifecycle)
        return smooth_on_ground(log, ground, timing, keep_ids=keep_ids)
    _refuse("image boxes", preset=preset, poses=poses)
    frame_s, step = 1 / timing.fps, usual_step(log.frames[log.observed]) or 1
    style = box_style(BoxSettings(lifecycle=lifecycle), frame_s, step * frame_s)
    return look_ahead(log, style, times_of=timing.times_of, image_size=footage.size, keep_ids=keep_ids)


def _refuse(kind: str, **arguments: Any) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise SettingsError(f"{given[0]} does not apply to these tracks, which are {kind}")


def _checked_poses(poses: Any, log: TrackLog) -> np.ndarray | None:
    if poses is None:
        return None
    complaint = "poses must have a 4x4 matrix of a rotation and a shift for every frame, from frame 0"
    matrices = as_floats(poses, complaint)
    is_shaped = matrices.shape[1:] == (4, 4) and len(matrices) > log.frames.max(initial=-1)
    if not (is_shaped and np.allclose(np.linalg.det(matrices), 1, atol=0.05)):
        raise MottrackError(complaint)
    return matrices
