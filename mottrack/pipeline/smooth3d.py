"""Look-ahead for 3D boxes: the shared steps for their centres, then one size and one front for each track."""

from __future__ import annotations

import numpy as np

from mottrack.core.settings import LifecycleSettings
from mottrack.formats.rows3d import boxes_of
from mottrack.geometry3d import LENGTH, YAW, move_boxes
from mottrack.pipeline.drives import Drive
from mottrack.refine.look_ahead import look_ahead
from mottrack.refine.style import Style
from mottrack.results import TrackLog

_STYLE = Style(link_s=2.0, spread_rate=0.1, noise=0.05, least_support_s=0.08)  # a weak track stays, with its low score
_FILLED_SHARE = 0.65  # of its neighbour's score, for a filled row; so a track that flickers ranks below a steady one


def smooth_drive(log: TrackLog, drive: Drive, lifecycle: LifecycleSettings, keep_ids: bool) -> TrackLog:
    """`log` is in each frame's own axes, and so is the result. In between, a parked car stands still."""
    log = log.take(log.observed)
    if not len(log):
        return log
    style, keep_ids = _STYLE.within(lifecycle, 1 / drive.fps), keep_ids or lifecycle.max_objects is not None
    measured = drive.detections.boxes[drive.source_rows(log)]
    measured[:, YAW] = log.extras["yaw"]
    log, parts, last_id = _with_boxes(log, measured, drive.poses), [], 0
    for number in np.unique(log.classes):
        part = log.take(log.classes == number)
        size_m = float(np.median(np.sqrt(part.extras["l"] * part.extras["w"])))
        times_of = None if drive.times_s is None else drive.times_s.take
        part = look_ahead(part, style._replace(size_m=size_m), times_of=times_of, keep_ids=keep_ids)
        parts.append(part if keep_ids else part.replace(ids=part.ids + last_id))
        last_id += int(part.ids.max(initial=0))
    log = TrackLog.concatenate(parts).in_track_order()
    log, boxes = log.replace(scores=log.scores - ~log.observed * (1 - _FILLED_SHARE) * abs(log.scores)), boxes_of(log)
    for rows in np.split(np.arange(len(log)), np.flatnonzero(np.diff(log.ids)) + 1) if len(log) else []:
        seen = rows[log.detection_index[rows] >= 0]
        headings = np.unwrap(boxes[seen, YAW], period=np.pi)
        headings += np.pi * (np.cos(headings - boxes[seen, YAW]).sum() < 0)
        boxes[rows, YAW] = np.interp(log.frames[rows], log.frames[seen], headings)
        boxes[rows, LENGTH:] = np.median(boxes[seen, LENGTH:], axis=0)
    return _with_boxes(log, boxes, None if drive.poses is None else np.linalg.inv(drive.poses)).in_frame_order()


def _with_boxes(log: TrackLog, boxes: np.ndarray, poses: np.ndarray | None) -> TrackLog:
    """The log with these boxes, and with them and its velocities moved by each frame's pose."""
    assert log.velocities is not None
    velocities = log.velocities
    if poses is not None:
        boxes = move_boxes(poses, log.frames, boxes)
        velocities = np.einsum("nij,nj->ni", poses[log.frames, :3, :3], velocities)
    extras = dict(zip(("yaw", "l", "w", "h"), boxes[:, YAW:].T, strict=True))
    return log.replace(positions=boxes[:, :YAW], velocities=velocities, extras=extras)
