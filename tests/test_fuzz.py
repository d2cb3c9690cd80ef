"""A damaged file of any kind gives a result or one line, and never a traceback. FUZZ_ROUNDS=2000 looks harder."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import crowd, write_detections

import mottrack
from mottrack.api.scenes import write_street
from mottrack.cli.main import main
from mottrack.simulate.boxes3d import simulate_street

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "15"))
ONCE_FAILED = {
    "labels/a_2.txt": [151],
    "det.npy": [87],
    "seq/seqinfo.ini": [312],
    "a.state": [84, 176, 408],
    "radar.npz": [62, 721],
    "radar.csv": [679],
    "frame_times.csv": [377, 898],
    "drive-calib.txt": [290, 465],
    "drive-detections.txt": [290],
    "drive-poses.txt": [269],
}
_ODD = (
    b'|0|-1|1e308|-1e308|1e-320|nan|inf|1e999|99999999999999999999|1e7|0.5|1,5|x|"|[]|{}|null|true|"a"|[1]|\0|\xff|\n|;'
)
TRACK, SIZE = "track --fps 30 -o out.csv --detections", "--image-size 640x480"
FUSE = "fuse --radar radar.npz --detections det.txt --preset people -o out.csv"
COMMANDS = {
    "det.txt": f"{TRACK} det.txt",
    "tracks.csv": "count tracks.csv --line 0,200,500,200 --zone 0,0,300,0,300,300 --totals out.csv",
    "tracks.txt": "eval --truth gt.txt --tracks tracks.txt --official",
    "gt.txt": "eval --truth gt.txt --tracks tracks.txt --official --amota",
    "tracks.jsonl": f"{TRACK} tracks.jsonl",
    "tracks.zip": "eval --truth tracks.zip --tracks tracks.txt --official",
    "coco.json": f"{TRACK} coco.json",
    "labels/a_2.txt": f"{TRACK} labels {SIZE}",
    "det.npy": f"{TRACK} det.npy",
    "gmc.txt": f"{TRACK} det.txt --camera-motion gmc.txt",
    "seq/seqinfo.ini": "track --detections seq/det/det.txt -o out.csv",
    "settings.yaml": f"{TRACK} det.txt --config settings.yaml",
    "a.state": f"{TRACK} det.txt --resume a.state",
    "radar.state": "radar radar.npz -o out.csv --resume radar.state",
    "radar.npz": "radar radar.npz -o out.csv",
    "points.csv": "radar points.csv -o out.csv --smooth",
    "radar.csv": "eval --truth radar.npz --tracks radar.csv --official",
    "scene.yaml": "simulate scene.yaml -o out.npz",
    "calibration.yaml": f"{FUSE} --calibration calibration.yaml --fps 10",
    "frame_times.csv": f"{FUSE} --calibration calibration.yaml --frame-times frame_times.csv",
    "drive-detections.txt": "track3d --detections drive-detections.txt -o out.txt --smooth",
    "drive-calib.txt": "track3d --detections drive-detections.txt --calib drive-calib.txt -o out.txt",
    "drive-poses.txt": "track3d --detections drive-detections.txt --poses drive-poses.txt -o out.txt",
    "drive-truth.txt": "eval3d --truth drive-truth.txt --tracks drive-detections-tracked.txt",
    "nuscenes.json": "track3d --detections nuscenes.json -o out.json",
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder with a small, sound file of each kind."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("originals"))
        _write_boxes(list(crowd(0, people=3, frames=10)))
        write_street(Path(), simulate_street(frames=4))
        Path("scene.yaml").write_text(
            "duration: 1\ndt: 0.1\ntargets:\n- {start_state: [9, 0, 1, 1], kind: person, manoeuvres: [[0, 1, 0, 1]]}\n"
            "radar: {clutter: 1, fov: [-45, 45]}\ncamera: {fps: 10}\n"
        )
        for line in (
            *(f"{TRACK} det.txt --save-state a.state -o tracks.{suffix}" for suffix in ("csv", "txt", "jsonl", "zip")),
            "simulate scene.yaml -o radar.npz --camera-folder .",
            "radar radar.npz --preset people -o radar.csv --save-state radar.state",
            "track3d --detections drive-detections.txt -o drive-detections-tracked.txt",
        ):
            assert main(line.replace("-o out.csv", "").split()) == 0
        shutil.copy("tracks.txt", "gt.txt")
        rows = np.vstack([np.insert(scan.points, 0, scan.time_s, axis=1) for scan in mottrack.read_radar("radar.npz")])
        np.savetxt("points.csv", rows, "%.3f", ",", header="time,range,azimuth,elevation,doppler", comments="")
        box = {"translation": [9, 1, 1], "size": [2, 4, 2], "rotation": [1, 0, 0, 0], "velocity": [1, 0]}
        results = {token: [box | {"detection_name": "car", "detection_score": 0.9}] for token in "abc"}
        samples = [{"token": token, "timestamp": 500_000 * index} for index, token in enumerate("abc")]
        Path("nuscenes.json").write_text(json.dumps({"scenes": {"one": samples}, "results": results}))
        return Path.cwd()


def _write_boxes(frames):
    for folder in ("labels", "seq/det"):
        Path(folder).mkdir(parents=True)
    rows = np.loadtxt(write_detections("det.txt", frames), delimiter=",")
    np.save("det.npy", np.hstack([rows, np.ones((len(rows), 4))]))
    shutil.copy("det.txt", "seq/det")
    Path("seq/seqinfo.ini").write_text("[Sequence]\nframeRate=7\nseqLength=10\nimWidth=640\nimHeight=480\n")
    Path("settings.yaml").write_text(
        "min_hits: 2\nagility: 1.5\nmax_age_s: 2\nline: [[0, 9, 90, 9]]\nclass_names: [a]\n"
    )
    Path("gmc.txt").write_text("".join(f"{frame} 1 0 0.5 0 1 0\n" for frame in range(10)))
    for frame in range(1, 4):
        Path(f"labels/a_{frame}.txt").write_text("0 0.5 0.5 0.1 0.2 0.9\n2 0.2 0.3 0.1 0.1 0.8\n")
    images = [{"id": frame, "file_name": f"{frame}.jpg"} for frame in range(1, 4)]
    boxes = [{"image_id": frame, "category_id": 1, "bbox": [9, 9, 20, 40], "score": 0.9} for frame in range(1, 4)]
    Path("coco.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]})
    )


def damaged(rng, data):
    for _ in range(rng.integers(1, 4)):
        words = [match.span() for match in re.finditer(rb'"\w*"|\[[^][]*]|[-\w.]+', data[:3000])] or [(0, 0)]
        (start, stop), place = words[rng.integers(len(words))], rng.integers(len(data) + 1)
        odd = rng.choice(np.array(_ODD.split(b"|"), object))
        data = [
            data[:start] + odd + data[stop:],
            data[:start] + odd + data[stop:],
            data[:place] + rng.bytes(1) + data[place + 1 :],
            data[:place] + data[place + rng.integers(60) :],
            data[:place] + data[start:],
            data[:place],
        ][rng.integers(6)]
    return data


def damage_file(rng, source, target):
    """An archive has a checksum, so it is mostly a member that is damaged."""
    if not zipfile.is_zipfile(source) or rng.random() < 0.2:
        target.write_bytes(damaged(rng, source.read_bytes()))
        return
    with zipfile.ZipFile(source) as sound, zipfile.ZipFile(target, "w") as archive:
        chosen = rng.choice(sound.namelist())
        for name in sound.namelist():
            archive.writestr(name, damaged(rng, sound.read(name)) if name == chosen else sound.read(name))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", COMMANDS)
def test_a_damaged_file_gives_a_result_or_one_line(name, originals, tmp_path, cli, capsys):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    cli(*COMMANDS[name].split())
    for seed in [*range(ROUNDS), *ONCE_FAILED.get(name, ())]:
        damage_file(np.random.default_rng(seed), originals / name, Path(name))
        status = main(COMMANDS[name].split())
        message = capsys.readouterr().err
        assert status == 0 or (status == 2 and len(message.splitlines()) == 1), f"seed {seed}: {message}"
