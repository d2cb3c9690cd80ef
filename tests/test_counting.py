"""Lines, zones and ground positions."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import box, decode, grey_frames, read_csv, write_detections, write_video

LINE, ZONE = ("--line", "0,100,640,100"), ("--zone", "200,200,400,200,400,400,200,400")


def write_feet(tracks, name="tracks.csv", labels=None):
    """tracks: for each id, a dict of frame to the x, y of the foot of a 40x80 box[, observed]."""
    rows = [
        f"{frame},{track},{x - 20},{y - 80},40,80,{(labels or {}).get(track, '')},{(*flag, 1)[0]}\n"
        for track, path in tracks.items()
        for frame, (x, y, *flag) in (path.items() if isinstance(path, dict) else enumerate(path, 1))
    ]
    Path(name).write_text("frame,id,left,top,width,height,class,observed\n" + "".join(rows))
    return name


@pytest.fixture
def count(cli):
    def run(path, *flags):
        cli("count", path, "--fps", 30, "--json", "counts.json", "--events", "events.csv", *flags)
        return json.loads(Path("counts.json").read_text())

    return run


def test_jitter_at_a_line_counts_once_or_not_at_all(count):
    heights = {1: (80, 99, 101, 99, 101, 120), 2: (80, 99, 101, 99, 80), 3: (130, 70)}
    tracks = write_feet(
        {i: [(100 * i, y) for y in ys] for i, ys in heights.items()}, labels={1: "car", 2: "car", 3: "bus"}
    )
    (line,) = count(tracks, *LINE)["lines"]
    assert (line["forward"], line["backward"]) == (1, 1)
    assert line["by_class"] == {"bus": {"forward": 0, "backward": 1}, "car": {"forward": 1, "backward": 0}}
    events = [(row["id"], row["event"], row["frame"], float(row["time_s"])) for row in read_csv("events.csv")]
    assert events == [("3", "backward", "2", 0.017), ("1", "forward", "5", 0.117)]


def test_passing_beside_a_line_is_no_crossing(count):
    (line,) = count(write_feet({1: [(700, 50), (700, 150), (600, 150), (600, 50)]}), *LINE)["lines"]
    assert (line["forward"], line["backward"]) == (0, 1)


def test_only_observed_positions_count(count):
    result = count(write_feet({1: [(300, 50), (300, 70), (300, 150, 0), (300, 300, 0)]}), *LINE, *ZONE)
    assert (result["lines"][0]["forward"], result["zones"][0]["visits"]) == (0, 0)


@pytest.mark.parametrize("name", ["t.txt", "t.csv", "t.jsonl"])
def test_a_coasting_box_crosses_nothing_in_any_layout(cli, count, name):
    write_detections(
        "det.txt", [[box(20, 300), box(600, 300)] + [box(100 + 5 * frame)] * (frame < 30) for frame in range(60)]
    )
    cli("track", "--detections", "det.txt", "--fps", 30, "--online", "-o", name)
    assert [line["forward"] for line in count(name, "--line", "200,200,200,0", "--line", "270,200,270,0")["lines"]] == [
        1,
        0,
    ]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flags", [[], ["--online"]])
def test_stray_boxes_on_both_sides_cross_nothing(cli, seed, flags):
    rng = np.random.default_rng(seed)
    write_detections("det.txt", [[box(rng.uniform(0, 620), (100, 380)[frame % 2], 20, 20)] for frame in range(100)])
    outcome = cli("track", "--detections", "det.txt", "--fps", 30, "--line", "0,240,640,240", *flags)
    assert outcome.out == "line 1: 0 forward, 0 backward\n"


def test_a_placeholder_id_is_never_counted(cli, count):
    Path("t.txt").write_text("1,-1,0,0,20,20,1\n2,-1,0,200,20,20,1\n1,4,90,0,20,20,1\n")
    assert count("t.txt", *LINE)["lines"][0]["forward"] == 0


def test_a_miss_does_not_restart_a_visit(count):
    path = {frame: (300 if 31 <= frame <= 120 else 100, 300) for frame in range(1, 151) if not 60 <= frame <= 62}
    (zone,) = count(write_feet({1: path, 2: dict.fromkeys(range(91, 151), (250, 250))}), *ZONE)["zones"]
    assert (zone["visits"], zone["entries"], zone["exits"], zone["max_occupancy"]) == (2, 1, 1, 2)
    assert zone["mean_occupancy"] == pytest.approx(1)
    assert [(row["event"], row["dwell_s"]) for row in read_csv("events.csv")] == [
        ("enter", ""), ("appear", ""), ("exit", "3.000"), ("vanish", "2.000"),
    ]  # fmt: skip


def test_jitter_at_a_zones_edge_is_no_visit_but_standing_just_inside_is(count):
    jitter, standing = [(198 + 4 * (frame % 2), 300) for frame in range(90)], [(150, 300)] + [(203, 300)] * 60
    assert count(write_feet({1: jitter}), *ZONE)["zones"][0]["visits"] == 0
    assert count(write_feet({1: standing}), *ZONE)["zones"][0]["total_dwell_s"] == pytest.approx(2)


def test_totals_cover_every_interval(count):
    tracks = write_feet({1: {1: (50, 50), 2: (50, 150)}, 2: {70: (50, 150), 71: (50, 50)}})
    count(tracks, "--line", "=gate:0,100,640,100", "--totals", "totals.csv", "--interval-s", 1)
    rows = [(row["start_s"], row["name"], row["forward"], row["backward"]) for row in read_csv("totals.csv")]
    assert rows == [("0.000", "'=gate", "1", "0"), ("1.000", "'=gate", "0", "0"), ("2.000", "'=gate", "0", "1")]


def test_counts_without_classes_say_what_they_need(cli):
    assert "need tracks with classes" in cli("count", write_feet({1: [(50, 50), (50, 150)]}), "--fps", 30, *LINE).err


def test_ground_points_give_metres_and_speeds(cli, refusal):
    to_pixels = np.array([[40.0, 12, 100], [0, -6, 400], [0, 0.04, 1]])

    def pixel(x, y):
        u, v, depth = to_pixels @ (x, y, 1)
        return u / depth, v / depth

    points = [
        f"--ground-point={u},{v},{x},{y}" for x, y in ((0, 0), (10, 0), (10, 20), (0, 20)) for u, v in [pixel(x, y)]
    ]
    tracks = write_feet({1: [pixel(2 + 3 * frame / 30, 1 + 4 * frame / 30) for frame in range(60)]})
    cli("count", tracks, "--fps", 30, *points, "-o", "ground.csv")
    row = read_csv("ground.csv")[30]
    assert [float(row[key]) for key in ("ground_x", "ground_y", "speed_mps")] == pytest.approx([5, 5, 5], abs=0.01)
    in_a_row = [f"--ground-point={k},{k},{k},{k}" for k in range(4)]
    assert "ground points" in refusal("count", tracks, "--fps", 30, *in_a_row, "-o", "ground.csv")


def test_radar_tracks_are_counted_in_metres(cli):
    rows = "".join(f"{k + 1},{k / 10},1,{10 + k},0,10,0,{int(k < 8)}\n" for k in range(12))
    Path("radar.csv").write_text("frame,time_s,id,x,y,vx,vy,observed\n" + rows)
    outcome = cli("count", "radar.csv", "--line", "14.5,-5,14.5,5", "--line", "19,-5,19,5", "--events", "events.csv")
    assert outcome.out == "line 1: 1 forward, 0 backward\nline 2: 0 forward, 0 backward\n"
    assert [(row["time_s"], row["speed_mps"]) for row in read_csv("events.csv")] == [("0.450", "10.000")]


def test_lines_from_yaml_and_in_pictures(cli):
    write_video("in.mp4", grey_frames(30, 640, 480))
    write_detections("det.txt", [[box(100, 4 * frame)] for frame in range(30)])
    Path("c.yaml").write_text("line:\n  - gate: [0, 140, 640, 140]\nzone: [200, 200, 400, 200, 400, 400]\n")
    flags = ("--config", "c.yaml", "--overlay", "o.mp4", "--snapshot", "s.png")
    assert "gate: 1 forward" in cli("track", "in.mp4", "--detections", "det.txt", *flags).out
    for image in (decode("o.mp4")[0][1], cv2.imread("s.png")):
        assert image[140, 525, 2] > 150 > image[170, 525, 2]


@pytest.mark.parametrize(("flags", "message"), [
    (["--line", "1,2,3"], "two different points"), (["--zone", "0,0,5,5,9,9"], "around an area"),
    ([], "nothing to count"), (["--line", "a,b,c,d"], "numbers"),
])  # fmt: skip
def test_bad_shapes_are_refused(refusal, flags, message):
    assert message in refusal("count", write_feet({1: [(5, 5)]}), "--fps", 30, *flags)
