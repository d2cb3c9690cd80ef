"""How to read a radar recording, where the file itself does not say."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from mottrack.file_names import OWN_FORMAT
from mottrack.settings import FRAME_RATES, POSITIVE, Settings, parse_names, refuse_given, setting


class RadarReadSettings(Settings):
    """Reading radar files"""

    radar_columns: tuple[str, ...] | None = setting(
        None,
        "What each column holds, in order, from frame, time, x, y, z, range, azimuth, elevation, doppler and rcs. "
        "Any other word skips a column.",
        parse=parse_names,
    )
    axes: Literal["x-forward", "y-forward"] | None = setting(
        None, "Of x, y columns: x forward and y left, or y forward and x right. Unset: whichever the points prove."
    )
    length_unit: Literal["m", "cm", "mm", "km", "ft"] | None = setting(
        None, "Of x, y, z and range, where their names do not say. Unset: m."
    )
    angle_unit: Literal["rad", "deg"] | None = setting(None, "Of azimuth and elevation, where their names do not say.")
    azimuth_positive: Literal["left", "right"] | None = setting(
        None, "The side on which the file's azimuth is positive. Unset: left."
    )
    doppler_positive: Literal["receding", "approaching"] = setting("receding", "What a positive Doppler means.")
    time_unit: Literal["s", "ms", "us", "ns"] | None = setting(None, "Of times, where their name does not say.")
    scan_rate: float | None = setting(None, "Scans a second, in place of the file's times.", valid=FRAME_RATES)
    scan_times: Path | None = setting(None, "A table of frame and time, for points that have only a frame.")
    ti_config: Path | None = setting(
        None, "The .cfg of a TI sensor, for its Doppler's scale and span. Unset: the one beside the capture."
    )

    def check(self) -> None:
        if self.scan_rate is not None:
            refuse_given(self, ["scan_times"], "and --scan-rate are both given; choose one")


class SerialSettings(Settings):
    """Reading a TI sensor live"""

    baud: int = setting(921_600, "Of the data port.", valid=(50, 1e8))
    control_port: Path | None = setting(None, "The sensor's other port. With it, `--ti-config` is sent to start it.")
    duration_s: float | None = setting(None, "Stop after this long. Unset: at Ctrl-C.", valid=POSITIVE)
    record: Path | None = setting(
        None, "Also save the port's bytes, as a capture that can be tracked again.", writes=OWN_FORMAT
    )
