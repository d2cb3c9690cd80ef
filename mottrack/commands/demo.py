"""`mottrack demo`: each sensor's command on a simulated scene."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from mottrack.api.settings import TrackSettings
from mottrack.commands.fuse import FuseCommand
from mottrack.commands.radar import RadarCommand
from mottrack.commands.simulate import SimulateCommand
from mottrack.commands.track3d import Track3DCommand
from mottrack.file_names import OWN_FORMAT
from mottrack.report import Progress, Report
from mottrack.settings import Settings, build, setting


class DemoCommand(Settings):
    """Make a short synthetic scene, track it, score it and draw the result. Nothing is downloaded."""

    scene: Literal["all", "video", "radar", "fusion", "3d"] = setting("all", "Which scene.", positional=True)
    output: Path = setting(Path("mottrack-demo"), "The folder to write in.", alias="-o", writes=OWN_FORMAT)

    def run(self, progress: Progress) -> Report:
        report = Report()
        for scene, show in {"video": _video, "radar": _radar, "fusion": _fusion, "3d": _boxes3d}.items():
            if self.scene in ("all", scene):
                part = show(self.output, progress)
                lines = [line for note in [*part.notes, part.text] for line in note.splitlines()]
                report.notes += [f"{scene}:", *(f"  {line}" for line in lines)]
                report.outputs += part.outputs
        return report


def _video(folder: Path, progress: Progress) -> Report:
    from mottrack.api.scenes import write_clip
    from mottrack.api.track import run_track
    from mottrack.evaluation.api import evaluate

    video, detections, truth = write_clip(folder, progress)
    files = {"output": folder / "street-tracks.csv", "overlay": folder / "street-tracks.mp4"}
    result = run_track(detections, str(video), build(TrackSettings, {"line": "gate:560,470,560,90", **files}), progress)
    notes = [result.notes[-1], str(result.counts), evaluate(truth, result, official=True).summary()]
    return Report(notes, outputs=[video, detections, truth, *result.report.outputs])


def _radar(folder: Path, progress: Progress) -> Report:
    """A motorway."""
    recording = folder / "radar.npz"
    SimulateCommand(scenario="multi_lane_traffic", output=recording).run(progress)
    files = {"source": recording, "output": folder / "radar_tracks.csv", "replay": folder / "radar_replay.mp4"}
    return build(RadarCommand, files).run(progress)


def _fusion(folder: Path, progress: Progress) -> Report:
    """Walkers, with a stretch of darkness."""
    scene = folder / "fusion_inputs"
    SimulateCommand(scenario="walkers", output=scene / "radar.npz", camera_folder=scene).run(progress)
    files = {
        "radar": scene / "radar.npz",
        "detections": scene / "detections.csv",
        "calibration": scene / "calibration.yaml",
        "video": scene / "video.mp4",
        "output": folder / "fusion_tracks.csv",
        "overlay": folder / "fusion_overlay.mp4",
    }
    return build(FuseCommand, files | {"preset": "people"}).run(progress)


def _boxes3d(folder: Path, progress: Progress) -> Report:
    """A drive, in KITTI's layout."""
    from mottrack.api.scenes import write_street
    from mottrack.evaluation.amota import evaluate_amota
    from mottrack.simulate.boxes3d import simulate_street

    files, tracks = write_street(folder, simulate_street()), folder / "drive-tracks.txt"
    truth = files.pop("truth")
    report = build(Track3DCommand, files | {"output": tracks, "replay": folder / "drive.mp4"}).run(progress)
    report.notes.append(evaluate_amota(truth, tracks).summary())
    return report
