"""A live run, whose results leave with each frame, and whose totals and state are saved however it ends."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from mottrack.counting.counts import Counts
from mottrack.counting.settings import CountSettings
from mottrack.errors import MottrackError, SettingsError, describe
from mottrack.formats.live_outputs import LiveOutputs
from mottrack.formats.tables.writer import TableStream, open_text
from mottrack.formats.tracks.write import WHOLE_FILE_LAYOUTS, Kind, format_tracks, json_line
from mottrack.report import Report, plural
from mottrack.results import FrameResult, TrackLog
from mottrack.run.clock import Position
from mottrack.run.loop import Sink, Step, follow
from mottrack.run.records import Records, Sequel, event_columns
from mottrack.signals import holding_signals

SAVE_EVERY_S = 20.0  # what a power cut can cost
_SPARE_IDS = 1000  # more than a run gives out between two saves
_SKIPS_NAMED = 5  # after these, only every tenfold count gets a warning


class LiveRecords(Records):
    """No file is touched before the first step has been tracked."""

    def __init__(
        self,
        outputs: LiveOutputs,
        output: Path | None,
        kind: Kind,
        counting: CountSettings,
        fps: float,
        ground_points: Sequence[Sequence[float]] = (),
    ) -> None:
        super().__init__(outputs, output, kind, counting, fps, ground_points)
        if self._layout in WHOLE_FILE_LAYOUTS:
            raise SettingsError("a live run cannot write CVAT's layouts; choose .csv, .txt or .jsonl")
        self._outputs, self._files = outputs, ExitStack()
        self._tracks_file: IO[str] | None = None
        self._events_file = self._events and self._files.enter_context(TableStream(self._events, flush=True))
        self._counting, self._saving = threading.Lock(), threading.Lock()
        self._last_error: MottrackError | None = None
        self.step_count = self.skip_count = self.frame_count = self.last_id = 0
        self.start_s = self.end_s = self._wall_s = 0.0

    def follow(self, steps: Iterable[Step], sequel: Sequel, sinks: Sequence[Sink], report: Report) -> Counts:
        """Run until the source or anything else ends it. That ending goes into the report, to be raised later."""
        self._sequel = sequel
        sequel.take_over(self.counter)
        with self._files:
            try:
                with self._saving_meanwhile():
                    follow(steps, sequel.tracker, sequel.clock, [self, *sinks], self._skip)
            except BaseException as ending:
                if not self.step_count:
                    raise
                report.stopped_by = ending
            with holding_signals():
                return self._finish(report)

    def add(self, step: Step, tracks: FrameResult) -> None:
        self.latest = log = self.measured(tracks.to_log(step.frame), causal=True)
        is_first = self.step_count == 0
        if is_first:
            self._open_files(step)
        with self._counting:
            self.step_count += 1
            self.frame_count, self.end_s, self._wall_s = step.frame + 1, step.time_s + self._frame_s, time.time()
            self.last_id = int(log.ids.max(initial=self.last_id))
            self._count(log, tracks.live_ids)
        if self._layout == "jsonl" and not len(log):
            self._answer_empty(step)
        elif self._tracks_file is not None:
            self._tracks_file.write("".join(format_tracks(log, self._layout, with_header=is_first)))
            self._tracks_file.flush()
        if is_first:
            self._save()
        if self.last_id:  # until there is a track, empty frames prove nothing
            self._last_error = None

    def _open_files(self, step: Step) -> None:
        self._outputs.begin()
        self.start_s = step.time_s
        if self._output:
            self._tracks_file = open_text(self._output, self._files)
        if self._events_file:
            self._events_file.write(event_columns([]))

    def _answer_empty(self, step: Step) -> None:
        """Whoever reads the pipe waits for a line on every frame."""
        if self._tracks_file is not None and self._layout == "jsonl":
            self._tracks_file.write(json_line(step.frame, step.time_s, ""))
            self._tracks_file.flush()

    def _count(self, log: TrackLog, live_ids: Collection[int]) -> None:
        if self.counter is not None:
            with holding_signals():  # so that the events and the totals agree
                events = self.counter.add_rows(log, live_ids)
                if events and self._events_file:
                    self._events_file.write(event_columns(events))

    def _skip(self, step: Step, error: MottrackError) -> None:
        if not self.step_count:
            raise error
        self.skip_count, self._last_error = self.skip_count + 1, error
        if self.skip_count <= _SKIPS_NAMED or str(self.skip_count).rstrip("0") == "1":
            logging.getLogger("mottrack").warning("Skipped a frame (%d so far): %s", self.skip_count, describe(error))
        self._answer_empty(step)

    @contextmanager
    def _saving_meanwhile(self) -> Iterator[None]:
        """In a thread, since the source may be silent for long."""
        is_over = threading.Event()

        def save_now_and_then() -> None:
            while not is_over.wait(SAVE_EVERY_S):
                try:
                    self._save()
                except (MottrackError, OSError) as error:
                    logging.getLogger("mottrack").warning("Could not save; will try again: %s", describe(error))

        saver = threading.Thread(target=save_now_and_then, daemon=True)
        saver.start()
        try:
            yield
        finally:
            with holding_signals():
                is_over.set()
                saver.join()

    def _save(self) -> None:
        """Without the counter's memory: a run that went on from it would count again what this one does next."""
        with self._saving:
            with self._counting:
                if not self.step_count:
                    return
                position = self._position()
                if self.counter is not None:
                    self._sum_up(self.counter, self.start_s, self.end_s)
            self._sequel.checkpoint.save(self._sequel.tracker, position, spare_ids=_SPARE_IDS)
            self._outputs.publish()

    def _position(self) -> Position:
        return self._sequel.clock.position(self.frame_count, self.end_s)._replace(wall_s=self._wall_s)

    def _finish(self, report: Report) -> Counts:
        counts = Counts()
        if self.counter is not None:
            self._count(self.latest.take(slice(0)), self._sequel.live_ids())
            counts = self._sum_up(self.counter, self.start_s, self.end_s)
            self._tell(self.counter, counts, report)
        self._sequel.hand_over(self.counter, self._position())
        self._outputs.publish()
        if self.skip_count:
            report.notes.append(f"Skipped {plural(self.skip_count, 'frame')} that could not be used.")
        report.stopped_by = report.stopped_by or self._last_error  # nothing good has come since
        return counts
