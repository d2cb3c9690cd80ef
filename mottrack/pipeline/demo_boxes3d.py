"""The 3D part of `mottrack demo`: a simulated drive in KITTI's layout, tracked, scored and replayed."""

from __future__ import annotations

from pathlib import Path

from mottrack.evaluation.amota import evaluate_amota
from mottrack.formats.kitti import write_kitti
from mottrack.formats.kitti_rig import write_poses, write_rig
from mottrack.formats.outputs import Outputs
from mottrack.jobs.track3d import Track3DJob
from mottrack.pipeline import track3d
from mottrack.pipeline.report import Progress, Report
from mottrack.settings import build
from mottrack.simulate.boxes3d import PROJECTION, Street, simulate_street


def run(folder: Path, progress: Progress) -> Report:
    files, replay, tracks = write_street(folder, simulate_street()), folder / "drive.mp4", folder / "drive-tracks.txt"
    truth = files.pop("truth")
    report = track3d.run(build(Track3DJob, files | {"output": tracks, "replay": replay}), progress)
    report.notes.append(evaluate_amota(truth, tracks).summary())
    return report


def write_street(folder: Path, street: Street) -> dict[str, Path]:
    """The files, under the names of the flags that take them."""
    files = {name: folder / f"drive-{name}.txt" for name in ("truth", "detections", "calib", "poses")}
    with Outputs() as outputs:
        write_kitti(outputs.reserve(files["truth"]), street.truth, scores=False)
        write_kitti(outputs.reserve(files["detections"]), street.detections)
        write_rig(outputs.reserve(files["calib"]), PROJECTION)
        write_poses(outputs.reserve(files["poses"]), street.poses)
    return files
