"""`mottrack eval` and the functions behind it, as users call them."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.optimize import linear_sum_assignment
from scoring_oracles import save

import mottrack
from mottrack.render.palette import id_colour


def log(rows, field="boxes", **more):
    """rows: frame from 0, id, then a box or a position."""
    rows = np.array(rows, float)
    frames, unknown = rows[:, 0].astype(int), np.full(len(rows), -1)
    fields = {"frames": frames, "times_s": frames / 10, "ids": rows[:, 1].astype(int), "scores": np.ones(len(rows))}
    return mottrack.TrackLog(**fields | {"classes": unknown, "detection_index": unknown, field: rows[:, 2:]} | more)


def walker(frames, identity, x=0):
    return [[frame, identity, x + frame, 0, 20, 40, 1, 1, 1] for frame in frames]


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def benchmark(tmp_path):
    """Two sequences. In the first, the tracker `poor` loses the walker in frames 5 and 6, and gives it a new id."""
    for name in ("one", "two"):
        save(tmp_path / f"truth/{name}/gt/gt.txt", walker(range(1, 11), 3))
        save(tmp_path / f"good/{name}.txt", walker(range(1, 11), 1))
    save(tmp_path / "poor/one.txt", walker(range(1, 5), 1) + walker(range(7, 11), 2))
    save(tmp_path / "poor/two.txt", walker(range(1, 11), 1))


def test_a_table_by_sequence_with_json_and_csv(cli, benchmark):
    outcome = cli("eval", "--truth", "truth", "--tracks", "poor", "--json", "s.json", "--csv", "s.csv")
    assert [line.split()[0] for line in outcome.out.splitlines()] == ["HOTA", "one", "two", "overall"]
    assert "MOT17 rules" in outcome.err and "MOTP is mean IoU" in outcome.err
    written = json.loads(Path("s.json").read_text())
    assert [row["MOTA"] for row in (*written["sequences"].values(), written["overall"])] == [70, 100, 85]
    assert [(row["name"], row["IDSW"]) for row in read_csv("s.csv")] == [("one", "1"), ("two", "0"), ("overall", "1")]


def test_json_alone_goes_to_standard_output(cli, benchmark):
    assert json.loads(cli("eval", "--truth", "truth", "--tracks", "good", "--json", "-").out)["overall"]["HOTA"] == 100


def test_trackers_stand_side_by_side(cli, benchmark):
    lines = cli("eval", "--truth", "truth", "--tracks", "good", "--tracks", "poor", "--json", "s.json").out.splitlines()
    assert lines[-2].split()[:3] == ["overall", "good", "100.00"] and lines[-1].split()[0] == "poor"
    assert json.loads(Path("s.json").read_text())["trackers"]["poor"]["overall"]["IDSW"] == 1


def test_events_list_each_switch_and_fragmentation(cli, benchmark):
    cli("eval", "--truth", "truth", "--tracks", "poor", "--events", "events.csv")
    assert Path("events.csv").read_text().splitlines() == [
        "sequence,frame,event,truth_id,track_id,previous_track_id,previous_frame",
        "one,7,switch,3,2,1,4",
        "one,7,fragmentation,3,2,1,4",
    ]


def test_the_timeline_is_coloured_by_track(cli, benchmark):
    def areas(tracks):
        cli("eval", "--truth", "truth/one", "--tracks", tracks, "--plot", "plot.png")
        pixels = np.round(255 * imread("plot.png")[40:, :, :3])
        return [(pixels == id_colour(track)).all(axis=2).sum() for track in (1, 2)]

    (whole, none), (first, second) = areas("good/one.txt"), areas("poor/one.txt")
    assert none == 0 and (first / whole, second / whole) == pytest.approx((0.4, 0.4), abs=0.02)


@pytest.mark.parametrize(
    ("truth", "tracks"),
    [
        ("t/{}.txt", "r/{}.txt"),
        ("t/train/{}/gt/gt.txt", "r/data/{}.txt"),
        ("t/{}/gt.txt", "r/{}/tracks.txt"),
        ("t/{}/gt/gt.txt", "t/{}/tracks.txt"),
        ("t/{}.csv", "r/{}.csv"),
    ],
)
def test_folders_need_no_fixed_layout(tmp_path, truth, tracks):
    for index, name in enumerate(("a", "b")):
        save(tmp_path / truth.format(name), walker(range(1, 4), 1, x=100 * index))
        save(tmp_path / tracks.format(name), walker(range(1, 3), 1, x=100 * index))
    scores = mottrack.evaluate(tmp_path / truth[0], tmp_path / tracks[0], official=True)
    assert {name: (row["TP"], row["FN"]) for name, row in scores.sequences.items()} == {"a": (2, 1), "b": (2, 1)}


def test_a_folder_of_yolo_labels_is_one_sequence(tmp_path):
    truth = save(tmp_path / "gt.txt", [[frame, 1, 40, 40, 20, 20] for frame in (1, 2, 3)])
    (tmp_path / "run/labels").mkdir(parents=True)
    for frame in (1, 2):
        (tmp_path / f"run/labels/clip_{frame}.txt").write_text("0 0.5 0.5 0.2 0.2 0.9 7\n")
    for folder in ("run", "run/labels"):
        scores = mottrack.evaluate(truth, tmp_path / folder, image_size="100x100")
        assert (scores["TP"], scores["FN"]) == (2, 1)


def test_what_cannot_be_scored_is_refused_and_nothing_is_lost(refusal, benchmark):
    before = Path("good/one.txt").read_text()
    assert "is an input" in refusal("eval", "--truth", "truth", "--tracks", "good", "--csv", "good/one.txt")
    assert "must end in .png" in refusal("eval", "--truth", "truth", "--tracks", "good", "--plot", "a.bmp3")
    assert Path("good/one.txt").read_text() == before
    Path("good/two.txt").unlink()
    assert "good: has no result for two" in refusal("eval", "--truth", "truth", "--tracks", "good", "--json", "s.json")
    assert not Path("s.json").exists()


@pytest.mark.parametrize(("name", "rules", "false"), [("MOT17-02", "MOT17", 1), ("MOT20-01", "MOT20", 0)])
def test_the_sequence_name_picks_the_edition(tmp_path, name, rules, false):
    rows = [[1, 1, 0, 0, 9, 9, 1, 1, 1], [1, 2, 50, 0, 9, 9, 0, 6, 1]]
    scores = mottrack.evaluate(save(tmp_path / name / "gt/gt.txt", rows), save(tmp_path / "out.txt", rows))
    assert (scores.protocol["rules"], scores["FP"]) == ({name: rules}, false)


def test_own_classes_are_scored_by_name_and_pooled():
    rows = [[0, 1, 0, 0, 9, 9], [0, 2, 50, 0, 59, 9], [0, 3, 80, 0, 89, 9]]
    truth = log(rows, classes=np.array([2, 7, 7]), class_names={2: "Car", 7: "dog"})
    tracks = log(rows, classes=np.array([0, 1, 0]), class_names={0: "car", 1: "dog"})
    scores = mottrack.evaluate(truth, tracks)
    counts = {name: (row["TP"], row["FP"], row["FN"]) for name, row in scores.classes.items()}
    assert counts == {"car": (1, 1, 0), "dog": (1, 0, 1)} and scores["MOTA"] == pytest.approx(100 / 3)
    assert "class dog" in str(scores)
    assert mottrack.evaluate(truth, tracks, ignore_classes=True)["MOTA"] == 100
    unnamed = mottrack.evaluate(truth, tracks.replace(class_names={}))
    assert unnamed["MOTA"] == 100 and "Classes are not compared" in unnamed.notes[-1]


@pytest.mark.parametrize("official", [True, False])
def test_mistakes_point_at_the_callers_rows(official):
    truth = log([[frame, 4, 0, 0, 9, 9] for frame in (2, 0, 1)])
    tracks = log([[2, 8, 0, 0, 9, 9], [1, 9, 50, 0, 59, 9], [0, 7, 0, 0, 9, 9]])
    (mistakes,) = mottrack.evaluate(truth, tracks, official=official).mistakes.values()
    assert (mistakes.missed_frames.tolist(), mistakes.missed_boxes.tolist()) == ([1], [[0, 0, 9, 9]])
    assert (mistakes.false.tolist(), mistakes.switched.tolist()) == ([False, True, False], [True, False, False])


def test_logs_are_checked_like_files():
    good = log([[0, 1, 0, 0, 9, 9]])
    with pytest.raises(mottrack.MottrackError, match="row 0 of the tracks: the box must be finite"):
        mottrack.evaluate(good, log([[0, 1, np.nan, 0, 9, 9]]))
    with pytest.raises(mottrack.MottrackError, match="no positions in the tracks"):
        mottrack.evaluate_points(good, good)
    assert mottrack.evaluate({"a": good, "b": good}, {"a": good, "b": good.take(slice(0))})["MOTA"] == 50


def test_official_scoring_loads_neither_motmetrics_nor_pandas(spawn, benchmark, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = spawn("eval", "--truth", "truth", "--tracks", "poor", "--official").communicate()[1].split()
    assert "mottrack.evaluation.metrics.hota" in imports and not {"motmetrics", "pandas"} & set(imports)
    assert "asfarray" not in vars(sys.modules["numpy"])


@pytest.mark.parametrize("seed", range(5))
def test_gospa_equals_its_definition(seed):
    rng, frames, cutoff = np.random.default_rng(seed), 20, 3.0
    truth, tracks = (
        np.array([[f, i, *rng.uniform(0, 10, 2)] for f in range(frames) for i in range(rng.integers(1, 6))])
        for _ in range(2)
    )
    squares = []
    for frame in range(frames):
        first, second = (rows[rows[:, 0] == frame, 2:] for rows in (truth, tracks))
        cost = np.minimum(np.linalg.norm(first[:, None] - second, axis=2), cutoff) ** 2
        squares.append(cost[linear_sum_assignment(cost)].sum() + cutoff**2 / 2 * abs(len(first) - len(second)))
    scores = mottrack.evaluate_points(log(truth, "positions"), log(tracks, "positions"), cutoff)
    assert scores["GOSPA"] == pytest.approx(np.sqrt(np.mean(squares)))


def test_radar_tracks_against_a_recording_or_a_table(cli):
    states = np.full((4, 2, 4), np.nan)
    states[:3, 1] = [10, 0, 1, 0]
    np.savez("radar.npz", ground_truth=states, timestamps=np.arange(4) / 10, point_clouds=np.ones((4, 1, 4)))
    Path("truth.csv").write_text("frame,id,x,y,vx,vy\n" + "".join(f"{frame},1,10,0,1,0\n" for frame in (1, 2, 3)))
    rows = "".join(f"{frame},0.{frame - 1},5,10.3,0.4,1,2,,,,\n" for frame in (1, 2, 3))
    Path("fused.csv").write_text("frame,time_s,id,x,y,vx,vy,left,top,width,height\n" + rows)
    for truth, frames in (("radar.npz", 4), ("truth.csv", 3)):
        overall = json.loads(cli("eval", "--truth", truth, "--tracks", "fused.csv", "--json", "-").out)["overall"]
        figures = [overall[name] for name in ("MOTA", "MOTP", "position_RMSE", "velocity_RMSE", "GOSPA")]
        assert figures == pytest.approx([100, 0.5, 0.5, 2, np.sqrt(3 * 0.25 / frames)])
    assert mottrack.evaluate_points("truth.csv", "fused.csv", 0.4)["TP"] == 0


@pytest.mark.parametrize("preset", ["default", "sort"])
@pytest.mark.parametrize("seed", range(20))
def test_two_noisy_boxes_that_cross_keep_their_ids(preset, seed):
    rng, tracker, truth, tracks = np.random.default_rng(seed), mottrack.BoxTracker(fps=30, preset=preset), [], []
    for frame in range(61):  # both are at x = 250 in frame 30, one exactly on the other
        boxes = np.array([[x, 200, x + 50, 300] for x in (100 + 5 * frame, 400 - 5 * frame)], float)
        truth += [[frame, identity, *box] for identity, box in enumerate(boxes)]
        tracks.append(tracker.update(rng.permutation(boxes + rng.normal(0, 2, boxes.shape))).to_log(frame))
    scores = mottrack.evaluate(log(truth), mottrack.TrackLog.concatenate(tracks))
    assert (scores["IDSW"], scores["tracks"]) == (0, 2) and scores["MOTA"] > 95
