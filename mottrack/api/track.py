"""`track`: image boxes through a recording or a live source."""

from __future__ import annotations

import dataclasses
import time
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import TrackSettings, is_live, is_stream
from mottrack.boxes.look_ahead import box_style, patience
from mottrack.boxes.remarks import describe_learned, describe_left_out
from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import InputError, LimitError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes.memory import DetectionLog
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.boxes.truth import of_tracked_classes, read_truth
from mottrack.formats.folders import is_footage
from mottrack.formats.outputs import Outputs
from mottrack.formats.timing import Timing
from mottrack.geometry.boxes import NO_BOUNDS
from mottrack.keywords import TrackKeywords
from mottrack.lookahead.steps import look_ahead
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.results import TrackLog
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.loop import Sink, follow, until_stopped
from mottrack.run.records import LiveRecords, Records
from mottrack.run.screen import Screen
from mottrack.run.sources.frames import Embedder, Observer, debug_log, detections_log
from mottrack.run.sources.live_frames import LiveFrames
from mottrack.run.sources.recorded_frames import RecordedFrames
from mottrack.run.state import Checkpoint
from mottrack.settings import PathName, build, flatten, spells_out


@spells_out(TrackSettings)
def track(
    detections: Any = None,
    video: PathName | int | None = None,
    *,
    embeddings: Any = None,
    **settings: Unpack[TrackKeywords],
) -> TrackResult:
    """Do what `mottrack track` does, and return every track in every frame, with the counts.

    detections: a file or a folder; a DataFrame; an item for each frame, as `BoxTracker.update` takes them; or one
    array of frame (from 1), x1, y1, x2, y2[, score[, class]]. Without them, the video's objects are detected.
    embeddings: an array with a row for each detection, an array for each frame, or a function of a BGR image and its
    (n, 4) boxes.
    detector: a model's name, or a function that takes a BGR image and returns its detections.

    A live source that is given an `output` writes its rows there, and keeps none for the result.
    """
    if _is_video(detections):
        if video is not None:
            raise SettingsError("track takes the detections first, and then the video")
        detections, video = None, detections
    detections = as_source(detections)
    if not isinstance(video, str | PathLike | int | None):
        raise SettingsError(f"video is a {type(video).__name__}; give a path, a webcam's number or an address")
    address = None if video is None else str(video)
    chosen = build(TrackSettings, settings, beside=("video", "embeddings"))
    chosen.check_inputs(address, detections)
    return run_track(detections, address, chosen, no_progress, embeddings).unless_stopped()


def _is_video(source: Any) -> bool:
    return isinstance(source, str | PathLike | int) and (is_stream(str(source)) or is_footage(as_source(str(source))))


def run_track(
    detections: Any, video: str | None, settings: TrackSettings, progress: Progress, embeddings: Any = None
) -> TrackResult:
    """detections: a `Path`, data in memory, or None for the detector."""
    embed = embeddings if callable(embeddings) else None
    if embed is not None and video is None:
        raise SettingsError("a function that makes embeddings needs a video")
    if embeddings is not None and settings.pixels.colour:
        raise SettingsError("embeddings and colour are both given; choose one")
    if embeddings is not None and embed is None and (detections is None or is_live(video, detections)):
        raise SettingsError("an array of embeddings goes with recorded detections; give a function in its place")
    run = _Run(settings, progress, embed)
    if is_live(video, detections):
        return run.live(video)
    return run.recorded(detections, as_source(video), None if embed else embeddings)


def write_first_frame(video: Path, settings: TrackSettings) -> Report:
    """Only the snapshot, without tracking."""
    footage = Footage(video, settings.fps, None)
    with Outputs(*footage.files) as outputs:
        _write_snapshot(footage, settings, outputs)
    return Report(outputs=outputs.destinations)


def _write_snapshot(footage: Footage, settings: TrackSettings, outputs: Outputs) -> None:
    if settings.view.snapshot and footage.video:
        from mottrack.run.pictures.video import write_snapshot

        path = outputs.reserve(settings.view.snapshot)
        write_snapshot(path, next(footage.video.decode()), settings.counting.where, settings.view)


class _Run:
    def __init__(self, settings: TrackSettings, progress: Progress, embed: Embedder | None) -> None:
        self.checkpoint = Checkpoint(settings.state.resume, settings.state.save_state)
        self.settings = self.checkpoint.with_filters(settings)
        self.progress, self.embed = progress, embed
        self.resumed = self.checkpoint.tracker(BoxTracker, self.settings.tracking)
        self.report = Report()

    def _start(self, fps: float, size: tuple[int, int] | None, detects: bool) -> None:
        settings = self.settings
        self.tracker = self.resumed or BoxTracker(fps, image_size=size, **flatten(settings.tracking))
        self.tracker.reset_counts()
        self.observer = Observer(self.tracker, settings.pixels, settings.reading, detects, self.embed)

    def _logs(self, reserve: Any, stack: ExitStack) -> list[Sink]:
        pixels, logs = self.settings.pixels, list[Sink]()
        if pixels.save_detections:
            logs.append(
                detections_log(reserve(pixels.save_detections), stack, self.tracker, pixels.detector is not None)
            )
        if self.settings.debug_log:
            logs.append(debug_log(reserve(self.settings.debug_log), stack, self.tracker))
        return logs

    def _remark(self, track_count: int, unused: int = 0, tracked: int | None = None) -> None:
        self.report.notes += describe_left_out(self.tracker, track_count, unused, tracked)
        if self.settings.show_learned:
            self.report.notes += describe_learned(self.tracker)

    def _steady_s(self, fps: float) -> float:
        """How long a track is drawn as seen: until half a frame before its next detection is due."""
        return (self.settings.pixels.detect_every * (self.settings.reading.stride or 1) - 0.5) / fps

    def recorded(self, detections: Any, video: Path | None, embeddings: Any) -> TrackResult:
        began, settings, report = time.perf_counter(), self.settings, self.report
        fps = settings.fps or (detections.fps if isinstance(detections, DetectionLog) and video is None else None)
        footage = Footage(video, fps, settings.reading.image_size, detections)
        source, timing, first = self._open(detections, footage, embeddings)
        truth = (
            read_truth(settings.truth, settings.reading, settings.apply_to, footage.facts) if settings.truth else None
        )
        inputs = [*footage.files, settings.truth, settings.pixels.camera_motion, *(truth.sources if truth else ())]
        with Outputs(*inputs) as outputs:
            self.checkpoint.reserve(outputs)
            points = settings.view.ground_point
            records = Records(outputs, settings.output, "boxes", settings.counting, timing.fps, ground_points=points)
            _write_snapshot(footage, settings, outputs)
            screen = Screen(outputs, settings.overlay, show=settings.show)
            log = records.measured(self._track(source, timing, first, footage.size, outputs), causal=settings.online)
            report.summary = found = f"{plural(log.track_count, 'track')} in {plural(timing.frame_count, 'frame')}"
            accuracy = None if truth is None else self._score(truth, log)
            counts = records.add_run(log, timing.end_s, report)
            if screen.is_used and (video_file := footage.video) is not None:
                from mottrack.run.pictures.video import annotated

                pictures = annotated(
                    video_file,
                    log,
                    settings.counting.where,
                    counts.events,
                    self.progress,
                    trail_s=settings.trail_s,
                    steady_s=self._steady_s(timing.fps),
                    mistakes=accuracy and next(iter(accuracy.mistakes.values())),
                )
                screen.play(pictures, video_file.fps, video_file.pixel_aspect)
        report.notes.append(f"Found {found} at {timing.fps:.4g} fps, in {time.perf_counter() - began:.1f} s.")
        report.outputs = outputs.destinations
        return TrackResult.of(log, report, counts, accuracy)

    def _open(self, detections: Any, footage: Footage, embeddings: Any) -> tuple[RecordedFrames, Timing, int]:
        """The source, its timing and its first frame. The file's rows are not kept, so that their memory is freed."""
        rows = None if detections is None else self._read(detections, footage, embeddings)
        timing = footage.timing(rows, self.resumed.fps if self.resumed else None)
        self._start(timing.fps, footage.size, detects=rows is None)
        first = 0
        if rows and footage.video is None and (first := self.checkpoint.position.first_frame(int(rows.frames.min()))):
            self.report.notes.append(f"The frames go on from the saved {first:,}.")
        every = self.settings.pixels.detect_every
        return RecordedFrames(self.tracker, self.observer, rows, timing, footage.video, every), timing, first

    def _read(self, detections: Any, footage: Footage, embeddings: Any) -> BoxRows:
        reading = dataclasses.replace(self.settings.reading, min_score=None)  # the tracker counts what is too weak
        rows = footage.read(detections, "detections", reading, embeddings)
        if isinstance(detections, Path):
            if not len(rows) and reading.classes is None:
                raise InputError(detections, None, "is empty: it holds no detections")
            self.report.notes.append(f"Read {plural(len(rows), 'box')} as {rows.reading}.")
        if footage.video is not None and len(rows) and rows.frames.max() < len(footage.video) / 2 - 1:
            self.report.notes.append(
                f"The detections end at frame {rows.frames.max() + 1:,} of {len(footage.video):,}."
            )
        return rows

    def _track(
        self, source: RecordedFrames, timing: Timing, first: int, size: tuple[int, int] | None, outputs: Outputs
    ) -> TrackLog:
        tracker, checkpoint, online = self.tracker, self.checkpoint, self.settings.online
        frame_s, is_textbook = 1 / timing.fps, tracker.settings.preset == "sort"
        clock = Clock(checkpoint.position, tracker.time_s, float(timing.times_of(first)), frame_s, first=first)
        frames, history = source.frames(first, self.progress, with_skipped=online), History(tracker)
        if not online:
            tracker.serve_look_ahead()
        if not (online or is_textbook):
            step_s, steps = source.step * frame_s, timing.frame_count / source.step
            tracker.serve_smoother(0.0 if checkpoint.used else patience(step_s, steps))
            frames = frames if tracker.learned else source.after_trial(frames, clock)
        with ExitStack() as stack:
            try:
                follow(frames, tracker, clock, [history, *self._logs(outputs.reserve, stack)])
            except LimitError as error:
                raise source.located(error) from None
        checkpoint.save(tracker, clock.position(timing.frame_count, timing.end_s))
        if online:
            log = history.to_log()
        else:
            log = look_ahead(
                history.to_log().replace(velocities=None),
                box_style(tracker.settings, frame_s, source.step * frame_s, source.has_embeddings),
                times_of=timing.times_of,
                image_size=size,
                edges=NO_BOUNDS if is_textbook else tracker.edges,
                keep_ids=checkpoint.used or is_textbook or tracker.settings.lifecycle.max_objects is not None,
            )
        self._remark(log.track_count, source.unused, int(np.count_nonzero(log.observed)))
        return source.with_given_indices(log)

    def _score(self, truth: BoxRows, log: TrackLog) -> Any:
        from mottrack.evaluation.api import evaluate

        scores = evaluate(of_tracked_classes(truth, self.settings.reading.classes, log.class_names), log)
        self.report.notes += scores.notes
        self.report.add_result(scores.table(), scores.summary())
        return scores

    def live(self, address: str | None) -> TrackResult:
        """Each frame's results leave at once."""
        settings, report = self.settings, self.report
        with Outputs(settings.pixels.camera_motion) as outputs, ExitStack() as stack:
            source = LiveFrames(address, settings.fps, settings.reading, settings.reconnect_s, stack)
            self._start(source.fps, source.size, detects=address is not None)
            tracker, history = self.tracker, History(self.tracker)
            self.checkpoint.reserve(outputs)
            points = settings.view.ground_point
            records = LiveRecords(outputs, settings.output, "boxes", settings.counting, source.fps, stack, points)
            screen = Screen(outputs, settings.overlay, show=settings.show, live=True)
            sinks = [
                records,
                *self._logs(outputs.in_place, stack),
                *self._live_pictures(source, screen, records, outputs),
            ]
            stack.enter_context(screen.opened(source.fps))

            def is_over(elapsed_s: float) -> bool:
                return screen.was_closed or (settings.duration_s is not None and elapsed_s >= settings.duration_s)

            clock = Clock(self.checkpoint.position, tracker.time_s, source.first.time_s, 1 / source.fps)
            frames = source.frames(tracker, self.observer, settings.pixels.detect_every, is_over)
            with until_stopped(report):
                follow(
                    self.progress(frames, None, "Tracking"),
                    tracker,
                    clock,
                    sinks if settings.output else [*sinks, history],
                )
            counts = records.finish(report)
            self.checkpoint.save(tracker, clock.position(records.frame_count, records.end_s))
        self._remark(records.last_id)
        dropped = records.frame_count - records.step_count if address else 0
        summary = f"Tracked {plural(records.step_count, 'frame')}, up to id {records.last_id}"
        report.notes.append(f"{summary}; dropped {dropped:,} to keep up." if dropped else f"{summary}.")
        report.outputs = outputs.destinations
        return TrackResult.of(records.measured(history.to_log(), causal=True), report, counts)

    def _live_pictures(self, source: LiveFrames, screen: Screen, records: LiveRecords, outputs: Outputs) -> list[Sink]:
        settings, picture = self.settings, source.first.picture
        if picture is None:
            return []
        from mottrack.run.pictures.video import LiveOverlay, write_snapshot

        if settings.view.snapshot:
            write_snapshot(outputs.in_place(settings.view.snapshot), picture, settings.counting.where, settings.view)
        return [LiveOverlay(screen, records, settings.trail_s, self._steady_s(source.fps))] if screen.is_used else []
