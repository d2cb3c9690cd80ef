"""`mottrack track3d`, from files to files."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import mottrack
from mottrack.api.scenes import write_street
from mottrack.formats.boxes3d.kitti_rig import read_oxts, read_rig
from mottrack.simulate.boxes3d import IMAGE_SIZE, simulate_street

RIG = ["--calib", "drive-calib.txt", "--poses", "drive-poses.txt"]
DETECTIONS = ["track3d", "--detections", "drive-detections.txt"]
CLASS_NUMBERS = {"Pedestrian": "1", "Car": "2", "Cyclist": "3"}


@pytest.fixture
def rows(tmp_path):
    """Writes a simulated drive, and gives the cells of its detections."""
    files = write_street(tmp_path, simulate_street(frames=30))
    return [line.split() for line in files["detections"].read_text().splitlines()]


def write(path, rows, separator=" "):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(separator.join(row) + "\n" for row in rows))


def test_every_layout_gives_the_same_tracks(cli, rows):
    cli(*DETECTIONS, *RIG, "-o", "expected.txt")
    assert mottrack.evaluate_amota("drive-truth.txt", "expected.txt")["MOTA"] > 90
    for name, number in CLASS_NUMBERS.items():
        own = [[row[0], number, *row[6:10], row[17], *row[10:17], row[5]] for row in rows if row[2] == name]
        write(f"ab3dmot/{name}/a.txt", own, ",")
    for frame in range(30):
        write(f"object/a/{frame:06}.txt", [row[2:] for row in rows if row[0] == str(frame)])
    write("spreadsheet/a.txt", [[cell.replace(".", ",") for cell in row] for row in rows], ";")
    for layout in ("ab3dmot", "object", "object/a", "spreadsheet"):
        cli("track3d", "--detections", layout, *RIG, "-o", "out")
        assert Path("out/a.txt").read_text() == Path("expected.txt").read_text()


def test_later_frames_change_nothing_unless_smoothing(cli, rows):
    write("start.txt", [row for row in rows if int(row[0]) < 15])
    for flags, causal in (([], True), (["--smooth"], False)):
        cli(*DETECTIONS, *RIG, "-o", "whole.txt", *flags)
        cli("track3d", "--detections", "start.txt", *RIG, "-o", "part.txt", *flags)
        whole, part = (
            [line for line in Path(name).read_text().splitlines() if int(line.split()[0]) < 15]
            for name in ("whole.txt", "part.txt")
        )
        assert (whole == part) == causal


@pytest.mark.parametrize("shift", [0, 15], ids=["numbers go on", "numbers start again"])
def test_a_resumed_run_equals_one_run(cli, rows, shift):
    chain = (
        "R0_rect: 1 0 0 0 1 0 0 0 1\nTr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 0\nTr_imu_to_velo: 1 0 0 0 0 1 0 0 0 0 1 0"
    )
    Path("calib.txt").write_text(Path("drive-calib.txt").read_text() + chain)
    fixes = [["49", f"{8 + 1e-5 * frame:.6f}", "100", "0", "0", "0"] for frame in range(30)]

    def track(kept, oxts, *flags):
        write("part.txt", kept)
        write("oxts.txt", oxts)
        printed = cli(
            "track3d", "--detections", "part.txt", "--calib", "calib.txt", "--oxts", "oxts.txt", "-o", "-", *flags
        )
        return [line.split()[1:] for line in printed.out.splitlines()]

    first = track([row for row in rows if int(row[0]) < 15], fixes[:15], "--save-state", "state.npz")
    later = [[str(int(row[0]) - shift), *row[1:]] for row in rows if int(row[0]) >= 15]
    assert len(first) > 100
    assert first + track(later, fixes[shift:], "--resume", "state.npz") == track(rows, fixes)


def test_smoothing_places_boxes_better(cli, rows):
    cli(*DETECTIONS, *RIG, "-o", "causal.txt")
    cli(*DETECTIONS, *RIG, "-o", "smooth.txt", "--smooth")
    causal, smooth = (mottrack.evaluate_amota("drive-truth.txt", name) for name in ("causal.txt", "smooth.txt"))
    assert smooth["MOTP"] > causal["MOTP"] + 1 and smooth["MOTA"] > 90


@pytest.mark.parametrize("flags", [RIG, []])
def test_predicted_rows_have_real_image_boxes(cli, rows, flags):
    cli(*DETECTIONS, *flags, "-o", "out.csv")
    table = np.genfromtxt("out.csv", delimiter=",", names=True)
    assert (table["observed"] == 0).sum() > 10 and table["height"].min() > 15


def test_nuscenes_detections_give_nuscenes_results(cli, refusal):
    def box(token, x, name):
        shape = {"translation": [600 + x, 900, 1], "size": [2, 4.5, 1.5], "rotation": [0.8, 0, 0, 0.6]}
        return shape | {
            "sample_token": token,
            "velocity": [8, float("nan")],
            "detection_name": name,
            "detection_score": 0.8,
        }

    tokens = ["c", "a", "d", "b"]
    results = {token: [box(token, step, "car"), box(token, 9, "barrier")] for step, token in enumerate(tokens)}
    Path("det.json").write_text(json.dumps({"meta": {"use_camera": True}, "results": dict(sorted(results.items()))}))
    samples = [{"token": token, "timestamp": 10**15 + 500_000 * step} for step, token in enumerate([*tokens, "e"])]
    Path("samples.json").write_text(json.dumps({"scenes": {"scene-1": samples[::-1]}}))
    assert "give --samples" in refusal("track3d", "--detections", "det.json", "-o", "out.json")
    assert "barrier" in cli("track3d", "--detections", "det.json", "--samples", "samples.json", "-o", "out.json").err
    written = json.loads(Path("out.json").read_text())
    assert written["meta"]["use_camera"] and list(written["results"]) == [*tokens, "e"]
    assert {box["tracking_id"] for token in tokens for box in written["results"][token]} == {"scene-1_1"}
    (last,) = written["results"]["b"]
    shape = [*last["translation"], *last["size"], *last["rotation"], *last["velocity"]]
    assert shape == pytest.approx([603, 900, 1, 2, 4.5, 1.5, 0.8, 0, 0, 0.6, 2, 0], abs=0.03)


def test_kitti_detections_give_nuscenes_results_too(cli, rows):
    cli(*DETECTIONS, "-o", "out.json")
    results = json.loads(Path("out.json").read_text())["results"]
    assert len(results) == 30
    assert {box["tracking_name"] for boxes in results.values() for box in boxes} == {"car", "pedestrian", "bicycle"}


def test_oxts_and_both_spellings_of_the_calibration(tmp_path):
    lines = ["P2: 700 0 600 0 0 700 180 0 0 0 1 0", "R_rect 1 0 0 0 1 0 0 0 1"]
    lines += ["Tr_velo_cam 0 -1 0 0 0 0 -1 0 1 0 0 0", "Tr_imu_to_velo: 1 0 0 -1 0 1 0 0 0 0 1 0"]
    (tmp_path / "calib.txt").write_text("\n".join(lines))
    (tmp_path / "oxts.txt").write_text(f"49 8 100 0 0 0\n{49 + np.degrees(10 / 6378137)} 8 102 0 0 {np.pi / 2}\n")
    poses, _ = read_oxts(tmp_path / "oxts.txt", read_rig(tmp_path / "calib.txt"))
    assert poses @ (5, 0, 0, 1) == pytest.approx(np.array([[6, 0, 0, 1], [0, 16, 2, 1]]), abs=1e-4)


def test_pictures(cli, rows):
    Path("images").mkdir()
    for frame in range(30):
        Image.new("RGB", IMAGE_SIZE).save(f"images/{frame:06}.jpg")
    cli(*DETECTIONS, *RIG, "-o", "out", "--video", "images", "--overlay", "boxes.mp4", "--replay", "above.mp4")
    for name in ("above.mp4", "boxes.mp4"):
        with av.open(name) as video:
            frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
        coloured = frames[10].max(axis=2) > 130
        assert len(frames) == 30 and coloured.sum() > 1000
    truth = simulate_street(frames=30).truth.at(10)
    for left, top, right, bottom in truth.boxes[truth.positions[:, 0] < 40].astype(int):
        assert coloured[top:bottom, left:right].any()
    assert not coloured[:100].any()


def test_no_detections_and_a_huge_gap(cli, rows):
    write("none.txt", [])
    write("gap.txt", [[str(frame), *rows[0][1:17], "9"] for frame in (0, 90_000_000)])
    for flags in ([], ["--smooth"]):
        cli("track3d", "--detections", "none.txt", "-o", "out", *flags)
        assert Path("out/none.txt").read_text() == ""
    assert "2 tracks" in cli("track3d", "--detections", "gap.txt", "-o", "out").err


def test_refusals_name_the_place(refusal, rows):
    write("flat.txt", [rows[0], [*rows[1][:11], "0", *rows[1][12:]]])
    write("short.txt", [row[:12] for row in rows])
    write("poses.txt", [line.split() for line in Path("drive-poses.txt").read_text().splitlines()[:5]])
    assert "flat.txt:2: the box is" in refusal("track3d", "--detections", "flat.txt", "-o", "out")
    assert "short.txt:1: the row has 12 values" in refusal("track3d", "--detections", "short.txt", "-o", "out")
    assert "poses.txt: has 5 rows" in refusal(*DETECTIONS, "--poses", "poses.txt", "-o", "out")
    assert "is an input" in refusal(*DETECTIONS, "-o", ".")
    assert "class Cra" in refusal(*DETECTIONS, "-o", "out", "--affinity", "Cra=iou")
    assert "needs --calib" in refusal(*DETECTIONS, "-o", "out", "--oxts", "poses.txt")
    assert not Path("out").exists()


def test_the_demo(cli):
    report = cli("demo", "3d", "-o", ".").err
    assert float(report.split("sAMOTA")[1].split()[0].rstrip(",")) > 95 and Path("drive.mp4").stat().st_size > 10_000


def test_the_default_beats_ab3dmot_on_kitti(cli, data):
    kitti = data / "kitti"
    inputs = {"detections": "detections/pointrcnn_3d", "calib": "calib", "oxts": "oxts"}
    cli("track3d", *(word for flag, folder in inputs.items() for word in (f"--{flag}", kitti / folder)), "-o", "out")
    ours, theirs = (mottrack.evaluate_amota(kitti / "label_02", path) for path in ("out", kitti / "reference/tracks"))
    assert ours["sAMOTA"] > theirs["sAMOTA"] + 2
    for name in ("Car", "Pedestrian", "Cyclist"):
        assert all(ours.classes[name][key] > theirs.classes[name][key] for key in ("sAMOTA", "AMOTA", "MOTA"))
