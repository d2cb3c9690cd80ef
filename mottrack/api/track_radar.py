"""`track_radar`: point clouds through a recording or from a serial port."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import Span, TrackRadarSettings
from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.evaluation.settings import DEFAULT_DISTANCE_M
from mottrack.formats.inputs import note_input, noting_inputs
from mottrack.formats.outputs import Outputs
from mottrack.formats.radar.read import read_recording
from mottrack.formats.radar.settings import RadarReadSettings
from mottrack.formats.radar.ti_capture import configured_max_doppler
from mottrack.formats.radar.ti_serial import is_serial_port
from mottrack.formats.timing import Timing, usual_step
from mottrack.keywords import TrackRadarKeywords
from mottrack.radar.look_ahead import smooth_on_ground
from mottrack.radar.remarks import describe_doppler, describe_preset
from mottrack.radar.tracker import FIRST_STEP_S, RadarTracker
from mottrack.recording import Recording
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.results import TrackLog
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.loop import Sink, follow
from mottrack.run.records import Records, Sequel
from mottrack.run.screen import Screen
from mottrack.run.sources.scans import (
    CaptureCopy,
    LiveScans,
    describe_recording,
    describe_skipped,
    load_kernels,
    scan_steps,
    with_chosen_motion,
)
from mottrack.run.state import Checkpoint
from mottrack.settings import PathName, build, flatten, given_names, refuse_given, spells_out
from mottrack.signals import catching_signals

if TYPE_CHECKING:
    from mottrack.evaluation.scores import Scores

_FASTEST_REPLAY_FPS = 1000.0


@spells_out(TrackRadarSettings)
def track_radar(
    source: PathName | Recording,
    preset: Literal["people", "vehicles"] = "vehicles",
    **settings: Unpack[TrackRadarKeywords],
) -> TrackResult:
    """Do what `mottrack radar` does, and return every track in every scan, with the counts in metres.

    source: a file, a serial port, or what `read_radar` returned. If it has a truth, the result has its `accuracy`.
    """
    chosen = build(TrackRadarSettings, {**settings, "preset": preset})
    source = as_source(source)
    if not (isinstance(source, Path) and is_serial_port(source)):
        source = as_recording(source, chosen.reading)
    return run_radar(source, chosen, no_progress).unless_stopped()


def as_recording(source: Path | Recording, reading: RadarReadSettings) -> Recording:
    if isinstance(source, Path):
        return read_recording(source, reading)
    if not isinstance(source, Recording):
        raise MottrackError(f"the radar's data is a {type(source).__name__}; give a path, or what read_radar returned")
    if names := given_names(reading):
        raise SettingsError(f"{names[0]} describes a file; give it to read_radar")
    return source


def score_against_truth(truth: TrackLog | None, log: TrackLog, report: Report) -> Scores | None:
    if truth is None or not len(truth):
        return None
    from mottrack.evaluation.api import evaluate_points

    scores = evaluate_points(truth, log)
    report.add_result(f"Against the file's truth, within {DEFAULT_DISTANCE_M:g} m: {scores.summary()}", "")
    return scores


@noting_inputs()
def run_radar(source: Path | Recording, settings: TrackRadarSettings, progress: Progress) -> TrackResult:
    """source: a recording, or a serial port."""
    if isinstance(source, Recording):
        return _Run(settings, progress, source.max_doppler_mps).recorded(source)
    return _Run(settings, progress, configured_max_doppler(settings.reading.ti_config)).live(source)


def _part_of(recording: Recording, scan_s: float, span: Span) -> Recording:
    by_scan = Timing(1 / scan_s, len(recording), np.arange(len(recording)), recording.times_s)
    scans = by_scan.frames_between(span.start, span.end)
    return recording.part(slice(scans.start, scans.stop))


class _Run:
    def __init__(self, settings: TrackRadarSettings, progress: Progress, max_doppler_mps: float | None) -> None:
        """max_doppler_mps: as the sensor's own files have it."""
        self.settings, self.progress = settings, progress
        self.checkpoint = Checkpoint(settings.state.resume, settings.state.save_state)
        resumed = self.checkpoint.tracker(RadarTracker, settings.tracking)
        values = flatten(settings.tracking)
        values["max_doppler_mps"] = values["max_doppler_mps"] or max_doppler_mps
        self.tracker = resumed or RadarTracker(**values)
        if settings.covariance:
            self.tracker.log_covariances()
        self.ground = self.tracker.settings.ground
        self.report = Report()

    def _reserve_pictures(self, outputs: Outputs) -> None:
        plot = self.settings.plot
        if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(plot, None, "the name of a plot must end in .png, .svg or .pdf")
        self.screen = Screen(outputs, self.settings.replay)
        self.plot = plot and outputs.reserve(plot)

    def _draw(self, log: TrackLog, recording: Recording) -> None:
        if self.screen.is_used:
            from mottrack.run.pictures.radar import replay

            fps = min(1 / (usual_step(recording.times_s) or FIRST_STEP_S), _FASTEST_REPLAY_FPS)
            self.screen.play(replay(recording, log, self.ground.sensor, self.progress), fps)
        if self.plot:
            from mottrack.render.trajectories import plot_trajectories

            plot_trajectories(self.plot, log, recording.truth_log(), DEFAULT_DISTANCE_M)

    def recorded(self, recording: Recording) -> TrackResult:
        settings, tracker, report, checkpoint = self.settings, self.tracker, self.report, self.checkpoint
        refuse_given(settings.serial, flatten(settings.serial), "needs a serial port, not a recording")
        scan_s = usual_step(recording.times_s) or FIRST_STEP_S
        timing = Timing(1 / scan_s, int(recording.frames[-1]) + 1, recording.frames, recording.times_s)
        recording = with_chosen_motion(_part_of(recording, scan_s, settings.span), self.ground.sensor)
        part = range(int(recording.frames[0]), int(recording.frames[-1]) + 1)
        for path in recording.files:
            note_input(path)
        with Outputs(report) as outputs:
            checkpoint.reserve(outputs)
            records = Records(outputs, settings.output, "positions", settings.counting, 1 / scan_s)
            self._reserve_pictures(outputs)
            clock = Clock(checkpoint.position, tracker.time_s, recording.times_s[0], scan_s, first=part.start)
            history = History(tracker)
            if settings.smooth:
                tracker.serve_look_ahead()
            scans = self.progress(recording, len(recording), "Tracking")
            follow(scan_steps(scans, tracker.uses_rcs), tracker, clock, [history])
            log = history.to_log()
            if settings.smooth:
                log = smooth_on_ground(log, self.ground, timing, keep_ids=checkpoint.used)
            report.summary = f"{plural(log.track_count, 'track')} in {plural(len(recording), 'scan')}"
            report.notes += describe_recording(recording, tracker.skipped)
            report.notes += describe_doppler(tracker.doppler) + describe_preset(recording, self.ground.preset)
            report.notes.append(f"Found {report.summary} with the preset {self.ground.preset}.")
            if not log.track_count and recording.point_count:
                report.notes.append(
                    "Nothing was confirmed. Check --preset and --region; what never moves needs --keep-static."
                )
            counts = records.add_run(log, timing, part, report, Sequel(checkpoint, tracker, clock))
            self._draw(log, recording)
        return TrackResult.of(log, report, counts, score_against_truth(recording.truth_log(), log, report))

    def live(self, port: Path) -> TrackResult:
        """Until the duration ends, the port is lost or a signal comes. What there is by then is kept in every case."""
        settings, tracker, report, checkpoint = self.settings, self.tracker, self.report, self.checkpoint
        if settings.serial.control_port is not None and settings.reading.ti_config is None:
            raise SettingsError("--control-port needs --ti-config, the commands to send")
        if settings.smooth:
            raise SettingsError("--smooth needs a whole recording; save one with --record, and track that")
        refuse_given(settings.span, ("start", "end"), "is for a recording; on a live source, see --duration-s")
        from mottrack.formats.live_outputs import LiveOutputs
        from mottrack.run.live import LiveRecords

        history = History(tracker)
        with catching_signals(), LiveOutputs(report) as outputs:
            checkpoint.reserve(outputs)
            self._reserve_pictures(outputs)
            with ExitStack() as stack:
                records = LiveRecords(outputs, settings.output, "positions", settings.counting, 1 / FIRST_STEP_S)
                capture = settings.serial.record and outputs.growing(settings.serial.record)
                load_kernels(tracker)
                scans = LiveScans(port, settings.serial, settings.reading, self.screen.is_used, stack)
                clock = Clock(checkpoint.position.after_pause(), tracker.time_s, scans.kept[0].time_s, FIRST_STEP_S)
                sinks: list[Sink] = [history] if self.screen.is_used or self.plot or not settings.output else []
                sinks += [CaptureCopy(capture, scans, stack)] if capture else []
                steps = scan_steps(self.progress(scans, None, "Tracking"), tracker.uses_rcs)
                counts = records.follow(steps, Sequel(checkpoint, tracker, clock), sinks, report)
            log = history.to_log()
            self._draw(log, Recording.of_scans(scans.kept))
        report.notes += [f"Read {scans.decoder.reading}.", *describe_skipped(scans.decoder.skipped, tracker.skipped)]
        report.notes += describe_doppler(tracker.doppler)
        report.notes.append(f"Tracked {plural(records.step_count, 'scan')}, up to id {records.last_id}.")
        report.failed = "lost connection" in scans.decoder.skipped
        return TrackResult.of(log, report, counts)
