"""`mottrack fuse`: step both sensors in time order, and write one set of tracks for each video frame."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from mottrack.core.history import History
from mottrack.formats.calibration import write_calibration
from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.fusion.fused import FUSED_COLUMNS, FusedTracks
from mottrack.fusion.model import camera_model
from mottrack.fusion.tracker import FusionTracker
from mottrack.jobs.fuse import FuseJob
from mottrack.pipeline.fuse_inputs import FuseInputs, read_inputs
from mottrack.pipeline.radar import add_scores, describe_recording, points_for, reserve_tracks, track_scans
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.radar.tracker import RadarTracker
from mottrack.results import TrackLog
from mottrack.settings import flatten

_SAME_MOMENT_S = 5e-4  # a scan so soon after a frame belongs to it; times are often rounded to milliseconds
_LEAST_AGREEMENT = 0.4


def run(job: FuseJob, progress: Progress) -> Report:
    inputs, report = read_inputs(job), Report()
    with Outputs(*inputs.files) as outputs:
        tracks_path, overlay_path = reserve_tracks(outputs, job.output), None
        if job.overlay is not None:
            from mottrack.formats.video_writer import check_video_name

            check_video_name(job.overlay)
            overlay_path = outputs.reserve(job.overlay)
        if job.refine_calibration is not None:
            inputs = _refined(job, inputs, outputs.reserve(job.refine_calibration), progress, report)
        settings = flatten(job.tracking)
        settings["time_offset_s"] = None  # the calibration has it by now
        tracker = FusionTracker(inputs.calibration, class_names=inputs.rows.class_names, **settings)
        log = track_frames(tracker, inputs, progress)
        write_table(tracks_path, log.columns())
        if overlay_path is not None:
            from mottrack.pipeline.fuse_overlay import write_overlay

            write_overlay(overlay_path, inputs, log, job.tracking.ground.sensor, progress)
    times_s, preset = inputs.frame_times_s + inputs.calibration.time_offset_s, job.tracking.ground.preset
    report.notes[:0] = [
        *describe_recording(inputs.recording, tracker.skipped),
        f"Read {plural(len(inputs.rows), 'box')} as {inputs.rows.reading}.",
    ]
    report.notes.append(
        f"Found {plural(log.track_count, 'track')} in {plural(len(times_s), 'frame')} with the preset {preset}."
    )
    report.notes += _describe_agreement(log, inputs, times_s)
    report.outputs = outputs.destinations
    add_scores(report, inputs.recording.truth_log(times_s), log, preset)
    return report


def track_frames(
    tracker: FusionTracker, inputs: FuseInputs, progress: Progress, *, look_back: bool = False
) -> TrackLog:
    """look_back: keep each track's rows from before its confirmation."""
    recording, detections, times_s = inputs.recording, inputs.detections, inputs.frame_times_s
    offset_s, history = tracker.calibration.time_offset_s, History(FUSED_COLUMNS)
    box_ends = np.searchsorted(inputs.rows.frames, np.arange(len(times_s) + 1)).tolist()
    scan_ends = [0, *np.searchsorted(recording.times_s, times_s + offset_s + _SAME_MOMENT_S, side="right").tolist()]
    wants_rcs = tracker.settings.ground.sensor.min_rcs is not None
    for frame, time_s in enumerate(progress(times_s.tolist(), len(times_s), "Tracking")):
        for index in range(scan_ends[frame], scan_ends[frame + 1]):
            scan = recording[index]
            tracker.update_radar(points_for(scan, wants_rcs), min(scan.time_s, time_s + offset_s))
        tracks = tracker.update_camera(detections[box_ends[frame] : box_ends[frame + 1]], time_s)
        history.add(frame, tracker.tracks(tentative=True) if look_back else tracks)
    return FusedTracks.log_of(history, tracker.class_names)


def _refined(job: FuseJob, inputs: FuseInputs, path: Path, progress: Progress, report: Report) -> FuseInputs:
    from mottrack.fusion.refine import refine_calibration

    recording, rows = inputs.recording, inputs.rows
    tracks = track_scans(
        RadarTracker(**flatten(job.tracking.ground)), progress(recording, len(recording), "Calibrating")
    )
    sure = (
        np.ones(len(rows), bool)
        if rows.scores is None or not len(rows)
        else rows.scores >= np.quantile(rows.scores, 0.25)
    )
    times_s, model = inputs.frame_times_s[rows.frames[sure]], camera_model(job.tracking)
    found = refine_calibration(inputs.calibration, tracks, times_s, rows.boxes[sure], model, job.tracking.ground.sensor)
    write_calibration(path, found.calibration)
    (yaw, pitch, offset_s), (yaw_std, pitch_std, offset_std_s) = found.changes, found.errors
    report.notes.append(
        f"From {found.matches:,} matched boxes, corrected the yaw by {yaw:+.2f} ± {yaw_std:.2f} degrees, the pitch by "
        f"{pitch:+.2f} ± {pitch_std:.2f} degrees and the time offset by "
        f"{1000 * offset_s:+.0f} ± {1000 * offset_std_s:.0f} ms."
    )
    if inputs.calibration.radar_height is None:
        report.notes.append(f"The radar seems to be {found.calibration.radar_height:.2f} m above the ground.")
    return dataclasses.replace(inputs, calibration=found.calibration)


def _describe_agreement(log: TrackLog, inputs: FuseInputs, times_s: np.ndarray) -> list[str]:
    """Compare the sightings that the sensors shared with those that they might have, while both gave data."""
    recording, notes = inputs.recording, []
    if unused := int(np.count_nonzero(recording.times_s > times_s[-1] + 1)):
        notes.append(
            f"The radar goes on for {plural(unused, 'scan')} after the last frame; `mottrack radar` tracks them all."
        )
    assert log.boxes is not None
    filled_s = np.r_[-np.inf, recording.times_s[np.diff(recording.spans)[:, 0] > 0]]
    radar_live = times_s - filled_s[np.searchsorted(filled_s, times_s + _SAME_MOMENT_S) - 1] < 0.5
    box_counts = np.bincount(inputs.rows.frames, minlength=len(times_s)) * radar_live
    sensors = log.extras["sensors"][box_counts[log.frames] > 0]
    both = np.count_nonzero(sensors == "camera+radar")
    possible = min(both + np.count_nonzero(sensors == "radar"), box_counts.sum())
    if possible >= 20 and both >= _LEAST_AGREEMENT * possible:
        notes.append(f"The sensors agree on {both / possible:.0%} of the sightings that they could share.")
    elif box_counts.sum() >= 20:
        notes.append(
            f"The sensors hardly ever agree: on {both:,} of {box_counts.sum():,} boxes. The likely causes: "
            "radar_to_camera is inverted or for other axes, the radar is mirrored or turned (--axes, "
            "--azimuth-positive), the clocks "
            "differ (--time-offset-s, --fps), or the preset is wrong. --overlay shows which; --refine-calibration "
            "mends errors of a few degrees."
        )
    return notes
