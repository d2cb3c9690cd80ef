"""`mottrack track3d`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.boxes3d.results import COLUMNS, log_of
from mottrack.boxes3d.tracker import Box3DTracker
from mottrack.core.history import History
from mottrack.errors import InputError, LimitError, SettingsError
from mottrack.formats.kitti import write_kitti
from mottrack.formats.kitti_rig import IMAGE_SIZE
from mottrack.formats.nuscenes import write_nuscenes
from mottrack.formats.outputs import STANDARD_STREAM, Outputs
from mottrack.formats.rows3d import boxes_of
from mottrack.formats.table_writer import write_table
from mottrack.geometry3d import image_boxes
from mottrack.jobs.track3d import Track3DJob
from mottrack.pipeline import state
from mottrack.pipeline.drives import Drive, read_drives
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.results import TrackLog
from mottrack.settings import flatten

_MOST_SAMPLES = 1_000_000


def run(job: Track3DJob, progress: Progress) -> Report:
    job = state.with_saved_filters(job)
    resumed, position = state.resume(job.state.resume, Box3DTracker, job.tracker) if job.state.resume else (None, {})
    origin = (position["latitude"], position["longitude"], position["altitude"]) if "latitude" in position else None
    found, shown = read_drives(job, origin), job.pictures
    drives, video = found.drives, None
    if (shown.replay or shown.overlay or job.state.used) and len(drives) > 1:
        raise SettingsError(
            f"pictures and saved states are of one sequence, and there are {len(drives)}; "
            f"add --sequence {drives[0].name}"
        )
    if shown.video:
        from mottrack.formats.video import open_video

        video = open_video(shown.video, job.fps if shown.video.is_dir() else None)
    size = job.image_size or (video.size if video else IMAGE_SIZE)
    with Outputs(*found.files, *(video.files if video else ())) as outputs:
        saved_state = state.reserve(job.state, outputs)
        drafts = [outputs.reserve(path) for path in _result_paths(job.output, drives)]
        replay, overlay = (path and outputs.reserve(path) for path in (shown.replay, shown.overlay))
        logs = []
        for drive in progress(drives, len(drives), "Tracking"):
            tracker = resumed or _new_tracker(drive, job)
            log, end = _track(drive, tracker, position, job)
            logs.append(log if drive.tokens else _with_image_boxes(log, drive, size))
            if saved_state:
                state.store(saved_state, tracker, job, **end)
        _write(drafts, drives, logs, found.meta)
        if replay or overlay:
            from mottrack.pipeline.pictures3d import confident, draw_overlay, draw_replay

            drawn = confident(logs[0], shown.draw_above)
            if video is not None and overlay:
                draw_overlay(drives[0], drawn, video, overlay, progress)
            if replay:
                draw_replay(drives[0], drawn, replay, progress)
    detections, tracks = sum(len(drive.detections) for drive in drives), sum(log.track_count for log in logs)
    notes = [
        f"{plural(tracks, 'track')} from {plural(detections, 'detection')} in {plural(len(drives), 'sequence')}, "
        f"{'with' if drives[0].poses is not None else 'without'} ego motion.",
        *found.notes,
    ]
    if detections and not tracks and job.tracker.min_score is not None:
        scores = np.concatenate([drive.detections.scores for drive in drives])
        notes.append(
            f"Scores run from {scores.min():g} to {scores.max():g}, and --min-score is {job.tracker.min_score:g}."
        )
    return Report(
        notes,
        summary=f"{plural(tracks, 'track')} from {plural(detections, 'detection')}",
        outputs=[path for path in (job.output, shown.replay, shown.overlay, job.state.save_state) if path],
    )


def _new_tracker(drive: Drive, job: Track3DJob) -> Box3DTracker:
    settings = flatten(job.tracker)
    if drive.rig and job.tracker.field_of_view_deg is None:
        settings["field_of_view_deg"] = drive.rig.field_of_view_deg
    # A class that an affinity names may be absent from this sequence.
    names = _numbered({}, [*np.unique(drive.detections.names), *(name for name, _, _ in job.tracker.affinity if name)])
    return Box3DTracker(drive.fps, class_names=names, **settings)


def _numbered(known: Mapping[int, str], names: Iterable[str]) -> dict[int, str]:
    """The known classes, and a new number for each other name. Letter case does not count."""
    classes = dict(known)
    for name in names:
        if name.lower() not in map(str.lower, classes.values()):
            classes[max(classes, default=-1) + 1] = str(name)
    return classes


def _track(
    drive: Drive, tracker: Box3DTracker, position: Mapping[str, float], job: Track3DJob
) -> tuple[TrackLog, dict[str, float]]:
    """The tracks, and the position from which another file can go on. `position` is that of the file before."""
    rows, history = drive.detections, History(COLUMNS)
    names, inverse = np.unique(rows.names, return_inverse=True)
    class_names = _numbered(tracker.class_names, names)
    numbers = {name.lower(): number for number, name in class_names.items()}
    classes = np.array([numbers[name.lower()] for name in names], float)[inverse]
    detections = np.column_stack([rows.boxes, rows.scores, classes, rows.velocities])
    # A later file either goes on with the frame numbers or starts them again.
    frame, start = int(position.get("frames", 0)), 0
    frame = frame if len(rows) and 0 <= frame <= rows.frames[0] else 0
    offset_s = position.get("next_s", 0.0) - drive.time_s(frame)
    while frame < drive.frame_count and not (tracker.idle and start == len(rows)):
        frame = int(rows.frames[start]) if tracker.idle else frame
        stop = int(rows.frames.searchsorted(frame + 1))
        pose = None if drive.poses is None else drive.poses[frame]
        tracks = tracker.update(detections[start:stop], drive.time_s(frame) + offset_s, pose)
        history.add(frame, tracker.tracks(tentative=True) if job.smooth else tracks)
        frame, start = frame + 1, stop
    log = log_of(*history.finish())
    log = log.replace(class_names=class_names, times_s=log.times_s - offset_s)
    if job.smooth:
        from mottrack.pipeline.smooth3d import smooth_drive

        log = smooth_drive(log, drive, tracker.settings.lifecycle, keep_ids=job.state.used)
    end = {"frames": drive.frame_count, "next_s": drive.time_s(drive.frame_count - 1) + 1 / drive.fps + offset_s}
    return log, end | dict(zip(("latitude", "longitude", "altitude"), drive.origin or (), strict=False))


def _with_image_boxes(log: TrackLog, drive: Drive, image_size: tuple[int, int]) -> TrackLog:
    """A detection's own image box; else the projected one, without predictions out of view; else the track's last."""
    boxes = np.zeros((len(log), 4))
    boxes[log.observed] = drive.detections.image_boxes[drive.source_rows(log)]
    if drive.rig is None:
        order = np.lexsort((log.frames, log.ids))
        boxes[order] = boxes[order[np.maximum.accumulate(np.arange(len(log)) * log.observed[order])]]
        return log.replace(boxes=boxes)
    lacking = (boxes[:, 2:] <= boxes[:, :2]).any(axis=1)
    boxes[lacking] = image_boxes(boxes_of(log)[lacking], drive.rig.projection, image_size)
    return log.replace(boxes=boxes).take(log.observed | (boxes[:, 2:] > boxes[:, :2]).all(axis=1))


def _result_paths(output: Path, drives: list[Drive]) -> list[Path]:
    suffix = ".txt" if output == STANDARD_STREAM else "" if output.is_dir() else output.suffix.lower()
    if suffix in (".txt", ".csv") and len(drives) > 1:
        raise InputError(
            output, None, f"holds one sequence, and there are {len(drives)}; name a folder, or add --sequence"
        )
    if drives[0].tokens and suffix not in (".json", ".csv"):
        raise InputError(
            output, None, "must end in .json or .csv: nuScenes boxes have no camera, which KITTI results need"
        )
    if suffix == ".json" and max(drive.frame_count for drive in drives) > _MOST_SAMPLES:
        raise LimitError(f"nuScenes results list every frame, and their limit is {_MOST_SAMPLES:,} frames a sequence")
    return [output] if suffix in (".txt", ".csv", ".json") else [output / f"{drive.name}.txt" for drive in drives]


def _write(drafts: list[Path], drives: list[Drive], logs: list[TrackLog], meta: Mapping[str, Any]) -> None:
    suffix = drafts[0].suffix.lower()
    if suffix == ".json":
        scenes = {
            drive.name: (drive.tokens or [f"{drive.name}_{frame:04}" for frame in range(drive.frame_count)], log)
            for drive, log in zip(drives, logs, strict=True)
        }
        write_nuscenes(drafts[0], scenes, meta)
    elif suffix == ".csv":
        write_table(drafts[0], logs[0].columns(), {"score": 6, "yaw": 4})
    else:
        for draft, log in zip(drafts, logs, strict=True):
            write_kitti(draft, log)
