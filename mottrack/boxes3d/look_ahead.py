"""Look-ahead for 3D boxes: the shared steps for their centres, then one size and one front for each track."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from mottrack.core.settings import LifecycleSettings
from mottrack.formats.timing import Timing
from mottrack.geometry.boxes3d import LENGTH, YAW, move_boxes
from mottrack.lookahead.steps import look_ahead
from mottrack.lookahead.style import Style
from mottrack.results import BOX3D_EXTRAS, TrackLog

_STYLE = Style(link_s=2.0, spread_rate=0.1, noise=0.05, least_support_s=0.08)  # a weak track stays, with its low score
_FILLED_SHARE = 0.65  # of its neighbour's score, for a filled row; so a track that flickers ranks below a steady one


def smooth_boxes3d(
    log: TrackLog,
    poses: np.ndarray | None,
    lifecycle: LifecycleSettings,
    timing: Timing,
    *,
    keep_ids: bool,
) -> TrackLog:
    """`log` is in each frame's own axes, and so is the result. In between, a parked car stands still."""
    log = log.take(log.observed)
    if not len(log):
        return log
    style = _STYLE.within(lifecycle, 1 / timing.fps)
    keep_ids = keep_ids or lifecycle.max_objects is not None
    log = with_boxes(log, log.boxes3d, poses)
    parts, last_id = [], 0
    for number in np.unique(log.classes):
        part = log.take(log.classes == number)
        size_m = float(np.median(np.sqrt(part.extras["l"] * part.extras["w"])))
        part = look_ahead(part, style._replace(size_m=size_m), times_of=timing.times_of, keep_ids=keep_ids)
        parts.append(part if keep_ids else part.replace(ids=part.ids + last_id))
        last_id += int(part.ids.max(initial=0))
    log = TrackLog.concatenate(parts).in_track_order()
    log = log.replace(scores=np.where(log.observed, log.scores, log.scores - (1 - _FILLED_SHARE) * abs(log.scores)))
    return with_boxes(log, _steady_boxes(log), None if poses is None else np.linalg.inv(poses)).in_frame_order()


def _steady_boxes(log: TrackLog) -> np.ndarray:
    """For a log in track order: each track's boxes with its median size, and the front that most of them have."""
    boxes = log.boxes3d
    starts = np.flatnonzero(np.diff(log.ids, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(log)]):
        seen = start + np.flatnonzero(log.detection_index[start:stop] >= 0)
        headings = np.unwrap(boxes[seen, YAW], period=np.pi)
        if np.cos(headings - boxes[seen, YAW]).sum() < 0:
            headings += np.pi
        boxes[start:stop, YAW] = np.interp(log.frames[start:stop], log.frames[seen], headings)
        boxes[start:stop, LENGTH:] = np.median(boxes[seen, LENGTH:], axis=0)
    return boxes


def with_boxes(log: TrackLog, boxes: np.ndarray, poses: np.ndarray | None = None) -> TrackLog:
    """The log with these boxes, and with them and its velocities moved by each frame's pose."""
    velocities = log.velocities
    if poses is not None:
        boxes = move_boxes(poses, log.frames, boxes)
    if poses is not None and velocities is not None:
        velocities = np.einsum("nij,nj->ni", poses[log.frames, :3, :3], velocities)
    extras = {**log.extras, **dict(zip(BOX3D_EXTRAS, boxes[:, YAW:].T, strict=True))}
    return log.replace(positions=boxes[:, :YAW], velocities=velocities, extras=extras)
