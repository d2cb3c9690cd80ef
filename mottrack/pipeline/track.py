"""`mottrack track` on files. `live` has cameras, streams and standard input."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.counting.ground import GroundPlane
from mottrack.errors import InputError, SettingsError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.boxes import read_boxes
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.outputs import Outputs
from mottrack.formats.track_files import track_layout, write_tracks
from mottrack.jobs.track import TrackJob
from mottrack.pipeline import state
from mottrack.pipeline.frames import FrameTracker, start_tracker
from mottrack.pipeline.recorded import RecordedRun
from mottrack.pipeline.recording import Timing, facts_of, refuse_other_video
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.pipeline.truth import of_tracked_classes, read_truth
from mottrack.pipeline.video_output import reserve_video
from mottrack.results import TrackLog

if TYPE_CHECKING:
    from mottrack.formats.video import Video


def run(job: TrackJob, progress: Progress) -> Report:
    if job.is_live:
        job = state.with_saved_filters(job)
        from mottrack.pipeline import live

        return live.run(job, progress)
    results = (job.output, job.overlay, job.show, job.truth, job.debug_log, job.pixels.save_detections)
    if not (any(results) or job.counting.counts or job.state.save_state or job.counting.snapshot):
        raise SettingsError("nothing would be written; give -o tracks.csv, --overlay tracks.mp4 or both")
    if (
        job.counting.snapshot
        and not any(results)
        and not (job.counting.json or job.counting.events or job.counting.totals)
    ):
        from mottrack.pipeline.painter import write_snapshot

        video = _open_video(job)
        assert video is not None
        with Outputs(*video.files) as outputs:
            write_snapshot(outputs.reserve(job.counting.snapshot), next(video.decode()), job.counting)
        return Report(outputs=outputs.destinations)
    return track_recording(job, progress)[1]


@dataclasses.dataclass
class Recording:
    """rows: the detections, until the tracker has taken them. files: all that was read."""

    video: Video | None
    rows: BoxRows | None
    truth: BoxRows | None
    timing: Timing
    size: tuple[int, int] | None
    files: list[Path | None]


def track_recording(job: TrackJob, progress: Progress, rows: BoxRows | None = None) -> tuple[TrackLog, Report]:
    """Do all that the job asks. rows: detections that are already in memory."""
    began, report, job = time.perf_counter(), Report(), state.with_saved_filters(job)
    recording = _read(job, rows, report)
    timing, ground = recording.timing, GroundPlane(job.counting.ground_point) if job.counting.ground_point else None
    with Outputs(*recording.files) as outputs:
        saved_state = state.reserve(job.state, outputs)
        if job.output is not None:
            track_layout(job.output)
        tracks_path = job.output and outputs.reserve(job.output)
        draw = _prepare_drawing(job, recording.video, outputs)
        log = _track(job, recording, outputs, saved_state, progress, report)
        if ground is not None:
            log = ground.measure(log, causal=job.online)
        if tracks_path:
            write_tracks(tracks_path, log)
        mistakes, events = None, []
        report.summary = found = f"{plural(log.track_count, 'track')} in {plural(timing.frame_count, 'frame')}"
        if recording.truth is not None:
            from mottrack.evaluation.api import evaluate

            scores = evaluate(of_tracked_classes(recording.truth, job.reading.classes, log.class_names), log)
            report.notes += scores.notes
            report.summary += f"; {scores.summary()}"
            report.text, mistakes = scores.table(), next(iter(scores.mistakes.values()))
        if job.counting.counts:
            from mottrack.pipeline.counts import Counts, count_run

            events = count_run(Counts(job.counting, outputs, 1 / timing.fps), log, outputs, timing.end_s, report)
        draw(log, events, mistakes, progress)
    report.notes.append(f"Found {found} at {timing.fps:.4g} fps, in {time.perf_counter() - began:.1f} s.")
    report.outputs = outputs.destinations
    return log, report


def _open_video(job: TrackJob) -> Video | None:
    if job.video is None:
        return None
    from mottrack.formats.video import open_video

    return open_video(Path(job.video).expanduser(), job.fps)


def _read(job: TrackJob, rows: BoxRows | None, report: Report) -> Recording:
    video, info = _open_video(job), find_sequence_info(job.detections) if job.detections and rows is None else None
    facts = facts_of(video, job.fps, info)
    if job.detections is not None and rows is None:
        rows = read_boxes(job.detections, "detections", dataclasses.replace(job.reading, min_score=None), facts)
        if not len(rows) and job.reading.classes is None:
            raise InputError(job.detections, None, "is empty: it holds no detections")
        report.notes.append(f"Read {plural(len(rows), 'box')} as {rows.reading}.")
    if rows is not None:
        refuse_other_video(rows, video)
        if video is not None and len(rows) and rows.frames.max() < len(video) / 2 - 1:
            report.notes.append(f"The detections end at frame {rows.frames.max() + 1:,} of {len(video):,}.")
    truth = read_truth(job.truth, job.reading, job.apply_to, facts) if job.truth else None
    files = [job.detections, job.truth, job.pixels.camera_motion, info.path if info else None]
    files += [*(video.files if video else ()), *(rows.sources if rows else ()), *(truth.sources if truth else ())]
    size = video.size if video else job.reading.image_size or facts.size
    return Recording(
        video, rows, truth, Timing.choose(video, job.fps, rows, info, state.saved_fps(job.state)), size, files
    )


def _track(
    job: TrackJob, recording: Recording, outputs: Outputs, saved_state: Path | None, progress: Progress, report: Report
) -> TrackLog:
    timing, rows = recording.timing, recording.rows
    tracker, position = start_tracker(job, timing.fps, recording.size)
    done, first = int(position["frames"]), 0
    if done and recording.video is None and rows and rows.frames.min() >= done:
        first = done
        report.notes.append(f"The frames go on from the saved {done:,}.")
    offset_s = position["next_s"] - float(timing.times_of(first))
    if job.state.resume is None or offset_s < 0.5 / timing.fps:  # the file's own times follow the saved ones
        offset_s = 0.0
    with ExitStack() as stack:
        frames = FrameTracker(job, tracker, outputs.reserve, stack)
        recorded = RecordedRun(frames, rows, timing, recording.video, recording.size, job.pixels.detect_every)
        recording.rows = rows = None
        log = recorded.track(progress, online=job.online, keep_ids=job.state.used, first=first, offset_s=offset_s)
    if saved_state:
        state.store(saved_state, tracker, job, frames=done - first + timing.frame_count, next_s=timing.end_s + offset_s)
    report.notes += frames.remarks(log.track_count, int(np.count_nonzero(log.observed)))
    return log


def _prepare_drawing(job: TrackJob, video: Video | None, outputs: Outputs) -> Any:
    """Check and reserve the pictures before the work, and return the function that draws them after it."""
    if video is None or not (job.overlay or job.show or job.counting.snapshot):
        return lambda *_: None
    from mottrack.pipeline.painter import Painter, paint_video, write_snapshot
    from mottrack.render.window import Window

    if job.counting.snapshot:
        write_snapshot(outputs.reserve(job.counting.snapshot), next(video.decode()), job.counting)
    path, window = reserve_video(outputs, job.overlay), Window(paced=True) if job.show else None

    def draw(log: TrackLog, events: Sequence[Any], mistakes: Any, progress: Progress) -> None:
        if path or window:
            painter = Painter(
                job.counting, job.trail_s, (job.pixels.detect_every * (job.reading.stride or 1) - 0.5) / video.fps
            )
            paint_video(video, log, painter, progress, path=path, window=window, events=events, mistakes=mistakes)

    return draw
