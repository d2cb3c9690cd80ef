"""The radar part of `mottrack demo`."""

from __future__ import annotations

from pathlib import Path

from mottrack.jobs.radar import RadarJob
from mottrack.jobs.simulate import SimulateJob
from mottrack.pipeline import radar, simulate
from mottrack.pipeline.report import Progress, Report
from mottrack.settings import build


def run(folder: Path, progress: Progress) -> Report:
    """Simulate a motorway, track it, and write radar.npz, radar_tracks.csv and radar_replay.mp4 in `folder`."""
    recording = folder / "radar.npz"
    simulate.run(SimulateJob(scenario="multi_lane_traffic", output=recording), progress)
    files = {"source": recording, "output": folder / "radar_tracks.csv", "replay": folder / "radar_replay.mp4"}
    return radar.run(build(RadarJob, files | {"ego_velocity": (20, 0)}), progress)
