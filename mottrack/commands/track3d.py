"""`mottrack track3d`."""

from __future__ import annotations

from pathlib import Path

from mottrack.api.settings import Track3DSettings
from mottrack.errors import SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class Track3DCommand(Settings):
    """Track 3D boxes from KITTI, AB3DMOT or nuScenes detections. It is causal, unless --smooth is given.

    mottrack track3d --detections detections --calib calib --oxts oxts -o results
    """

    detections: Path = setting(REQUIRED, "A file, a folder with one for each sequence or class, or nuScenes JSON.")
    settings: Track3DSettings = section(Track3DSettings)

    def check(self) -> None:
        if self.settings.output is None:
            raise SettingsError("--output is required")

    def run(self, progress: Progress) -> Report:
        from mottrack.api.track3d import run_track3d

        return run_track3d(self.detections, self.settings, progress)[1]
