"""`mottrack radar` on a file. `radar_live` has serial ports."""

from __future__ import annotations

import numpy as np

from mottrack.errors import SettingsError
from mottrack.formats.clock import usual_step
from mottrack.formats.outputs import Outputs
from mottrack.formats.radar import read_recording
from mottrack.formats.table_writer import write_table
from mottrack.formats.ti_serial import is_serial_port
from mottrack.jobs.radar import RadarJob, SerialSettings
from mottrack.pipeline import state
from mottrack.pipeline.radar_pictures import RadarPictures
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.pipeline.scans import add_scores, clock_shift, describe_recording, reserve_tracks, track_scans
from mottrack.pipeline.smooth_ground import smooth_on_ground
from mottrack.radar.tracker import FIRST_STEP_S, RadarTracker
from mottrack.settings import flatten


def run(job: RadarJob, progress: Progress) -> Report:
    if job.state.resume is None:
        tracker = RadarTracker(**flatten(job.tracking))
    else:
        tracker, _ = state.resume(job.state.resume, RadarTracker, job.tracking)
    if is_serial_port(job.source):
        from mottrack.pipeline import radar_live

        return radar_live.run(job, tracker, progress)
    if job.serial != SerialSettings():
        raise SettingsError(f"--baud, --control-port, --duration-s and --record need a serial port, not {job.source}")
    recording, ground = read_recording(job.source, job.reading), tracker.settings.ground
    if not (job.output or job.replay or job.plot or job.state.save_state) and recording.truth is None:
        raise SettingsError("nothing would be written; give -o tracks.csv, --replay replay.mp4 or both")
    with Outputs(*recording.files) as outputs:
        saved_state, tracks_path = state.reserve(job.state, outputs), reserve_tracks(outputs, job.output)
        pictures, times_s = RadarPictures(job, outputs), recording.times_s
        scan_s, last_s = usual_step(times_s) or FIRST_STEP_S, tracker.tracks().time_s
        shift_s = clock_shift(last_s, times_s[0], last_s + scan_s)
        log = track_scans(tracker, progress(recording, len(recording), "Tracking"), shift_s, look_back=job.smooth)
        if saved_state:
            state.store(saved_state, tracker)
        if job.smooth:
            log = smooth_on_ground(
                log,
                ground,
                lambda frames: np.interp(frames, recording.frames, times_s),
                scan_s,
                keep_ids=job.state.used,
            )
        if tracks_path:
            write_table(tracks_path, log.columns())
        pictures.draw(log, recording, ground, progress)
    summary = f"{plural(log.track_count, 'track')} in {plural(len(recording), 'scan')}"
    notes = [*describe_recording(recording, tracker.skipped), f"Found {summary} with the preset {ground.preset}."]
    if not log.track_count and recording.point_count:
        notes.append("Nothing was confirmed. Check --preset and --region; what never moves needs --keep-static.")
    report = Report(notes, summary=summary, outputs=outputs.destinations)
    add_scores(report, recording.truth_log(), log, ground.preset)
    return report
