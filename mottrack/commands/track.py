"""`mottrack track`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from mottrack.api.settings import TrackSettings, is_live, with_sequence_parts
from mottrack.errors import SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import Settings, section, setting


class TrackCommand(Settings):
    """Track boxes in a video, and draw the tracks on it.

    mottrack track video.mp4 --detections det.txt -o tracks.csv --overlay tracks.mp4
    """

    video: str | None = setting(
        None, "A video, a folder of images, a webcam's number or a stream's address.", positional=True
    )
    detections: Path | None = setting(None, "A detector's file or folder. - reads JSON Lines from standard input.")
    settings: TrackSettings = section(TrackSettings)

    def check(self) -> None:
        self.settings.check_inputs(*with_sequence_parts(self.video, self.detections, self.settings))

    def run(self, progress: Progress) -> Report:
        from mottrack.api.track import run_track, write_first_frame

        settings = self.settings
        video, detections = with_sequence_parts(self.video, self.detections, settings)
        if is_live(video, detections):
            settings = dataclasses.replace(settings, output=settings.output or Path("-"))
        results = (settings.output, settings.overlay, settings.show, settings.truth, settings.debug_log)
        if not (
            any(results) or settings.pixels.save_detections or settings.state.save_state or settings.counting.writes
        ):
            if settings.view.snapshot and video:
                return write_first_frame(Path(video).expanduser(), settings)
            if not settings.counting.counts:
                raise SettingsError("nothing would be written; give -o tracks.csv, --overlay tracks.mp4 or both")
        return run_track(detections, video, settings, progress).report
