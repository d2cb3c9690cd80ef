"""What `mottrack radar` takes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mottrack.formats.radar_settings import RadarReadSettings
from mottrack.jobs.state import StateFiles
from mottrack.radar.settings import RadarSettings
from mottrack.settings import POSITIVE, REQUIRED, check_settings, section, setting


@dataclass(frozen=True, kw_only=True)
class SerialSettings:
    """Reading a TI sensor live"""

    baud: int = setting(921_600, "Of the data port.", valid=(50, 1e8))
    control_port: Path | None = setting(None, "The sensor's other port. With it, `--ti-config` is sent to start it.")
    duration_s: float | None = setting(None, "Stop after this long. Unset: at Ctrl-C.", valid=POSITIVE)
    record: Path | None = setting(
        None, "Also save the port's bytes, as a capture that can be tracked again.", writes=True
    )

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True, kw_only=True)
class RadarJob:
    """Track radar point clouds, and score the tracks if the file has truth."""

    source: Path = setting(REQUIRED, "A .npz, .npy, .mat, table, TI capture or serial port.", positional=True)
    output: Path | None = setting(None, "The tracks, as CSV. `-` is standard output.", alias="-o", writes=True)
    replay: Path | None = setting(None, "Draw the run from above, as .mp4 or .gif.", writes=True)
    plot: Path | None = setting(None, "Draw the trajectories and their errors, as .png, .svg or .pdf.", writes=True)
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps and smooth their paths.")
    tracking: RadarSettings = section(RadarSettings)
    reading: RadarReadSettings = section(RadarReadSettings)
    serial: SerialSettings = section(SerialSettings)
    state: StateFiles = section(StateFiles)

    def __post_init__(self) -> None:
        check_settings(self)
