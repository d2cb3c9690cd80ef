"""`mottrack track` on a camera, a stream or standard input: each frame's results leave at once, and none is kept."""

from __future__ import annotations

import dataclasses
import io
import itertools
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

from mottrack.counting.ground import GroundPlane
from mottrack.errors import InputError, SettingsError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.boxes import read_frame_line
from mottrack.formats.outputs import STANDARD_STREAM, Outputs
from mottrack.formats.table_writer import TableStream
from mottrack.formats.track_files import format_tracks, json_line, track_layout
from mottrack.jobs.track import TrackJob
from mottrack.pipeline import state
from mottrack.pipeline.counts import Counts
from mottrack.pipeline.frames import FrameTracker, start_tracker
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.pipeline.tracker_input import as_array
from mottrack.results import TrackLog

if TYPE_CHECKING:
    from mottrack.picture import Picture


class Arrival(NamedTuple):
    frame: int
    time_s: float
    rows: BoxRows | None = None
    picture: Picture | None = None


def run(job: TrackJob, progress: Progress) -> Report:
    if job.truth or (job.is_stream and job.detections):
        raise SettingsError("--truth and --detections belong to a recording, and cannot follow a live video")
    if job.reading.stride is not None:
        raise SettingsError("--stride is for files; on standard input, give each line its frame or its time_s")
    report, stop = Report(), None
    with Outputs(job.pixels.camera_motion) as outputs, ExitStack() as stack:
        arrivals: Iterator[Arrival]
        if job.is_stream:
            from mottrack.formats.stream import Stream

            stream = Stream(job.video or "", job.reconnect_s)
            arrivals = (Arrival(frame, picture.time_s, None, picture) for frame, picture in stream)
            stack.enter_context(stream)
        else:
            arrivals = _read_lines(job)
        first = next(arrivals, None)
        if first is None:
            raise InputError("standard input", None, "is empty: it holds no detections")
        live = LiveRun(job, job.fps or (stream.fps if job.is_stream else 30.0), first, outputs, stack)
        try:
            for arrival in progress(itertools.chain([first], arrivals), None, "Tracking"):
                if not live.step(arrival):
                    break
        except (KeyboardInterrupt, SystemExit, InputError, BrokenPipeError) as error:
            stop = error  # the usual ends of a live run: its counts and state are still written
        live.finish(report)
    report.outputs = outputs.destinations
    report.stopped_by = stop
    return report


def _read_lines(job: TrackJob) -> Iterator[Arrival]:
    """A line is a frame. Without a `frame` it follows the last, and without a `time_s` it needs --fps."""
    frame, last_s, base = -1, -math.inf, job.reading.first_frame
    reading = dataclasses.replace(job.reading, min_score=None)
    for number, line in enumerate(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace"), 1):
        if not line.strip():
            continue
        rows, fields = read_frame_line(line, number, reading)
        given, time_s = fields.get("frame"), fields.get("time_s")
        base = int(given != 0) if base is None else base
        if given is not None and not (isinstance(given, int) and frame < given - base < 2**53):
            raise InputError(
                "standard input", number, f"frame is {given!r:.40}; it must be a whole number after the last"
            )
        frame = frame + 1 if given is None else given - base
        if time_s is None and job.fps is None:
            raise InputError("standard input", number, "the line has no time_s; give --fps")
        time_s = frame / (job.fps or 1) if time_s is None else time_s
        if not (isinstance(time_s, int | float) and last_s <= time_s < 1e15):
            raise InputError(
                "standard input", number, f"time_s is {time_s!r:.40}; it must be a number, not before the last"
            )
        last_s = time_s
        yield Arrival(frame, time_s, rows)


class LiveRun:
    def __init__(self, job: TrackJob, fps: float, first: Arrival, outputs: Outputs, stack: ExitStack) -> None:
        self.job, self.fps, self.start_s, self.last, self.steps, self.last_id = job, fps, first.time_s, first, 0, 0
        self.tracker, position = start_tracker(
            job, fps, first.picture.size if first.picture else job.reading.image_size
        )
        self.offset_s = max(position["next_s"] - first.time_s, 0.0) if job.state.resume else 0.0
        self.saved_state = state.reserve(job.state, outputs)
        counting = job.counting
        self.ground = GroundPlane(counting.ground_point) if counting.ground_point else None
        self.counts = Counts(counting, outputs, 1 / fps) if counting.counts else None
        output = job.output or STANDARD_STREAM
        self.layout = track_layout(output)
        if self.layout == "cvat":
            raise SettingsError("a live run cannot write a zip; choose .csv, .txt or .jsonl")
        self.frames = FrameTracker(job, self.tracker, outputs.in_place, stack)
        self.painter: Any = None
        self.writer: Any = None
        self.window: Any = None
        if first.picture is not None:
            self._prepare_drawing(first.picture, outputs, stack)
        self.events = counting.events and stack.enter_context(
            TableStream(outputs.in_place(counting.events), flush=True)
        )
        outputs.in_place(output)
        self.sink = (
            sys.stdout
            if output == STANDARD_STREAM
            else stack.enter_context(output.open("w", encoding="utf-8", newline=""))
        )

    def _prepare_drawing(self, picture: Picture, outputs: Outputs, stack: ExitStack) -> None:
        from mottrack.formats.video_writer import VideoWriter
        from mottrack.pipeline.painter import Painter, write_snapshot
        from mottrack.render.window import Window

        job = self.job
        if job.counting.snapshot:
            write_snapshot(outputs.in_place(job.counting.snapshot), picture, job.counting)
        if job.show:
            self.window = Window(paced=False)
            stack.callback(self.window.close)
        if job.overlay:
            self.writer = stack.enter_context(VideoWriter(outputs.in_place(job.overlay), self.fps, live=True))
        if job.show or job.overlay:
            self.painter = Painter(job.counting, job.trail_s, (job.pixels.detect_every - 0.5) / self.fps)

    def step(self, arrival: Arrival) -> bool:
        """Track one frame and send out its results. Returns whether to go on."""
        frame, time_s, rows, picture = arrival
        if rows is not None:
            found = as_array(rows, self.tracker)
            tracks = self.frames.update(self.frames.observe(frame, time_s + self.offset_s, found, None, None))
        elif self.steps % self.job.pixels.detect_every == 0:
            assert picture is not None
            found = self.frames.detect(frame, picture)
            tracks = self.frames.update(self.frames.observe(frame, time_s + self.offset_s, found, picture, None))
        else:
            tracks = self.tracker.predict(time_s + self.offset_s)
        tracks.time_s = time_s
        log = tracks.to_log(frame).replace(class_names=self.tracker.class_names)
        log = log if self.ground is None else self.ground.measure(log, causal=True)
        self.last_id = max(self.last_id, int(log.ids.max(initial=0)))
        events = [] if self.counts is None else self._recorded(self.counts.add(log, self.tracker.live_ids))
        self._send(log, arrival)
        self.last, self.steps = arrival, self.steps + 1
        if self.painter is not None:
            self.painter.paint(picture, log, events)
            if self.window is not None:
                self.window.show(picture)
            if self.writer is not None:
                self.writer.write(picture)
        is_over = self.job.duration_s is not None and time_s - self.start_s >= self.job.duration_s
        return not is_over and (self.window is None or self.window.is_open)

    def _send(self, log: TrackLog, arrival: Arrival) -> None:
        if self.layout == "jsonl" and not len(log):  # whoever reads the pipe waits for a line on every frame
            self.sink.write(json_line(arrival.frame, arrival.time_s, ""))
        else:
            self.sink.write("".join(format_tracks(log, self.layout, with_header=self.steps == 0)))
        self.sink.flush()

    def _recorded(self, events: list[Any]) -> list[Any]:
        if self.events and self.counts and (events or not self.steps):
            self.events.write(self.counts.event_columns(events))
        return events

    def finish(self, report: Report) -> None:
        end_s = self.last.time_s + 1 / self.fps
        if self.counts is not None:
            self._recorded(self.counts.close())
            self.counts.finish(self.start_s, end_s, report)
        if self.saved_state:
            state.store(self.saved_state, self.tracker, self.job, next_s=end_s + self.offset_s)
        dropped = self.last.frame + 1 - self.steps if self.job.is_stream else 0
        summary = f"Tracked {plural(self.steps, 'frame')}, up to id {self.last_id}"
        report.notes += [
            *self.frames.remarks(self.last_id),
            summary + f"; dropped {dropped:,} to keep up" * bool(dropped) + ".",
        ]
