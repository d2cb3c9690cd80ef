"""What each command takes, as settings classes. Nothing here imports numba, OpenCV or PyAV, so `--help` is quick."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Command:
    """`jobs/<module>.py` defines the job class, and `pipeline/<module>.py` defines `run(job, progress)`."""

    module: str
    job_name: str
    summary: str

    @property
    def job(self) -> type:
        return getattr(import_module(f"mottrack.jobs.{self.module}"), self.job_name)

    def run(self, job: Any, progress: Any) -> Any:
        return import_module(f"mottrack.pipeline.{self.module}").run(job, progress)


COMMANDS = {
    "track": Command("track", "TrackJob", "Track boxes in a video, and draw the tracks on it."),
    "eval": Command("evaluate", "EvalJob", "Score tracks against ground truth: HOTA, MOTA, IDF1."),
    "count": Command("count", "CountJob", "Count the tracks that cross lines and visit zones."),
    "radar": Command("radar", "RadarJob", "Track radar point clouds."),
    "simulate": Command("simulate", "SimulateJob", "Write a simulated radar recording with its truth."),
    "fuse": Command("fuse", "FuseJob", "Fuse a camera's boxes and a radar into one set of tracks."),
    "track3d": Command("track3d", "Track3DJob", "Track 3D boxes."),
    "eval3d": Command("eval3d", "Eval3DJob", "Score 3D tracks: sAMOTA, AMOTA, AMOTP."),
    "tune": Command("tune", "TuneJob", "Search the box tracker's settings on your own truth."),
    "batch": Command("batch", "BatchJob", "Run a tracking command over many inputs."),
    "demo": Command("demo", "DemoJob", "Make short synthetic scenes, track them and draw the result."),
}
