"""Simulated scenes, as the files that the commands read."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes3d.kitti import format_kitti
from mottrack.formats.boxes3d.kitti_rig import write_poses, write_rig
from mottrack.formats.outputs import Outputs
from mottrack.formats.radar.calibration import write_calibration
from mottrack.formats.tables.writer import write_table
from mottrack.formats.text import read_yaml
from mottrack.formats.tracks.write import write_log
from mottrack.report import Progress, Report, plural
from mottrack.run.screen import Screen
from mottrack.simulate.boxes3d import PROJECTION, Street
from mottrack.simulate.camera import CLASS_NAMES, Camera
from mottrack.simulate.clip import CLASS_NAMES as STREET_CLASSES
from mottrack.simulate.clip import FPS, street_clip
from mottrack.simulate.scenes import SCENES, build_scene, named_scene
from mottrack.simulate.truth import Truth

_CAMERA_FILES = ("detections.csv", "frame_times.csv", "calibration.yaml")


def write_scene(scenario: str, output: Path, folder: Path | None, seed: int | None, progress: Progress) -> Report:
    """scenario: a name or a YAML file. folder: for what a camera sees of it."""
    source = Path(scenario).expanduser()
    if scenario in SCENES or not (source.suffix or source.exists()):
        scene = named_scene(scenario, seed or 0)
    else:
        try:
            scene = build_scene(read_yaml(source), seed)
        except SettingsError as error:
            raise InputError(source, None, str(error)) from None
    if output.suffix.lower() != ".npz":
        raise InputError(output, None, "the name of a recording to write must end in .npz")
    taken = [folder / name for name in ("video.mp4", *_CAMERA_FILES) if folder and (folder / name).exists()]
    if 0 < len(taken) <= len(_CAMERA_FILES):  # an earlier simulation leaves them all
        raise InputError(taken[0], None, "would be replaced; choose an empty folder for --camera-folder")
    report = Report()
    with Outputs(report) as outputs:
        draft = outputs.reserve(output)
        screen = Screen(outputs, folder and folder / "video.mp4")
        drafts = {name: outputs.reserve(folder / name) for name in _CAMERA_FILES} if folder else {}
        truth = scene.scenario.generate_ground_truth()
        recording = scene.radar.observe(truth)
        recording.save(draft)
        if drafts:
            _write_camera(drafts, screen, scene.camera, truth, progress)
    counts = plural(len(recording), "scan"), plural(recording.point_count, "point"), plural(len(truth.kinds), "target")
    report.notes.append("Simulated {} with {} and {}.".format(*counts))
    return report


def _write_camera(drafts: Mapping[str, Path], screen: Screen, camera: Camera, truth: Truth, progress: Progress) -> None:
    from mottrack.render.synthetic import Scenery

    footage = camera.observe(truth)
    frames, rows = np.arange(len(footage.times_s)), np.vstack(footage.detections)
    columns = {"frame": np.repeat(frames + 1, [len(boxes) for boxes in footage.detections])}
    columns |= dict(zip(("x1", "y1", "x2", "y2", "score"), rows.T, strict=False))
    columns["class"] = np.array([CLASS_NAMES[int(number)] for number in rows[:, 5]], dtype=object)
    write_table(drafts["detections.csv"], columns)
    write_table(drafts["frame_times.csv"], {"frame": frames + 1, "time_s": footage.times_s}, 6)
    write_calibration(drafts["calibration.yaml"], camera.calibration)
    scenery = Scenery(camera.calibration, 2.0 if "person" in truth.kinds else 3.6)
    cuboids, depths = camera.cuboids(footage.truth), footage.truth.states[:, :, 0]
    pictures = (
        scenery.draw(cuboids[frame], depths[frame], frame / camera.fps, footage.dark[frame])
        for frame in progress(frames.tolist(), len(frames), "Drawing")
    )
    screen.play(pictures, camera.fps)


def write_clip(folder: Path, progress: Progress, seconds: float = 8.0) -> tuple[Path, Path, Path]:
    """Write the clip, its detections and its truth, and return their paths."""
    clip, names = street_clip(seconds), np.array(list(STREET_CLASSES.values()), object)
    paths = folder / "street.mp4", folder / "street-detections.csv", folder / "street-truth.csv"
    with Outputs() as outputs:
        Screen(outputs, paths[0]).play(progress(clip.pictures(), len(clip.truth), "Drawing the scene"), FPS, small=True)
        found = np.concatenate(clip.detections)
        frames = np.repeat(np.arange(len(clip.truth)), [len(rows) for rows in clip.detections])
        columns = {"frame": frames + 1, **dict(zip(("x1", "y1", "x2", "y2", "score"), found.T, strict=False))}
        write_table(outputs.reserve(paths[1]), columns | {"class": names[found[:, 5].astype(int)]}, 2)
        frames, objects = np.nonzero(~np.isnan(clip.truth[:, :, 0]))
        boxes = dict(zip(("x1", "y1", "x2", "y2"), clip.truth[frames, objects].T, strict=True))
        columns = {"frame": frames + 1, "id": objects + 1, **boxes, "class": names[clip.classes[objects]]}
        write_table(outputs.reserve(paths[2]), columns, 2)
    return paths


def write_street(folder: Path, street: Street) -> dict[str, Path]:
    """The files, under the names of the flags that take them."""
    files = {name: folder / f"drive-{name}.txt" for name in ("truth", "detections", "calib", "poses")}
    with Outputs() as outputs:
        outputs.reserve(files["truth"]).write_text("".join(format_kitti(street.truth, scores=False)), encoding="utf-8")
        write_log(outputs.reserve(files["detections"]), street.detections)
        write_rig(outputs.reserve(files["calib"]), PROJECTION)
        write_poses(outputs.reserve(files["poses"]), street.poses)
    return files
