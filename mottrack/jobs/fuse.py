"""What `mottrack fuse` takes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mottrack.errors import SettingsError
from mottrack.formats.radar_settings import RadarReadSettings
from mottrack.formats.settings import ReadSettings
from mottrack.fusion.settings import FusionSettings
from mottrack.jobs.state import StateFiles
from mottrack.settings import FRAME_RATES, REQUIRED, check_settings, section, setting


@dataclass(frozen=True, kw_only=True)
class FuseJob:
    """Fuse a camera's boxes and a radar recording into one set of tracks, with a row for each in each video frame."""

    radar: Path = setting(REQUIRED, "The radar recording, in any format that `mottrack radar` reads.")
    detections: Path = setting(REQUIRED, "The camera's boxes, in any layout that `mottrack track` reads.")
    calibration: Path = setting(REQUIRED, "A YAML file with camera_matrix and radar_to_camera.")
    camera_calibration: Path | None = setting(None, "A ROS camera file or KITTI calibration, for the camera's part.")
    video: Path | None = setting(None, "The video or folder of images, for its timing and the overlay.")
    fps: float | None = setting(None, "Frames a second, in place of the video's own timing.", valid=FRAME_RATES)
    frame_times: Path | None = setting(None, "A table of each frame's time on the camera's clock.")
    output: Path | None = setting(None, "The tracks, as CSV. `-` is standard output.", alias="-o", writes=True)
    overlay: Path | None = setting(None, "Draw the video beside a view from above, as .mp4 or .gif.", writes=True)
    refine_calibration: Path | None = setting(
        None,
        "Estimate the yaw, pitch and time offset, write the corrected calibration here, and track with it.",
        writes=True,
    )
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps and smooth their paths.")
    tracking: FusionSettings = section(FusionSettings)
    radar_reading: RadarReadSettings = section(RadarReadSettings)
    reading: ReadSettings = section(ReadSettings)
    state: StateFiles = section(StateFiles)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.fps is not None and self.frame_times is not None:
            raise SettingsError("--fps and --frame-times are both given; choose one")
        if self.refine_calibration and self.state.resume:
            raise SettingsError("--resume keeps the saved calibration, so --refine-calibration cannot go with it")
        if not (self.output or self.overlay or self.refine_calibration or self.state.save_state):
            raise SettingsError("nothing would be written; give -o tracks.csv, --overlay overlay.mp4 or both")
