"""`mottrack simulate`."""

from __future__ import annotations

from pathlib import Path

from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, setting


class SimulateCommand(Settings):
    """Write a simulated radar recording with its truth, and optionally what a camera sees of the same scene."""

    scenario: str = setting(
        REQUIRED,
        "A YAML file, or one of straight_road_following, cut_in_crossing, multi_lane_traffic and walkers.",
        positional=True,
    )
    output: Path = setting(REQUIRED, "The recording, as .npz.", alias="-o", writes=True)
    camera_folder: Path | None = setting(
        None, "Also write video.mp4, detections.csv, frame_times.csv and calibration.yaml here, for `mottrack fuse`."
    )
    seed: int | None = setting(None, "Of all that is random. Unset: the file's, or 0.", valid=(0, 2**63))

    def run(self, progress: Progress) -> Report:
        from mottrack.api.scenes import write_scene

        return write_scene(self.scenario, self.output, self.camera_folder, self.seed, progress)
