"""`mottrack radar`: read scans, track them, and write tracks, scores and pictures."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from mottrack.core.history import History
from mottrack.errors import InputError, SettingsError
from mottrack.formats.outputs import Outputs
from mottrack.formats.radar import read_recording
from mottrack.formats.table_writer import write_table
from mottrack.formats.ti_capture import ScanDecoder
from mottrack.formats.ti_serial import is_serial_port, live_scans, open_port, send_config
from mottrack.jobs.radar import RadarJob, SerialSettings
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.radar.targets import TARGET_COLUMNS, Targets
from mottrack.radar.tracker import RadarTracker
from mottrack.recording import Recording, Scan
from mottrack.results import TrackLog
from mottrack.settings import flatten

MATCH_M = {"people": 1.0, "vehicles": 3.0}  # a track is on its target within this distance
_OTHER_TRACK_FILES = (".npz", ".npy", ".mat", ".mp4", ".gif", ".png", ".json", ".xlsx", ".zip")


def run(job: RadarJob, progress: Progress) -> Report:
    tracker = RadarTracker(**flatten(job.tracking))
    if is_serial_port(job.source):
        return _run_live(job, tracker, progress)
    if job.serial != SerialSettings():
        raise SettingsError(f"--baud, --control-port, --duration-s and --record need a serial port, not {job.source}")
    recording = read_recording(job.source, job.reading)
    with Outputs(*recording.files) as outputs:
        drafts = _reserve(job, outputs)
        log = track_scans(tracker, progress(recording, len(recording), "Tracking"))
        _write(job, drafts, log, recording, progress)
    report = Report([*describe_recording(recording, tracker.skipped), _found(job, log)], outputs=outputs.destinations)
    if not log.track_count and recording.point_count:
        report.notes.append("Nothing was confirmed. Check --preset and --region; what never moves needs --keep-static.")
    add_scores(report, recording.truth_log(), log, job.tracking.ground.preset)
    return report


def track_scans(
    tracker: RadarTracker, scans: Iterable[Scan], history: History | None = None, *, look_back: bool = False
) -> TrackLog:
    """history: collects the rows, for a caller who may be interrupted. look_back: keep those before confirmation."""
    history, wants_rcs = history or History(TARGET_COLUMNS), tracker.uses_rcs
    for scan in scans:
        targets = tracker.update(points_for(scan, wants_rcs), scan.time_s)
        history.add(scan.frame, tracker.tracks(tentative=True) if look_back else targets)
    return Targets.log_of(history)


def points_for(scan: Scan, wants_rcs: bool) -> np.ndarray:
    if wants_rcs and scan.rcs is None:
        raise SettingsError("min_rcs and match_rcs need a column of RCS or SNR, which the recording lacks")
    return scan.with_rcs() if wants_rcs else scan.points


def reserve_tracks(outputs: Outputs, path: Path) -> Path:
    if path.suffix.lower() in _OTHER_TRACK_FILES:
        raise InputError(path, None, "the tracks are written as CSV; give a name that ends in .csv")
    return outputs.reserve(path)


def describe_recording(recording: Recording, tracker_skipped: Mapping[str, int]) -> list[str]:
    span_s = recording.times_s[-1] - recording.times_s[0]
    counts = f"{plural(len(recording), 'scan')} with {plural(recording.point_count, 'point')} over {span_s:.1f} s"
    return [f"Read {counts}: {recording.reading}.", *_describe_skipped(recording.skipped, tracker_skipped)]


def add_scores(report: Report, truth: TrackLog | None, log: TrackLog, preset: str) -> None:
    if truth is not None and len(truth):
        from mottrack.evaluation.api import evaluate_points

        scores = evaluate_points(truth, log, MATCH_M[preset])
        report.text = f"Against the file's truth, within {MATCH_M[preset]:g} m: {scores.summary()}"


def _describe_skipped(read: Mapping[str, int], tracked: Mapping[str, int]) -> list[str]:
    counts = {**read, "point outside the bounds": tracked["filtered"]}
    counts["unusable point"] = counts.get("unusable point", 0) + tracked["unusable"]
    parts = [f"{reason}: {count:,}" for reason, count in counts.items() if count]
    return [f"Went on past {'; '.join(parts)}."] if parts else []


def _found(job: RadarJob, log: TrackLog) -> str:
    return f"Found {plural(log.track_count, 'track')} with the preset {job.tracking.ground.preset}."


def _reserve(job: RadarJob, outputs: Outputs) -> dict[str, Path]:
    drafts = {"output": reserve_tracks(outputs, job.output)}
    if job.replay is not None:
        from mottrack.formats.video_writer import check_video_name

        check_video_name(job.replay)
        drafts["replay"] = outputs.reserve(job.replay)
    if job.plot is not None:
        if job.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(job.plot, None, "the name of a plot must end in .png, .svg or .pdf")
        drafts["plot"] = outputs.reserve(job.plot)
    return drafts


def _write(
    job: RadarJob, drafts: Mapping[str, Path], log: TrackLog, recording: Recording | None, progress: Progress
) -> None:
    write_table(drafts["output"], log.columns())
    if "replay" in drafts and recording is not None:
        from mottrack.pipeline.radar_replay import write_replay

        write_replay(drafts["replay"], recording, log, job.tracking.ground.sensor, progress)
    if "plot" in drafts:
        from mottrack.render.trajectories import plot_trajectories

        truth = None if recording is None else recording.truth_log()
        plot_trajectories(drafts["plot"], log, truth, MATCH_M[job.tracking.ground.preset])


def _run_live(job: RadarJob, tracker: RadarTracker, progress: Progress) -> Report:
    """Track until the duration ends, the port is lost or a signal comes, and keep what there is in every case."""
    serial, config = job.serial, job.reading.ti_config
    if serial.control_port is not None and config is None:
        raise SettingsError("--control-port needs --ti-config, the commands to send")
    decoder, history, stop = ScanDecoder(job.reading, config), History(TARGET_COLUMNS), None
    kept: list[Scan] = []

    def noting(scans: Iterable[Scan]) -> Iterable[Scan]:
        for scan in scans:
            if job.replay is not None or not kept:
                kept.append(scan)
            yield scan

    with Outputs(config) as outputs:
        drafts = _reserve(job, outputs)
        RadarTracker(**tracker.options()).update(
            [[5.0, 0.0, 0.0, 1.0]], 0.0
        )  # or the port overflows while kernels load
        with ExitStack() as stack:
            port = stack.enter_context(open_port(job.source, serial.baud))
            copy = stack.enter_context(outputs.in_place(serial.record).open("wb", 0)) if serial.record else None
            if serial.control_port is not None and config is not None:
                send_config(serial.control_port, config)
            logging.getLogger("mottrack").warning("Listening on %s. Ctrl-C ends the run and keeps it.", job.source)
            try:
                scans = noting(live_scans(port, decoder, serial.duration_s, copy))
                track_scans(tracker, progress(scans, None, "Tracking"), history)
            except (KeyboardInterrupt, SystemExit) as signal:
                if not kept:
                    raise
                stop = signal
        log = Targets.log_of(history)
        _write(job, drafts, log, Recording.of_scans(kept), progress)
    notes = [f"Read {decoder.reading}.", *_describe_skipped(decoder.skipped, tracker.skipped), _found(job, log)]
    return Report(notes, outputs=outputs.destinations, failed="lost connection" in decoder.skipped, stopped_by=stop)
