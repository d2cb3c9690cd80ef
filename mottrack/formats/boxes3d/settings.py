"""What goes with a file of 3D detections."""

from __future__ import annotations

from pathlib import Path

from mottrack.errors import SettingsError
from mottrack.settings import FRAME_RATES, Settings, parse_names, setting


class DriveSettings(Settings):
    """Reading 3D boxes"""

    calib: Path | None = setting(None, "KITTI calibration: a file, or a folder with one for each sequence.")
    oxts: Path | None = setting(None, "KITTI's GPS and IMU rows, to correct for ego motion: a file or a folder.")
    poses: Path | None = setting(None, "Or a 3x4 camera pose on each row, as in KITTI odometry: a file or a folder.")
    samples: Path | None = setting(None, 'nuScenes: the data set\'s folder of tables, or a JSON file with "scenes".')
    sequence: str | None = setting(None, "Track only this sequence or scene.")
    classes: tuple[tuple[str, ...], ...] = setting(
        (), "Track only this class; repeat it for more.", parse=parse_names, repeat=True, alias="--class"
    )
    fps: float = setting(10.0, "Frames a second, of KITTI files.", valid=FRAME_RATES)

    def check(self) -> None:
        if self.oxts and self.poses:
            raise SettingsError("--oxts and --poses are both given; choose one")
        if self.oxts and self.calib is None:
            raise SettingsError("--oxts needs --calib")
