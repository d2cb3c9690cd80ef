"""`mottrack simulate`: a scene by name or from YAML, as the files that the other commands read."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.calibration import write_calibration
from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.formats.text import read_yaml
from mottrack.jobs.simulate import SimulateJob
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.simulate.camera import CLASS_NAMES, Camera
from mottrack.simulate.scenes import SCENES, build_scene, named_scene
from mottrack.simulate.truth import Truth

_CAMERA_FILES = ("video.mp4", "detections.csv", "frame_times.csv", "calibration.yaml")


def run(job: SimulateJob, progress: Progress) -> Report:
    source = Path(job.scenario).expanduser()
    if job.scenario in SCENES or not (source.suffix or source.exists()):
        scene = named_scene(job.scenario, job.seed or 0)
    else:
        try:
            scene = build_scene(read_yaml(source), job.seed)
        except SettingsError as error:
            raise InputError(source, None, str(error)) from None
    if job.output.suffix.lower() != ".npz":
        raise InputError(job.output, None, "the name of a recording to write must end in .npz")
    with Outputs(source) as outputs:
        draft, folder = outputs.reserve(job.output), job.camera_folder
        drafts = {name: outputs.reserve(folder / name) for name in _CAMERA_FILES} if folder else {}
        truth = scene.scenario.generate_ground_truth()
        recording = scene.radar.observe(truth)
        recording.save(draft)
        if drafts:
            _write_camera(drafts, scene.camera, truth, progress)
    counts = plural(len(recording), "scan"), plural(recording.point_count, "point"), plural(len(truth.kinds), "target")
    return Report(["Simulated {} with {} and {}.".format(*counts)], outputs=outputs.destinations)


def _write_camera(drafts: Mapping[str, Path], camera: Camera, truth: Truth, progress: Progress) -> None:
    from mottrack.formats.video_writer import VideoWriter
    from mottrack.render.stage import Stage

    footage = camera.observe(truth)
    frames, rows = np.arange(len(footage.times_s)), np.vstack(footage.detections)
    columns = {"frame": np.repeat(frames + 1, [len(boxes) for boxes in footage.detections])}
    columns |= dict(zip(("x1", "y1", "x2", "y2", "score"), rows.T, strict=False))
    columns["class"] = np.array([CLASS_NAMES[int(number)] for number in rows[:, 5]], dtype=object)
    write_table(drafts["detections.csv"], columns)
    write_table(drafts["frame_times.csv"], {"frame": frames + 1, "time_s": footage.times_s}, 6)
    write_calibration(drafts["calibration.yaml"], camera.calibration)
    stage, cuboids = Stage(camera.calibration, 2.0 if "person" in truth.kinds else 3.6), camera.cuboids(footage.truth)
    with VideoWriter(drafts["video.mp4"], camera.fps) as writer:
        for frame in progress(frames.tolist(), len(frames), "Drawing"):
            depths = footage.truth.states[frame, :, 0]
            writer.write(stage.draw(cuboids[frame], depths, frame / camera.fps, footage.dark[frame]))
