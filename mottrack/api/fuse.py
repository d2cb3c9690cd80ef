"""`fuse`: a radar and a camera into one set of tracks, with a row for each in each video frame."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import FuseSettings, TrackRadarSettings
from mottrack.api.track_radar import as_recording, run_radar, score_against_truth
from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.inputs import noting_inputs
from mottrack.formats.outputs import Outputs
from mottrack.formats.radar.calibration import read_calibration, write_calibration
from mottrack.formats.timing import Timing
from mottrack.fusion.agreement import describe_agreement
from mottrack.fusion.model import camera_model
from mottrack.fusion.tracker import FusionTracker
from mottrack.geometry.projection import Calibration
from mottrack.keywords import FuseKeywords
from mottrack.radar.look_ahead import smooth_on_ground
from mottrack.radar.remarks import describe_doppler
from mottrack.radar.settings import RadarSettings
from mottrack.recording import Recording
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.loop import follow
from mottrack.run.records import Records, Sequel
from mottrack.run.screen import Screen
from mottrack.run.sources.fused import FusedSource, frames_to_fuse, listed_times, sized
from mottrack.run.sources.scans import describe_recording, with_chosen_motion
from mottrack.run.state import Checkpoint
from mottrack.settings import PathName, build, flatten, spells_out

_WEAK_SHARE = 0.25  # of the boxes, which calibration leaves out as they are the least exact


@spells_out(FuseSettings)
def fuse(
    radar: PathName | Recording,
    detections: Any,
    calibration: PathName | Calibration,
    preset: Literal["people", "vehicles"] = "vehicles",
    **settings: Unpack[FuseKeywords],
) -> TrackResult:
    """Do what `mottrack fuse` does, and return every track in every frame, with the counts in metres.

    radar: a file, or what `read_radar` returned. detections: as `track` takes them.
    calibration: a file, or what `read_calibration` returned.
    """
    chosen = build(FuseSettings, {**settings, "preset": preset})
    return run_fuse(
        as_source(radar), as_source(detections), as_source(calibration), chosen, no_progress
    ).unless_stopped()


@noting_inputs()
def run_fuse(
    radar: Path | Recording,
    detections: Any,
    calibration: Path | Calibration,
    settings: FuseSettings,
    progress: Progress,
) -> TrackResult:
    checkpoint = Checkpoint(settings.state.resume, settings.state.save_state)
    settings, report = checkpoint.with_filters(settings), Report()
    source = _read(radar, detections, calibration, settings)
    with Outputs(report) as outputs:
        checkpoint.reserve(outputs)
        records = Records(outputs, settings.output, "positions", settings.counting, source.fps)
        screen = Screen(outputs, settings.overlay)
        if settings.refine_calibration is not None:
            path = outputs.reserve(settings.refine_calibration)
            source = dataclasses.replace(source, calibration=_refined(source, settings, progress, report))
            write_calibration(path, source.calibration)
        tracker = _tracker(source, _name_of(calibration), settings, checkpoint)
        source = dataclasses.replace(
            source, recording=with_chosen_motion(source.recording, tracker.settings.ground.sensor)
        )
        ground, recording, times_s = tracker.settings.ground, source.recording, source.times_s
        timing = Timing(source.fps, len(times_s), np.arange(len(times_s)), times_s)
        first = source.first_frame(checkpoint.position)
        lead_s = max(times_s[first] - recording.times_s[0], 0.0)
        clock = Clock(checkpoint.position, tracker.time_s, times_s[first], 1 / source.fps, first=first, lead_s=lead_s)
        history = History(tracker)
        if settings.smooth:
            tracker.serve_look_ahead()
        follow(source.steps(tracker, first, progress), tracker, clock, [history])
        log = history.to_log()
        if settings.smooth:
            log = smooth_on_ground(log, ground, timing, keep_ids=checkpoint.used)
        report.summary = f"{plural(log.track_count, 'track')} in {plural(len(times_s), 'frame')}"
        report.notes = [
            *describe_recording(recording, tracker.skipped),
            f"Read {plural(len(source.rows), 'box')} from {source.rows.path} as {source.rows.reading}.",
            *report.notes,
            *describe_doppler(tracker.doppler),
            f"Found {report.summary} with the preset {ground.preset}.",
            *describe_agreement(log, recording, source.rows.frames, times_s),
        ]
        counts = records.add_run(log, timing, range(first, len(times_s)), report, Sequel(checkpoint, tracker, clock))
        if screen.is_used:
            from mottrack.run.pictures.fused import overlay

            screen.play(overlay(source, log, ground.sensor, progress), source.fps)
        if source.video is not None:
            source.video.tell(report)
    accuracy = score_against_truth(recording.truth_log(times_s), log, report)
    return TrackResult.of(log, report, counts, accuracy)


def _name_of(calibration: Path | Calibration) -> Path:
    return calibration if isinstance(calibration, Path) else Path("calibration")


def _read_calibration(given: Path | Calibration, settings: FuseSettings) -> Calibration:
    camera = settings.camera_calibration
    if isinstance(given, Path):
        calibration = read_calibration(given, camera)
    elif isinstance(given, Calibration) and camera is None:
        calibration = given
    else:
        raise SettingsError(
            "calibration must be a path, or, without camera_calibration, what read_calibration returned"
        )
    if settings.tracking.time_offset_s is not None:
        calibration = dataclasses.replace(calibration, time_offset_s=settings.tracking.time_offset_s)
    return calibration


def _read(radar: Path | Recording, detections: Any, given: Path | Calibration, settings: FuseSettings) -> FusedSource:
    calibration = _read_calibration(given, settings)
    recording = as_recording(radar, settings.radar_reading)
    table = settings.frame_times
    listed = None if table is None else listed_times(table, settings.radar_reading.time_unit)
    fps = listed.fps if listed and settings.video else settings.fps
    footage = Footage(settings.video, fps, settings.reading.image_size, detections)
    calibration = sized(_name_of(given), calibration, footage.size)
    footage.facts = dataclasses.replace(footage.facts, size=calibration.image_size)
    rows = footage.read(detections, "detections", settings.reading).in_frame_order()

    timing = listed or footage.timing(rows)
    count = timing.frame_count if footage.video is None else len(footage.video)
    if table is not None:
        with_boxes = int(rows.frames.max(initial=-1)) + 1
        count = max(count, with_boxes)
        if count > timing.frame_count + 1:
            raise InputError(table, None, f"has the times of {timing.frame_count:,} frames, but there are {count:,}")
        if settings.state.save_state and footage.video is None:  # the table may cover the later files too
            scanned = np.searchsorted(timing.known_times_s + calibration.time_offset_s, recording.times_s[-1], "right")
            count = max(int(timing.known_frames[max(scanned - 1, 0)]) + 1, with_boxes)
    is_open_ended = footage.video is None and table is None
    times_s = frames_to_fuse(timing, count, recording, calibration.time_offset_s, is_open_ended)
    return FusedSource(recording, rows, calibration, times_s, timing.fps, footage.video)


def _tracker(source: FusedSource, name: Path, settings: FuseSettings, checkpoint: Checkpoint) -> FusionTracker:
    """It runs on the radar's clock, as each file has its own offset."""
    tracking = dataclasses.replace(settings.tracking, time_offset_s=None)
    calibration, values = source.calibration, flatten(tracking)
    values["max_doppler_mps"] = values["max_doppler_mps"] or source.recording.max_doppler_mps
    tracker = checkpoint.tracker(FusionTracker, tracking) or FusionTracker(calibration, **values)
    if settings.covariance:
        tracker.log_covariances()
    for part in ("camera_matrix", "lens", "radar_to_camera"):
        if settings.state.resume and not np.allclose(
            getattr(calibration, part), getattr(tracker.calibration, part), atol=1e-4
        ):
            raise InputError(name, None, f"is not the calibration that {settings.state.resume} was saved with")
    tracker.calibration = dataclasses.replace(tracker.calibration, time_offset_s=0.0)
    return tracker


def _refined(source: FusedSource, settings: FuseSettings, progress: Progress, report: Report) -> Calibration:
    from mottrack.fusion.refine import refine_calibration

    ground, rows = settings.tracking.ground, source.rows
    without_truth = dataclasses.replace(source.recording, truth=None)
    tracks = run_radar(without_truth, TrackRadarSettings(tracking=RadarSettings(ground=ground)), progress)
    if rows.scores is not None and len(rows):
        rows = rows.take(rows.scores >= np.quantile(rows.scores, _WEAK_SHARE))
    times_s, model = source.frame_times_s[rows.frames], camera_model(settings.tracking)
    found = refine_calibration(source.calibration, tracks, times_s, rows.boxes, model, ground.sensor)
    (yaw, pitch, offset_s), (yaw_std, pitch_std, offset_std_s) = found.changes, found.errors
    report.notes.append(
        f"From {found.matches:,} matched boxes, corrected the yaw by {yaw:+.2f} ± {yaw_std:.2f} degrees, the pitch by "
        f"{pitch:+.2f} ± {pitch_std:.2f} degrees and the time offset by "
        f"{1000 * offset_s:+.0f} ± {1000 * offset_std_s:.0f} ms."
    )
    if source.calibration.radar_height is None:
        report.notes.append(f"The radar seems to be {found.calibration.radar_height:.2f} m above the ground.")
    return found.calibration
