from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mottrack.boxes3d.settings import Box3DSettings
from mottrack.errors import SettingsError
from mottrack.jobs.state import StateFiles
from mottrack.settings import FRAME_RATES, REQUIRED, check_settings, parse_names, parse_size, section, setting


@dataclass(frozen=True, kw_only=True)
class Picture3DSettings:
    """Pictures, of one sequence"""

    replay: Path | None = setting(None, "Write the tracks as seen from above: .mp4 or .gif.", writes=True)
    video: Path | None = setting(None, "The camera's video, or its folder of images.")
    overlay: Path | None = setting(
        None, "Write the video with 3D boxes drawn on it. It needs --video and --calib.", writes=True
    )
    draw_above: float = setting(0.5, "Draw only the tracks whose mean score is at least this.")

    def __post_init__(self) -> None:
        check_settings(self)
        if (self.video is None) != (self.overlay is None):
            raise SettingsError("--video and --overlay go together")


@dataclass(frozen=True, kw_only=True)
class Track3DJob:
    """Track 3D boxes from KITTI, AB3DMOT or nuScenes detections. It is causal, unless --smooth is given.

    mottrack track3d --detections detections --calib calib --oxts oxts -o results
    """

    detections: Path = setting(REQUIRED, "A file, a folder with one for each sequence or class, or nuScenes JSON.")
    output: Path = setting(
        REQUIRED,
        "A folder for KITTI results, or .json for nuScenes. For one sequence also .txt or .csv.",
        alias="-o",
        writes=True,
    )
    calib: Path | None = setting(None, "KITTI calibration: a file, or a folder with one for each sequence.")
    oxts: Path | None = setting(None, "KITTI's GPS and IMU rows, to correct for ego motion: a file or a folder.")
    poses: Path | None = setting(None, "Or a 3x4 camera pose on each row, as in KITTI odometry: a file or a folder.")
    samples: Path | None = setting(None, 'nuScenes: the data set\'s folder of tables, or a JSON file with "scenes".')
    sequence: str | None = setting(None, "Track only this sequence or scene.")
    classes: tuple[tuple[str, ...], ...] = setting(
        (), "Track only this class; repeat it for more.", parse=parse_names, repeat=True, alias="--class"
    )
    fps: float = setting(10.0, "Frames a second, of KITTI files.", valid=FRAME_RATES)
    image_size: tuple[int, int] | None = setting(
        None,
        "The camera's image, to which predicted boxes are clipped. Unset: the video's, or 1242x375.",
        parse=parse_size,
    )
    smooth: bool = setting(False, "Look ahead: link broken tracks, fill their gaps, smooth them, and fix their size.")
    tracker: Box3DSettings = section(Box3DSettings)
    state: StateFiles = section(StateFiles)
    pictures: Picture3DSettings = section(Picture3DSettings)

    def __post_init__(self) -> None:
        check_settings(self)
        if self.oxts and self.poses:
            raise SettingsError("--oxts and --poses are both given; choose one")
        if self.calib is None and (self.oxts or self.pictures.overlay):
            raise SettingsError(f"--{'oxts' if self.oxts else 'overlay'} needs --calib")
