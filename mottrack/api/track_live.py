"""`track` on a camera, a stream or standard input."""

from __future__ import annotations

from contextlib import ExitStack

from mottrack.api.box_run import BoxRun
from mottrack.api.result import TrackResult
from mottrack.formats.live_outputs import LiveOutputs
from mottrack.picture import Picture
from mottrack.report import plural
from mottrack.run.clock import Clock
from mottrack.run.history import History
from mottrack.run.live import LiveRecords
from mottrack.run.loop import Sink
from mottrack.run.records import Sequel
from mottrack.run.screen import Screen
from mottrack.run.sources.frames import with_outages
from mottrack.run.sources.live_frames import LiveFrames
from mottrack.signals import catching_signals


class LiveRun(BoxRun):
    def follow(self, address: str | None) -> TrackResult:
        """address: None for standard input."""
        settings, report, checkpoint = self.settings, self.report, self.checkpoint
        size = self.resumed.image_size if self.resumed and address else settings.reading.image_size
        with catching_signals(), LiveOutputs(report) as outputs, ExitStack() as stack:
            checkpoint.reserve(outputs)
            source = LiveFrames(address, settings.fps, settings.reading, size, settings.reconnect_s, stack)
            self._start(source.fps, source.size, detects=address is not None)
            tracker, history, points = self.tracker, History(self.tracker), settings.view.ground_point
            records = LiveRecords(outputs, settings.output, "boxes", settings.counting, source.fps, points)
            screen = Screen(outputs, settings.overlay, show=settings.show)
            sinks = self._logs(outputs, stack) + ([] if settings.output else [history])
            if source.first_picture is not None:
                sinks += self._pictures(source.first_picture, source.fps, screen, records, outputs)
            stack.enter_context(screen.opened(source.fps))
            position = checkpoint.position.after_pause() if address else checkpoint.position
            clock = Clock(position, tracker.time_s, source.first_s, 1 / source.fps)
            every, duration_s = settings.pixels.detect_every, settings.duration_s
            frames = source.frames(tracker, self.observer, every, duration_s, lambda: screen.was_closed)
            steps = with_outages(frames, tracker, clock, 1 / source.fps)
            sequel = Sequel(checkpoint, tracker, clock)
            counts = records.follow(self.progress(steps, None, "Tracking"), sequel, sinks, report)
        self._sum_up(source, records, address)
        return TrackResult.of(records.measured(history.to_log(), causal=True), report, counts)

    def _pictures(
        self, first: Picture, fps: float, screen: Screen, records: LiveRecords, outputs: LiveOutputs
    ) -> list[Sink]:
        from mottrack.run.pictures.video import LiveOverlay, write_snapshot

        settings = self.settings
        if settings.view.snapshot:
            write_snapshot(outputs.reserve(settings.view.snapshot), first, settings.counting.where, settings.view)
        return [LiveOverlay(screen, records, settings.trail_s, self._steady_s(fps))] if screen.is_used else []

    def _sum_up(self, source: LiveFrames, records: LiveRecords, address: str | None) -> None:
        notes, wanted = self.report.notes, self.settings.reading.classes or ()
        self._remark(records.last_id)
        seen = {name.lower() for name in self.tracker.class_names.values()}
        if unseen := [name for name in wanted if not name.isdecimal() and name.lower() not in seen]:
            notes.append(f"No box had the class {', '.join(unseen)}, which --classes names.")
        if source.damaged:
            notes.append(f"Skipped {plural(source.damaged, 'damaged frame')}.")
        origin = f"at {source.fps:.3g} fps" if address else "from standard input"
        summary = f"Tracked {plural(records.step_count, 'frame')} {origin}, up to id {records.last_id}"
        dropped = records.frame_count - records.step_count - records.skip_count if address else 0
        notes.append(f"{summary}; dropped {dropped:,} to keep up." if dropped > 0 else f"{summary}.")
