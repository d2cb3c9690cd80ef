"""`mottrack tune`."""

from __future__ import annotations

from pathlib import Path

from mottrack.api.settings import TuneSettings
from mottrack.errors import SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class TuneCommand(Settings):
    """Search the box tracker's settings on your own truth. Settings that you give stay fixed.

    mottrack tune --detections det.txt --truth gt.txt --fps 30 -o settings.yaml
    """

    detections: tuple[Path, ...] = setting(
        REQUIRED, "A file, or a folder of sequences. It can be repeated.", repeat=True
    )
    truth: tuple[Path, ...] = setting(REQUIRED, "The truth for each --detections, in the same order.", repeat=True)
    settings: TuneSettings = section(TuneSettings)

    def check(self) -> None:
        if len(self.detections) != len(self.truth):
            raise SettingsError("give one --truth for each --detections")

    def run(self, progress: Progress) -> Report:
        from mottrack.api.tune import run_tune

        return run_tune(list(zip(self.detections, self.truth, strict=True)), self.settings, progress)
