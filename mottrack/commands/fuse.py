"""`mottrack fuse`."""

from __future__ import annotations

from pathlib import Path

from mottrack.api.settings import FuseSettings
from mottrack.errors import SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class FuseCommand(Settings):
    """Fuse a camera's boxes and a radar recording into one set of tracks, with a row for each in each video frame."""

    radar: Path = setting(REQUIRED, "The radar recording, in any format that `mottrack radar` reads.")
    detections: Path = setting(REQUIRED, "The camera's boxes, in any layout that `mottrack track` reads.")
    calibration: Path = setting(REQUIRED, "A YAML file with camera_matrix and radar_to_camera.")
    settings: FuseSettings = section(FuseSettings)

    def check(self) -> None:
        settings = self.settings
        results = (settings.output, settings.overlay, settings.refine_calibration, settings.state.save_state)
        if not (any(results) or settings.counting.counts):
            raise SettingsError("nothing would be written; give -o tracks.csv, --overlay overlay.mp4 or both")

    def run(self, progress: Progress) -> Report:
        from mottrack.api.fuse import run_fuse

        return run_fuse(self.radar, self.detections, self.calibration, self.settings, progress).report
