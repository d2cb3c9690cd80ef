"""`track3d`: 3D boxes through one sequence or many."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import Track3DSettings
from mottrack.boxes3d.look_ahead import smooth_boxes3d, with_boxes
from mottrack.boxes3d.tracker import Box3DTracker
from mottrack.errors import InputError, LimitError, MottrackError, SettingsError
from mottrack.file_names import names_other_format
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes3d.drives import Drive, Drives, read_drives
from mottrack.formats.boxes3d.kitti_rig import IMAGE_SIZE
from mottrack.formats.boxes3d.nuscenes import write_nuscenes
from mottrack.formats.inputs import STANDARD_STREAM, noting_inputs
from mottrack.formats.outputs import Outputs
from mottrack.formats.tracks.write import write_log
from mottrack.geometry.boxes3d import YAW, image_boxes
from mottrack.keywords import Track3DKeywords
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.results import TrackLog
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.loop import follow
from mottrack.run.screen import Screen
from mottrack.run.sources.boxes3d import drive_steps, numbered
from mottrack.run.state import Checkpoint
from mottrack.settings import PathName, build, flatten, spells_out

_MOST_SAMPLES = 1_000_000


@spells_out(Track3DSettings)
def track3d(detections: PathName, **settings: Unpack[Track3DKeywords]) -> dict[str, TrackResult]:
    """Do what `mottrack track3d` does, and return each sequence's tracks by its name, as `evaluate_amota` takes them.

    detections: a KITTI or AB3DMOT file, a folder with one for each sequence or class, or nuScenes JSON.
    """
    if not isinstance(path := as_source(detections), Path):
        raise MottrackError("track3d takes a path; give arrays to a Box3DTracker, frame by frame")
    results = run_track3d(path, build(Track3DSettings, settings), no_progress)[0]
    return {name: result.unless_stopped() for name, result in results.items()}


@noting_inputs()
def run_track3d(path: Path, settings: Track3DSettings, progress: Progress) -> tuple[dict[str, TrackResult], Report]:
    checkpoint = Checkpoint(settings.state.resume, settings.state.save_state)
    settings = checkpoint.with_filters(settings)
    resumed, shown = checkpoint.tracker(Box3DTracker, settings.tracking), settings.pictures
    found = read_drives(path, settings.reading, _affinity_classes(settings), checkpoint.position.origin)
    drives = found.drives
    if (shown.replay or shown.overlay or checkpoint.used) and len(drives) > 1:
        raise SettingsError(
            f"pictures and saved states are of one sequence, and there are {len(drives)}; "
            f"add --sequence {drives[0].name}"
        )
    footage = Footage(shown.video, settings.reading.fps if shown.video and shown.video.is_dir() else None, None)
    size = settings.image_size or footage.size or IMAGE_SIZE
    report = Report()
    with Outputs(report) as outputs:
        checkpoint.reserve(outputs)
        drafts = [outputs.reserve(path) for path in _result_paths(settings.output, drives)] if settings.output else []
        replay, overlay = Screen(outputs, shown.replay), Screen(outputs, shown.overlay)
        logs = []
        for drive in progress(drives, len(drives), "Tracking"):
            log = _track(drive, resumed or _new_tracker(drive, settings), checkpoint, settings.smooth)
            logs.append(log if drive.tokens else _with_image_boxes(log, drive, size))
        _write(drafts, drives, logs, found.meta)
        if replay.is_used or overlay.is_used:
            from mottrack.run.pictures import boxes3d as pictures

            drive, drawn = drives[0], pictures.confident(logs[0], shown.draw_above)
            if (video := footage.video) is not None:
                overlay.play(pictures.overlay(drive, drawn, video, progress), video.fps, video.pixel_aspect)
            if replay.is_used:
                replay.play(pictures.replay(drive, drawn, progress), drive.timing.fps)
        _describe(found, logs, settings, report)
        footage.tell(report)
    if settings.output and settings.output.is_dir():
        report.outputs = [settings.output, *(path for path in report.outputs if path.parent != settings.output)]
    return {drive.name: TrackResult.of(log, report) for drive, log in zip(drives, logs, strict=True)}, report


def _affinity_classes(settings: Track3DSettings) -> list[str]:
    return [name for name, _, _ in settings.tracking.affinity if name]


def _new_tracker(drive: Drive, settings: Track3DSettings) -> Box3DTracker:
    values = flatten(settings.tracking)
    if drive.rig and settings.tracking.field_of_view_deg is None:
        values["field_of_view_deg"] = drive.rig.field_of_view_deg
    names = numbered(drive.detections.names, {})[1]
    names = numbered(np.array(_affinity_classes(settings), str), names)[1]  # which this sequence may lack
    return Box3DTracker(drive.timing.fps, class_names=names, **values)


def _track(drive: Drive, tracker: Box3DTracker, checkpoint: Checkpoint, smooths: bool) -> TrackLog:
    rows, timing, history = drive.detections, drive.timing, History(tracker)
    first = checkpoint.position.first_frame(int(rows.frames[0]) if len(rows) else None)
    clock = Clock(checkpoint.position, tracker.time_s, float(timing.times_of(first)), 1 / timing.fps, first=first)
    if smooths:
        tracker.serve_look_ahead()
    follow(drive_steps(drive, tracker, first), tracker, clock, [history])
    checkpoint.save(tracker, clock.position(timing.frame_count, timing.end_s)._replace(origin=drive.origin))
    log = history.to_log()
    if not smooths:
        return log
    log = log.take(log.observed)
    measured = rows.boxes[drive.source_rows(log)]
    measured[:, YAW] = log.extras["yaw"]  # the tracker has settled which end is the front
    return smooth_boxes3d(
        with_boxes(log, measured), drive.poses, tracker.settings.lifecycle, timing, keep_ids=checkpoint.used
    )


def _with_image_boxes(log: TrackLog, drive: Drive, image_size: tuple[int, int]) -> TrackLog:
    """A detection's own image box; else the projected one, without predictions out of view; else the track's last."""
    boxes = np.zeros((len(log), 4))
    boxes[log.observed] = drive.detections.image_boxes[drive.source_rows(log)]
    if drive.rig is None:
        order = np.lexsort((log.frames, log.ids))
        boxes[order] = boxes[order[np.maximum.accumulate(np.where(log.observed[order], np.arange(len(log)), 0))]]
        return log.replace(boxes=boxes)
    lacking = (boxes[:, 2:] <= boxes[:, :2]).any(axis=1)
    boxes[lacking] = image_boxes(log.boxes3d[lacking], drive.rig.projection, image_size)
    return log.replace(boxes=boxes).take(log.observed | (boxes[:, 2:] > boxes[:, :2]).all(axis=1))


def _result_paths(output: Path, drives: list[Drive]) -> list[Path]:
    suffix = "" if output.is_dir() else output.suffix.lower()
    suffix = ".txt" if output == STANDARD_STREAM else suffix
    if suffix in (".txt", ".csv") and len(drives) > 1:
        raise InputError(
            output, None, f"holds one sequence, and there are {len(drives)}; name a folder, or add --sequence"
        )
    if drives[0].tokens and suffix not in (".json", ".csv"):
        raise InputError(
            output, None, "must end in .json or .csv: nuScenes boxes have no camera, which KITTI results need"
        )
    if suffix == ".json" and max(drive.timing.frame_count for drive in drives) > _MOST_SAMPLES:
        raise LimitError(f"nuScenes results list every frame, and their limit is {_MOST_SAMPLES:,} frames a sequence")
    if suffix in (".txt", ".csv", ".json"):
        return [output]
    if names_other_format(suffix):
        raise InputError(output, None, "must be a folder, or end in .txt, .csv or .json")
    return [output / f"{drive.name}.txt" for drive in drives]


def _write(drafts: list[Path], drives: list[Drive], logs: list[TrackLog], meta: Mapping[str, Any]) -> None:
    if drafts and drafts[0].suffix.lower() == ".json":
        scenes = {
            drive.name: (drive.tokens or [f"{drive.name}_{frame:04}" for frame in range(drive.timing.frame_count)], log)
            for drive, log in zip(drives, logs, strict=True)
        }
        write_nuscenes(drafts[0], scenes, meta)
        return
    for draft, log in zip(drafts, logs, strict=False):
        write_log(draft, log)


def _describe(found: Drives, logs: list[TrackLog], settings: Track3DSettings, report: Report) -> None:
    drives, least = found.drives, settings.tracking.min_score
    scores = np.concatenate([drive.detections.scores for drive in drives])
    track_count = sum(log.track_count for log in logs)
    summary = f"{plural(track_count, 'track')} from {plural(len(scores), 'detection')}"
    motion = "without" if drives[0].poses is None else "with"
    notes = [f"{summary} in {plural(len(drives), 'sequence')}, {motion} ego motion.", *found.notes]
    if len(scores) and not track_count and least is not None:
        notes.append(f"Scores run from {scores.min():g} to {scores.max():g}, and --min-score is {least:g}.")
    report.notes, report.summary = notes, summary
