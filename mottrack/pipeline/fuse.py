"""`mottrack fuse`: step both sensors in time order, and write one set of tracks for each video frame."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from mottrack.core.history import History
from mottrack.errors import InputError
from mottrack.formats.calibration import write_calibration
from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.fusion.fused import FUSED_COLUMNS, FusedTracks
from mottrack.fusion.model import camera_model
from mottrack.fusion.tracker import FusionTracker
from mottrack.jobs.fuse import FuseJob
from mottrack.pipeline import state
from mottrack.pipeline.fuse_inputs import FuseInputs, read_inputs
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.pipeline.scans import (
    add_scores,
    clock_shift,
    describe_recording,
    points_for,
    reserve_tracks,
    track_scans,
)
from mottrack.pipeline.smooth_ground import smooth_on_ground
from mottrack.pipeline.tracker_input import as_array
from mottrack.pipeline.video_output import reserve_video
from mottrack.radar.tracker import RadarTracker
from mottrack.results import TrackLog
from mottrack.settings import flatten

_SAME_MOMENT_S = 5e-4  # a scan so soon after a frame belongs to it; times are often rounded to milliseconds
_LEAST_AGREEMENT = 0.4


def run(job: FuseJob, progress: Progress) -> Report:
    job = state.with_saved_filters(job)
    inputs, report = read_inputs(job), Report()
    with Outputs(*inputs.files) as outputs:
        saved_state = state.reserve(job.state, outputs)
        tracks_path, overlay_path = reserve_tracks(outputs, job.output), reserve_video(outputs, job.overlay)
        if job.refine_calibration is not None:
            inputs = _refined(job, inputs, outputs.reserve(job.refine_calibration), progress, report)
        times_s = inputs.frame_times_s + inputs.calibration.time_offset_s
        tracker, position = _start_tracker(job, inputs)
        ground, first = tracker.settings.ground, _first_frame(inputs, times_s, int(position["frames"]))
        first_s = min(times_s[first], inputs.recording.times_s[0])
        shift_s = clock_shift(tracker.tracks().time_s, first_s, position["next_s"] - (times_s[first] - first_s))
        log = _track_frames(tracker, inputs, times_s, first, shift_s, progress, look_back=job.smooth)
        if saved_state:
            state.store(saved_state, tracker, job, frames=len(times_s), next_s=times_s[-1] + 1 / inputs.fps + shift_s)
        if job.smooth:
            log = smooth_on_ground(log, ground, times_s.take, 1 / inputs.fps, keep_ids=job.state.used)
            log.extras["sensors"][~log.observed] = ""
        if tracks_path:
            write_table(tracks_path, log.columns())
        if overlay_path:
            from mottrack.pipeline.fuse_overlay import write_overlay

            write_overlay(overlay_path, inputs, log, ground.sensor, progress)
    report.summary = f"{plural(log.track_count, 'track')} in {plural(len(times_s), 'frame')}"
    report.notes = [
        *describe_recording(inputs.recording, tracker.skipped),
        f"Read {plural(len(inputs.rows), 'box')} as {inputs.rows.reading}.",
        *report.notes,
        f"Found {report.summary} with the preset {ground.preset}.",
        *_describe_agreement(log, inputs, times_s),
    ]
    report.outputs = outputs.destinations
    add_scores(report, inputs.recording.truth_log(times_s), log, ground.preset)
    return report


def _start_tracker(job: FuseJob, inputs: FuseInputs) -> tuple[FusionTracker, dict[str, float]]:
    """The tracker, and where it had got to. It runs on the radar's clock, as each file has its own offset."""
    settings = dataclasses.replace(job.tracking, time_offset_s=None)
    calibration = dataclasses.replace(inputs.calibration, time_offset_s=0.0)
    if job.state.resume is None:
        return FusionTracker(calibration, **flatten(settings)), {"frames": 0, "next_s": 0.0}
    tracker, position = state.resume(job.state.resume, FusionTracker, settings)
    for name in ("camera_matrix", "lens", "radar_to_camera"):
        if not np.allclose(getattr(calibration, name), getattr(tracker.calibration, name), atol=1e-4):
            raise InputError(job.calibration, None, f"is not the calibration that {job.state.resume} was saved with")
    tracker.calibration = dataclasses.replace(tracker.calibration, time_offset_s=0.0)
    return tracker, {"frames": 0, "next_s": tracker.tracks().time_s + 1 / inputs.fps} | position


def _first_frame(inputs: FuseInputs, times_s: np.ndarray, done: int) -> int:
    """`done`, if both files go on after that many frames of a saved run. Otherwise they start again."""
    boxes_go_on = inputs.rows.frames.min(initial=done) >= done
    return done if 0 < done < len(times_s) and boxes_go_on and inputs.recording.times_s[0] > times_s[done - 1] else 0


def _track_frames(
    tracker: FusionTracker,
    inputs: FuseInputs,
    times_s: np.ndarray,
    first: int,
    shift_s: float,
    progress: Progress,
    *,
    look_back: bool,
) -> TrackLog:
    """times_s: of the frames, on the radar's clock. look_back: keep each track's rows from before its confirmation."""
    recording, detections, history = inputs.recording, as_array(inputs.rows, tracker), History(FUSED_COLUMNS)
    box_ends = np.searchsorted(inputs.rows.frames, np.arange(len(times_s) + 1)).tolist()
    scan_ends = [0, *np.searchsorted(recording.times_s, times_s + _SAME_MOMENT_S, side="right").tolist()]
    scan_ends[first] = 0
    scan_ends.append(max(scan_ends[-1], np.searchsorted(recording.times_s, times_s[-1] + 1 / inputs.fps)))

    def take_scans(frame: int, latest_s: float) -> None:
        for index in range(scan_ends[frame], scan_ends[frame + 1]):
            scan = recording[index]
            tracker.update_radar(points_for(scan, tracker.uses_rcs), min(scan.time_s, latest_s) + shift_s)

    for frame, time_s in enumerate(progress(times_s[first:].tolist(), len(times_s) - first, "Tracking"), first):
        take_scans(frame, time_s)
        tracks = tracker.update_camera(detections[box_ends[frame] : box_ends[frame + 1]], time_s + shift_s)
        history.add(frame, tracker.tracks(tentative=True) if look_back else tracks)
    take_scans(len(times_s), np.inf)  # those before the next file's first frame
    log = FusedTracks.log_of(history, tracker.class_names)
    return log.replace(times_s=times_s[log.frames])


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
