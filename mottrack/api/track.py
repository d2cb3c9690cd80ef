"""`track`: image boxes through a recording or a live source."""

from __future__ import annotations

import dataclasses
import time
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from mottrack.api.box_run import BoxRun
from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import TrackSettings, is_live, is_stream, with_sequence_parts
from mottrack.boxes.look_ahead import box_style, patience
from mottrack.counting.counts import Counts
from mottrack.errors import InputError, LimitError, SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes.memory import DetectionLog
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.boxes.truth import of_tracked_classes, read_truth
from mottrack.formats.folders import is_footage
from mottrack.formats.inputs import STANDARD_STREAM, noting_inputs
from mottrack.formats.outputs import Outputs
from mottrack.formats.timing import Timing
from mottrack.geometry.boxes import NO_BOUNDS
from mottrack.keywords import TrackKeywords
from mottrack.lookahead.steps import look_ahead
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.results import TrackLog
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.loop import follow
from mottrack.run.records import Records, Sequel
from mottrack.run.screen import Screen
from mottrack.run.sources.frames import with_outages
from mottrack.run.sources.recorded_frames import RecordedFrames
from mottrack.settings import PathName, build, spells_out

if TYPE_CHECKING:
    from mottrack.evaluation.scores import Scores
    from mottrack.formats.video.read import Video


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
    address, detections = with_sequence_parts(address, detections, chosen)
    chosen.check_inputs(address, detections)
    return run_track(detections, address, chosen, no_progress, embeddings).unless_stopped()


def _is_video(source: Any) -> bool:
    return isinstance(source, str | PathLike | int) and (is_stream(str(source)) or is_footage(as_source(str(source))))


@noting_inputs()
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
    if is_live(video, detections):
        from mottrack.api.track_live import LiveRun

        return LiveRun(settings, progress, embed).follow(video)
    return _RecordedRun(settings, progress, embed).follow(detections, as_source(video), None if embed else embeddings)


@noting_inputs()
def write_first_frame(video: Path, settings: TrackSettings) -> Report:
    """Only the snapshot, without tracking."""
    footage = Footage(video, settings.fps, None)
    report = Report()
    with Outputs(report) as outputs:
        _write_snapshot(footage, footage.timing(None).frames_between(settings.span.start, None), settings, outputs)
    return report


def _write_snapshot(footage: Footage, part: range, settings: TrackSettings, outputs: Outputs) -> None:
    if settings.view.snapshot and footage.video:
        from mottrack.run.pictures.video import write_snapshot

        path = outputs.reserve(settings.view.snapshot)
        write_snapshot(path, next(footage.video.decode(part.start)), settings.counting.where, settings.view)


class _RecordedRun(BoxRun):
    def follow(self, detections: Any, video: Path | None, embeddings: Any) -> TrackResult:
        began, settings, report = time.perf_counter(), self.settings, self.report
        fps = settings.fps or (detections.fps if isinstance(detections, DetectionLog) and video is None else None)
        footage = Footage(video, fps, settings.reading.image_size, detections)
        source, timing, part = self._open(detections, footage, embeddings)
        truth = (
            read_truth(settings.truth, settings.reading, settings.apply_to, footage.facts) if settings.truth else None
        )
        with Outputs(report) as outputs:
            self.checkpoint.reserve(outputs)
            points = settings.view.ground_point
            records = Records(outputs, settings.output, "boxes", settings.counting, timing.fps, points)
            _write_snapshot(footage, part, settings, outputs)
            screen = Screen(outputs, settings.overlay, show=settings.show)
            first_s = timing.span_s(part)[0]
            clock = Clock(self.checkpoint.position, self.tracker.time_s, first_s, 1 / timing.fps, first=part.start)
            log = self._track(source, timing, part, clock, footage.size, outputs)
            log = records.measured(log, causal=settings.online)
            done = part if footage.video is None else range(part.start, min(part.stop, footage.video.end))
            report.summary = found = f"{plural(log.track_count, 'track')} in {plural(len(done), 'frame')}"
            accuracy = None if truth is None else self._score(truth, log, done, timing)
            counts = records.add_run(log, timing, done, report, Sequel(self.checkpoint, self.tracker, clock))
            if screen.is_used and footage.video is not None:
                self._draw(screen, footage.video, done, log, counts, accuracy)
            footage.tell(report, part)
        report.notes.append(f"Found {found} at {timing.fps:.4g} fps, in {time.perf_counter() - began:.1f} s.")
        return TrackResult.of(log, report, counts, accuracy)

    def _open(self, detections: Any, footage: Footage, embeddings: Any) -> tuple[RecordedFrames, Timing, range]:
        """The source, its timing and the frames to track. The rows are not kept, so that their memory is freed."""
        rows = None if detections is None else self._read(detections, footage, embeddings)
        timing = footage.timing(rows, self.resumed.fps if self.resumed else None)
        self._start(timing.fps, footage.size, detects=rows is None)
        part = timing.frames_between(self.settings.span.start, self.settings.span.end)
        if rows and footage.video is None:
            first = self.checkpoint.position.first_frame(int(rows.frames.min()))
            if first > part.start:
                part = range(first, max(part.stop, first))
                self.report.notes.append(f"The frames go on from the saved {first:,}.")
        every = self.settings.pixels.detect_every
        return RecordedFrames(self.tracker, self.observer, rows, timing, footage.video, every), timing, part

    def _read(self, detections: Any, footage: Footage, embeddings: Any) -> BoxRows:
        reading = dataclasses.replace(self.settings.reading, min_score=None)  # the tracker counts what is too weak
        rows = footage.read(
            detections, "detections", reading, embeddings, shares_flags=self.settings.apply_to == "both"
        )
        if isinstance(detections, Path):
            if not len(rows) and reading.classes is None:
                raise InputError(detections, None, "is empty: it holds no detections")
            origin = "standard input" if rows.path == STANDARD_STREAM else rows.path
            self.report.notes.append(f"Read {plural(len(rows), 'box')} from {origin} as {rows.reading}.")
        if footage.video is not None and len(rows) and rows.frames.max() < len(footage.video) / 2:
            ending = f"The detections end at frame {rows.frames.max() + 1:,} of {len(footage.video):,}"
            self.report.notes.append(f"{ending}. If the detector skipped frames, give --stride.")
        return rows

    def _track(
        self,
        source: RecordedFrames,
        timing: Timing,
        part: range,
        clock: Clock,
        size: tuple[int, int] | None,
        outputs: Outputs,
    ) -> TrackLog:
        tracker, checkpoint, online = self.tracker, self.checkpoint, self.settings.online
        frame_s, is_textbook = 1 / timing.fps, tracker.settings.preset == "sort"
        frames, history = source.frames(part, self.progress, with_skipped=online), History(tracker)
        if not online:
            tracker.serve_look_ahead()
        if not (online or is_textbook):
            step_s, steps = source.step * frame_s, len(part) / source.step
            tracker.serve_smoother(0.0 if checkpoint.used else patience(step_s, steps))
            frames = frames if tracker.learned else source.after_trial(frames, clock)
        walk = frames if tracker.idle else with_outages(frames, tracker, clock, source.step * frame_s)
        with ExitStack() as stack:
            try:
                follow(walk, tracker, clock, [history, *self._logs(outputs, stack)])
            except LimitError as error:
                raise source.located(error) from None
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

    def _draw(
        self, screen: Screen, video: Video, part: range, log: TrackLog, counts: Counts, accuracy: Scores | None
    ) -> None:
        from mottrack.run.pictures.video import annotated

        pictures = annotated(
            video,
            log,
            self.settings.counting.where,
            counts.events,
            self.progress,
            part=part,
            trail_s=self.settings.trail_s,
            steady_s=self._steady_s(video.fps),
            mistakes=next(iter(accuracy.mistakes.values())) if accuracy else None,
        )
        screen.play(pictures, video.fps, video.pixel_aspect)

    def _score(self, truth: BoxRows, log: TrackLog, part: range, timing: Timing) -> Scores:
        from mottrack.evaluation.api import evaluate

        if len(part) < timing.frame_count:
            truth = truth.take((truth.frames >= part.start) & (truth.frames < part.stop))
        scores = evaluate(of_tracked_classes(truth, self.settings.reading.classes, log.class_names), log)
        self.report.notes += scores.notes
        self.report.add_result(scores.table(), scores.summary())
        return scores
