"""`mottrack radar`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from mottrack.api.settings import TrackRadarSettings
from mottrack.errors import SettingsError
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class RadarCommand(Settings):
    """Track radar point clouds, and score the tracks if the file has truth."""

    source: Path = setting(REQUIRED, "A .npz, .npy, .mat, table, TI capture or serial port.", positional=True)
    settings: TrackRadarSettings = section(TrackRadarSettings)

    def run(self, progress: Progress) -> Report:
        from mottrack.api.track_radar import as_recording, run_radar
        from mottrack.formats.radar.ti_serial import is_serial_port

        settings = self.settings
        if is_serial_port(self.source):
            settings = dataclasses.replace(settings, output=settings.output or Path("-"))
            return run_radar(self.source, settings, progress).report
        recording = as_recording(self.source, settings.reading)
        results = (settings.output, settings.replay, settings.plot, settings.state.save_state, settings.counting.counts)
        if not any(results) and recording.truth is None:
            raise SettingsError("nothing would be written; give -o tracks.csv, --replay replay.mp4 or both")
        return run_radar(recording, settings, progress).report
