"""What `track` does alike on a recording and on a live source."""

from __future__ import annotations

from contextlib import ExitStack

from mottrack.api.settings import TrackSettings
from mottrack.boxes.remarks import describe_learned, describe_left_out
from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import SettingsError
from mottrack.formats.outputs import Outputs
from mottrack.report import Progress, Report
from mottrack.run.loop import Sink
from mottrack.run.sources.frames import Embedder, Observer, debug_log, detections_log
from mottrack.run.state import Checkpoint
from mottrack.settings import flatten


class BoxRun:
    def __init__(self, settings: TrackSettings, progress: Progress, embed: Embedder | None) -> None:
        self.checkpoint = Checkpoint(settings.state.resume, settings.state.save_state)
        self.settings = self.checkpoint.with_filters(settings)
        self.progress, self.embed = progress, embed
        self.resumed = self.checkpoint.tracker(BoxTracker, self.settings.tracking)
        self.report = Report()

    def _start(self, fps: float, size: tuple[int, int] | None, detects: bool) -> None:
        settings, saved_size = self.settings, self.resumed and self.resumed.image_size
        if saved_size and size and size != saved_size:
            sizes = "are {}x{} px, but the saved tracks are in a picture of {}x{}".format(*size, *saved_size)
            raise SettingsError(f"these frames {sizes}; scale the video to that size, or leave out --resume")
        self.tracker = self.resumed or BoxTracker(fps, image_size=size, **flatten(settings.tracking))
        self.tracker.reset_counts()
        self.observer = Observer(self.tracker, settings.pixels, settings.reading, detects, self.embed)
        if detects:
            self.report.notes.append(f"The boxes come from {_detector_name(settings.pixels.detector)}.")

    def _logs(self, outputs: Outputs, stack: ExitStack) -> list[Sink]:
        pixels, logs = self.settings.pixels, list[Sink]()
        if pixels.save_detections:
            logs.append(
                detections_log(
                    outputs.growing(pixels.save_detections), stack, self.tracker, pixels.detector is not None
                )
            )
        if self.settings.debug_log:
            logs.append(debug_log(outputs.growing(self.settings.debug_log), stack, self.tracker))
        return logs

    def _remark(self, track_count: int, unused: int = 0, tracked: int | None = None) -> None:
        self.report.notes += describe_left_out(self.tracker, track_count, unused, tracked)
        if self.settings.show_learned:
            self.report.notes += describe_learned(self.tracker)

    def _steady_s(self, fps: float) -> float:
        """How long a track is drawn as seen: until half a frame before its next detection is due."""
        return (self.settings.pixels.detect_every * (self.settings.reading.stride or 1) - 0.5) / fps


def _detector_name(detector: object) -> str:
    if detector is None:
        return "the built-in detector of moving objects"
    return f"the model {detector}" if isinstance(detector, str) else "the given detector"
