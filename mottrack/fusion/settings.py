"""What a user can set on `FusionTracker`."""

from __future__ import annotations

from mottrack.radar.settings import GroundSettings
from mottrack.settings import Settings, section, setting


class FusionSettings(Settings):
    """Fusing the camera"""

    time_offset_s: float | None = setting(
        None, "Added to the camera's times, it gives the radar's. Unset: the calibration's, or 0."
    )
    max_delay_s: float = setting(
        0.2, "How long `add_radar` and `add_camera` wait for late measurements. Files are sorted.", valid=(0, 3600)
    )
    jitter: float = setting(1.0, "Scales the expected noise of the detector's boxes.", valid=(0.01, 100), tune=(0.4, 3))
    ground: GroundSettings = section(GroundSettings)
