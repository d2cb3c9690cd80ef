"""`mottrack count`."""

from __future__ import annotations

from pathlib import Path

from mottrack.api.settings import CountTracksSettings
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class CountCommand(Settings):
    """Count the tracks that cross lines and visit zones.

    mottrack count tracks.csv --line 0,300,640,300 --events events.csv
    """

    tracks: Path = setting(REQUIRED, "Tracks from any tracker, or from `radar` or `fuse`.", positional=True)
    settings: CountTracksSettings = section(CountTracksSettings)

    def run(self, progress: Progress) -> Report:
        from mottrack.api.count import run_count

        return run_count(self.tracks, self.settings, progress).report
