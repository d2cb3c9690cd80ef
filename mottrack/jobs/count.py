from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mottrack.counting.settings import CountSettings
from mottrack.formats.settings import ReadSettings
from mottrack.settings import FRAME_RATES, REQUIRED, check_settings, section, setting


@dataclass(frozen=True, kw_only=True)
class CountJob:
    """Count the tracks that cross lines and visit zones.

    mottrack count tracks.csv --line 0,300,640,300 --events events.csv
    """

    tracks: Path = setting(REQUIRED, "Tracks from any tracker, or from `radar` or `fuse`.", positional=True)
    fps: float | None = setting(
        None, "Frames a second. Unset: from the tracks' times, or the video.", valid=FRAME_RATES
    )
    video: Path | None = setting(None, "The video, for its timing and size, --overlay and --snapshot.")
    overlay: Path | None = setting(None, "The video with the tracks and the running totals drawn on it.", writes=True)
    output: Path | None = setting(
        None, "The tracks again as CSV, with ground positions and speeds.", alias="-o", writes=True
    )
    units: Literal["px", "m"] | None = setting(
        None, "What the lines and zones are in. Unset: metres if the tracks have positions."
    )
    counting: CountSettings = section(CountSettings)
    reading: ReadSettings = section(ReadSettings)

    def __post_init__(self) -> None:
        check_settings(self)
