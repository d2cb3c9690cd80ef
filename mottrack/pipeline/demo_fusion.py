"""The fusion part of `mottrack demo`."""

from __future__ import annotations

from pathlib import Path

from mottrack.jobs.fuse import FuseJob
from mottrack.jobs.simulate import SimulateJob
from mottrack.pipeline import fuse, simulate
from mottrack.pipeline.report import Progress, Report
from mottrack.settings import build


def run(folder: Path, progress: Progress) -> Report:
    """Simulate walkers, with a stretch of darkness, and write fusion_tracks.csv and fusion_overlay.mp4 in `folder`."""
    scene = folder / "fusion_inputs"
    simulate.run(SimulateJob(scenario="walkers", output=scene / "radar.npz", camera_folder=scene), progress)
    files = {
        "radar": scene / "radar.npz",
        "detections": scene / "detections.csv",
        "calibration": scene / "calibration.yaml",
        "video": scene / "video.mp4",
        "output": folder / "fusion_tracks.csv",
        "overlay": folder / "fusion_overlay.mp4",
    }
    return fuse.run(build(FuseJob, files | {"preset": "people"}), progress)
