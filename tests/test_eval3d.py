"""`mottrack eval3d` on small cases whose answers are known."""

import json
from pathlib import Path

import pytest

import mottrack


def label(frame, identity, name="Car", x=0, score=None, truncated=0, height_px=50, width=1.8):
    row = f"{frame} {identity} {name} {truncated} 0 0 100 100 200 {100 + height_px} 1.5 {width} 4 {x} 1.6 20 0.3"
    return row if score is None else f"{row} {score}"


def track(identity, frames=range(10), **values):
    return [label(frame, identity, **values) for frame in frames]


@pytest.fixture
def kitti(tmp_path):
    def score(truth, tracks, **settings):
        for folder, rows in (("truth", truth), ("tracks", tracks)):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / "0001.txt").write_text("".join(f"{row}\n" for row in rows))
        return mottrack.evaluate_amota(tmp_path / "truth", tmp_path / "tracks", **settings)

    return score


LONG = range(100)
REGION = "0 -1 DontCare -1 -1 -10 90 90 190 190 -1000 -1000 -1000 -10 -1 -1 -1"
CASES = {
    "no tracks": (track(1), [], {"sAMOTA": 0, "AMOTP": 0, "MOTA": 0, "FN": 10, "ML": 100, "threshold": None}),
    "truth against itself": ([*track(1, LONG), REGION], [*track(1, LONG), REGION], {"sAMOTA": 100, "AMOTP": 100}),
    "one track": (track(1, LONG), track(5, LONG, score=0.5), {"sAMOTA": 100, "AMOTA": 100, "MT": 100}),
    "equal scores": (track(1, LONG), track(5, LONG, score=2) + track(6, x=9, score=2), {"AMOTA": 90, "FP": 10}),
    "negative scores": (track(1, LONG), track(5, LONG, score=-2e4) + track(6, x=9, score=-3e4), {"AMOTA": 100}),
    "a switch": (track(1), track(5, range(5), score=1) + track(6, range(5, 10), score=1), {"IDS": 1, "FRAG": 1}),
    "no switch across a gap": (track(1), track(5, range(4), score=1) + track(6, range(5, 10), score=1), {"IDS": 0}),
    "a van is excused": (track(1) + track(2, name="Van", x=9), track(5) + track(6, name="Van", x=30), {"MOTA": 100}),
    "truncated truth is ignored": (track(1) + track(2, x=9, truncated=1), track(5), {"FN": 0, "truth_rows": 10}),
    "a low box is excused": (track(1), track(5) + track(6, x=9, height_px=25), {"FP": 0}),
    "placeholder boxes excuse nothing": (track(1), track(5, height_px=0) + track(6, x=9, height_px=0), {"FP": 10}),
    "DontCare excuses its frame": ([*track(1), REGION], track(5) + track(6, range(2), x=9), {"FP": 1}),
}


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_kitti_figures(kitti, case, as_published):
    truth, tracks, expected = CASES[case]
    scores = kitti(truth, tracks, as_published=as_published)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    json.dumps(scores.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        (track(5, (0, 1, 1)), r"0001.txt:3: id 5 appears twice in frame 1"),
        ([label(0, 5), label(1, 5, width=0)], r"0001.txt:2: the box is 4 x 0 x 1.5 m"),
        ([label(0, 5), label(1, 5, x="nan")], r"0001.txt:2: x is 'nan'"),
        (track(-1), r"0001.txt:1: id is -1"),
    ],
)
def test_kitti_refusals(kitti, tracks, message):
    with pytest.raises(mottrack.MottrackError, match=message):
        kitti(track(1), tracks)


def test_the_command(kitti, cli, refusal):
    kitti(
        track(1, LONG) + track(2, LONG, name="Cyclist", x=9), track(5, LONG) + track(6, range(50), name="Cyclist", x=9)
    )
    command = ["eval3d", "--truth", "truth", "--tracks", "tracks"]
    table = cli(*command, "--json", "all.json", "--plot", "recall.svg").out
    assert [line.split()[0] for line in table.splitlines()] == ["sAMOTA", "Car", "Cyclist", "overall"]
    assert json.loads(Path("all.json").read_text())["overall"]["MOTA"] == 75
    assert "sMOTA" in Path("recall.svg").read_text()
    assert json.loads(cli(*command, "--class", "cyclist", "--json", "-").out)["overall"]["MOTA"] == 50
    assert "no boxes of the class bus; it has Car, Cyclist" in refusal(*command, "--class", "Bus")
    Path("truth/0002.txt").write_text(label(0, 1) + "\n")
    assert "has no result for 0002" in refusal(*command)


def box(identity, x, name="car", **more):
    shape = {"translation": [1000 + x, 500, 0], "size": [2, 4, 2], "rotation": [1, 0, 0, 0]}
    return shape | {"tracking_id": identity, "tracking_name": name, "tracking_score": 0.5} | more


@pytest.fixture
def nuscenes(tmp_path):
    def score(truth, tracks):
        samples = [
            {"token": f"s{i}", "timestamp": 500_000 * i, "ego_translation": [1000, 500, 0]} for i in range(len(truth))
        ]
        for name, frames in (("truth", truth), ("tracks", tracks)):
            results = {f"s{index}": boxes for index, boxes in enumerate(frames)}
            (tmp_path / f"{name}.json").write_text(json.dumps({"scenes": {"a": samples}, "results": results}))
        return mottrack.evaluate_amota(tmp_path / "truth.json", tmp_path / "tracks.json")

    return score


def test_nuscenes_leaves_out_what_is_far_unseen_or_in_a_rack(nuscenes):
    counted = [box("a", 49.9), box("b", 39.9, "pedestrian"), box("c", 23, "bicycle")]
    both = [box("d", 50), box("e", 40, "pedestrian"), box("f", 21, "bicycle")]
    truth = [*counted, *both, box("g", 5, num_pts=0), box(None, 20, "static_object.bicycle_rack")]
    scores = nuscenes([truth], [counted + both])
    assert (scores["truth_rows"], scores["FP"], scores["AMOTA"], scores["AMOTP"]) == (3, 0, 100, 0)
    assert "4 boxes of the truth and 3 of the tracks" in scores.notes[-1]


def test_nuscenes_fills_gaps_with_the_devkits_reversed_weights(nuscenes):
    tracks = [[box("t", 0)], [], [], [box("t", 9)]]
    assert nuscenes([[box("a", x)] for x in (0, 6, 3, 9)], tracks)["TP"] == 4
    assert nuscenes([[box("a", x)] for x in (0, 3, 6, 9)], tracks)["TP"] == 2


def test_nuscenes_without_a_match_scores_the_worst(nuscenes):
    for tracks in ([], [box("t", 2)]):
        scores = nuscenes([[box("a", 0)]], [tracks])
        assert (scores["AMOTA"], scores["AMOTP"], scores["FN"]) == (0, 2, 1)


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        ([[box("t", 0), box("t", 5)], []], "box 2 of sample s0: tracking_id t appears twice"),
        ([[], [box("t", 0, size=[2, 0, 2])]], "box 1 of sample s1: .* no volume"),
        ([[box("t", 0, "cyclist")], []], "the class is cyclist; nuScenes tracks bicycle"),
        ([[]], "no result for the sample s1"),
        ([[], [{"translation": [1, 2]}]], "not in the nuScenes layout"),
    ],
)
def test_nuscenes_refusals(nuscenes, tracks, message):
    with pytest.raises(mottrack.InputError, match=message):
        nuscenes([[box("a", 0)]] * 2, tracks)


def test_truth_from_the_data_sets_tables(tmp_path):
    def annotation(instance, x, points=3):
        return box(
            None, x, token=instance, sample_token="s", instance_token=instance, num_lidar_pts=points, num_radar_pts=0
        )

    sweep = {"sample_token": "s", "is_key_frame": True}
    kinds = {
        "near": "vehicle.bus.rigid",
        "far": "vehicle.car",
        "unseen": "vehicle.car",
        "cone": "movable_object.trafficcone",
    }
    tables = {
        "scene": [{"token": "x", "name": "scene-1"}, {"token": "y", "name": "scene-2"}],
        "sample": [
            {"token": "s", "timestamp": 1, "scene_token": "x"},
            {"token": "t", "timestamp": 2, "scene_token": "y"},
        ],
        "sample_data": [
            sweep | {"token": "1", "ego_pose_token": "lidar", "filename": "samples/LIDAR_TOP/a.pcd.bin"},
            sweep | {"token": "2", "ego_pose_token": "camera", "filename": "samples/CAM_FRONT/a.jpg"},
        ],
        "ego_pose": [{"token": "lidar", "translation": [1000, 500, 0]}, {"token": "camera", "translation": [0, 0, 0]}],
        "category": [{"token": key, "name": name} for key, name in kinds.items()],
        "instance": [{"token": key, "category_token": key} for key in kinds],
        "sample_annotation": [
            annotation("near", 9),
            annotation("far", 60),
            annotation("unseen", 20, 0),
            annotation("cone", 3),
        ],
        "results": {"results": {"s": [box("t", 9.5, "bus")]}},
    }
    for name, rows in tables.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    scores = mottrack.evaluate_amota(tmp_path, tmp_path / "results.json")
    assert (list(scores.classes), scores.protocol["sequences"]) == (["bus"], ["scene-1"])
    assert (scores["AMOTA"], scores["AMOTP"]) == (100, 0.5)
