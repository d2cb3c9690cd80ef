"""What callers pass is read as they meant it, or refused."""

import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import supervision as sv
from scenes import crowd, write_video
from sensors import RIGS

import mottrack
from mottrack import Box3DTracker, BoxTracker, MottrackError, RadarTracker
from mottrack.commands import COMMANDS
from mottrack.settings import declared

CORNERS = ["x1", "y1", "x2", "y2", "score"]
FRAMES = [np.column_stack([found, np.arange(len(found)) % 2]) for found in crowd(1, frames=40)]
ROWS = np.vstack([np.insert(found, 0, number, axis=1) for number, found in enumerate(FRAMES, 1)])
TABLE = pd.DataFrame(ROWS, columns=["frame", *CORNERS, "class"])


def same(first, second):
    assert len(first) > 0
    pd.testing.assert_frame_equal(first.to_dataframe(), second.to_dataframe())


def ultralytics(found):
    boxes = SimpleNamespace(xyxy=found[:, :4], conf=found[:, 4], cls=found[:, 5])
    return SimpleNamespace(orig_shape=(480, 640), names={0: "ant", 1: "bee"}, boxes=boxes, obb=None)


def as_sizes(found):
    x1, y1, x2, y2, score, label = found.T
    return pd.DataFrame({"Class": label, "Height": y2 - y1, "Width": x2 - x1, "conf": score, "top": y1, "left": x1})


def masked(found):
    rows = np.vstack([found, (5, 5, 90, 90, 0.99, 0)])
    return np.ma.array(rows, mask=np.arange(rows.size).reshape(rows.shape) >= found.size)


SPELLINGS = {
    "shuffled columns": lambda found: pd.DataFrame(found, columns=[*CORNERS, "class"]).iloc[:, [2, 0, 5, 3, 4, 1]],
    "sizes": as_sizes,
    "numbered columns": pd.DataFrame,
    "records": lambda found: as_sizes(found).to_records(index=False),
    "dict of columns": lambda found: dict(as_sizes(found).items()),
    "torchvision": lambda found: {"boxes": found[:, :4], "scores": found[:, 4], "labels": found[:, 5]},
    "masked row": masked,
    "Results": ultralytics,
    "list of one Results": lambda found: [ultralytics(found)],
    "supervision": lambda found: sv.Detections(found[:, :4], confidence=found[:, 4], class_id=found[:, 5].astype(int)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_frame_gives_the_same_tracks_however_it_is_spelt(spelling):
    tracker, plain = BoxTracker(), BoxTracker()
    for found in [*FRAMES, np.empty((0, 6))]:
        np.testing.assert_allclose(tracker.update(SPELLINGS[spelling](found)).rows, plain.update(found).rows, atol=1e-6)
    whole, expected = (mottrack.track(frames, fps=30) for frames in (map(SPELLINGS[spelling], FRAMES), FRAMES))
    np.testing.assert_allclose(whole.boxes, expected.boxes, atol=1e-6)


def test_classes_that_are_names_keep_their_numbers_from_frame_to_frame():
    tracker = BoxTracker(min_hits=1)
    zebra, ant = (0, 0, 9, 9, 0.9, "zebra"), (50, 0, 59, 9, 0.9, "ant")
    for rows in ([zebra], [ant, zebra], [zebra, ant]):
        tracks = tracker.update(pd.DataFrame(rows, columns=[*CORNERS, "name"]))
    assert dict(zip(tracks.ids.tolist(), tracks.to_log().labels(), strict=True)) == {1: "zebra", 2: "ant"}
    assert set(mottrack.track(map(ultralytics, FRAMES), fps=30).labels()) == {"ant", "bee"}


def test_columns_that_do_not_say_what_they_hold_are_refused():
    with pytest.raises(MottrackError, match="no box among its columns a, b"):
        BoxTracker().update(pd.DataFrame([[1, 2, 3, 4]], columns=list("abcd")))
    with pytest.raises(MottrackError, match="corner or the centre"):
        BoxTracker().update(pd.DataFrame([[1, 2, 3, 4]], columns=list("xywh")))
    with pytest.raises(MottrackError, match="range and azimuth"):
        RadarTracker().update(pd.DataFrame([[1, 2, 3, 4]], columns=list("abcd")), 0)
    with pytest.raises(MottrackError, match="no column yaw"):
        Box3DTracker().update(pd.DataFrame([[1] * 7], columns=list("xyzlwha")))


def test_points_and_3d_boxes_are_read_by_their_column_names():
    def polar(rows):
        return pd.DataFrame({"doppler": rows[:, 3], "azimuth_deg": np.degrees(rows[:, 1]), "range": rows[:, 0]})

    def cartesian(rows):
        return pd.DataFrame(
            {"vr": rows[:, 3], "y": rows[:, 0] * np.sin(rows[:, 1]), "x": rows[:, 0] * np.cos(rows[:, 1])}
        )

    def cuboids(rows):
        table = pd.DataFrame(rows[:, :8], columns=["x", "y", "z", "yaw", "l", "w", "h", "score"])
        return table[["x", "y", "z", "l", "w", "h", "yaw", "score"]].assign(label="car")

    for name, spell in (("radar", polar), ("radar", cartesian), ("3d", cuboids)):
        tracker, plain, seen = RIGS[name].make(), RIGS[name].make(), 0
        for _, rows, time_s in RIGS[name].steps(0, 30):
            rows = rows[(rows[:, 0] > 1) & (rows[:, 0] < 100)]
            tracks = tracker.update(spell(rows), time_s)
            np.testing.assert_allclose(tracks.positions, plain.update(rows, time_s).positions, atol=1e-6)
            seen += len(tracks)
        assert seen > 50


@pytest.mark.parametrize(
    "keywords",
    [{}, {"stride": 3}, {"first_frame": 0}, {"classes": "1"}, {"class_names": "coco", "classes": "bicycle"},
     {"class_names": {0: "ant", 1: "bee"}}, {"min_score": 0.8}, {"image_size": (4000, 3000)}, {"detect_every": 2}],
    ids=str,
)  # fmt: skip
def test_a_keyword_does_the_same_in_memory_as_on_a_file(tmp_path, keywords):
    table = TABLE.copy()
    table[CORNERS[:4]] /= keywords.get("image_size", (1, 1)) * 2
    table.to_csv(tmp_path / "a.csv", index=False)
    expected = mottrack.track(tmp_path / "a.csv", fps=30, **keywords)
    frames = [rows.to_numpy()[:, 1:] for _, rows in table.groupby("frame")]
    for detections in (table, table.to_numpy(), *([] if "first_frame" in keywords else [frames])):
        same(mottrack.track(detections, fps=30, **keywords), expected)
    if keywords:
        assert (
            not expected.to_dataframe().equals(mottrack.track(TABLE, fps=30).to_dataframe()) or "image_size" in keywords
        )


def test_columns_names_those_of_an_array_and_is_refused_on_a_list():
    same(mottrack.track(ROWS[:, ::-1], fps=30, columns="class,score,y2,x2,y1,x1,frame"), mottrack.track(ROWS, fps=30))
    with pytest.raises(MottrackError, match="describe a table"):
        mottrack.track(FRAMES, fps=30, columns="x1,y1,x2,y2")


def test_the_index_is_the_callers_row_when_classes_leaves_some_out():
    log = mottrack.track(FRAMES, fps=30, classes="1", online=True)
    log = log.take(log.observed)
    assert len(log) > 20 and {
        FRAMES[frame][row, 5] for frame, row in zip(log.frames, log.detection_index, strict=True)
    } == {1}


@pytest.mark.parametrize(
    "names", ["coco", "person,bicycle", np.array(["person", "bicycle"]), {0: "person", 1: "bicycle"}]
)
def test_class_names_are_taken_as_the_flag_takes_them(names):
    for tracker in (BoxTracker(class_names=names), Box3DTracker(class_names=names)):
        assert [tracker.class_names[0], tracker.class_names[1]] == ["person", "bicycle"]


def test_the_usual_slips_work_or_get_a_hint(tmp_path):
    for make in (BoxTracker, Box3DTracker, lambda **slip: mottrack.track(FRAMES, **slip)):
        with pytest.raises(MottrackError, match="did you mean 'fps'"):
            make(frame_rate=30)
    video = tmp_path / "a.mp4"
    write_video(video, [np.zeros((48, 64, 3), np.uint8)] * 3)
    assert len(mottrack.track(video, detector=lambda image: [[5, 5, 20, 30, 0.9]], min_hits=1)) == 3
    with pytest.raises(MottrackError, match="detections first"):
        mottrack.track(video, "detections.csv")
    with pytest.raises(MottrackError, match="a path and then a TrackLog"):
        mottrack.write_tracks(mottrack.track(FRAMES, fps=30), tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"duration_s": 5}, "live source"), ({"device": "cpu"}, "--detector"), ({"embeddings": len}, "needs a video")],
)
def test_a_keyword_without_an_effect_is_refused(keywords, cause):
    with pytest.raises(MottrackError, match=cause):
        mottrack.track(FRAMES, fps=30, **keywords)


@pytest.mark.parametrize(
    ("command", "function"),
    [("track", "track"), ("radar", "track_radar"), ("fuse", "fuse"), ("track3d", "track3d"), ("count", "count")],
)
def test_every_flag_is_a_keyword_that_help_shows(command, function):
    parameters = inspect.signature(getattr(mottrack, function)).parameters
    assert {field.name for _, field, _ in declared(COMMANDS[command][0])} <= parameters.keys()
    assert all(each.kind is not each.VAR_KEYWORD and each.annotation is not each.empty for each in parameters.values())


def test_supervision_gets_its_own_rows_back_with_their_masks():
    tracker, predicted = BoxTracker(), 0
    for found in [*FRAMES, np.empty((0, 6))]:
        masks = np.arange(len(found) * 4).reshape(-1, 2, 2) % 3 == 0
        detections = sv.Detections(found[:, :4], masks, found[:, 4], data={"row": np.arange(len(found))})
        tracks = tracker.update(detections)
        tracked, seen = tracks.to_supervision(detections), tracks.detection_index >= 0
        assert dict(zip(tracked.data["row"], tracked.tracker_id, strict=True)) == dict(
            zip(tracks.detection_index[seen], tracks.ids[seen], strict=True)
        )
        assert np.array_equal(tracked.mask, masks[tracked.data["row"]]) and detections.tracker_id is None
        predicted += (~seen).sum()
    assert predicted > 0


def test_keypoints_get_their_ids():
    found = np.array([[0, 0, 9, 9, 0.01], [50, 0, 59, 9, 0.9], [90, 0, 99, 9, 0.9]])
    points = sv.KeyPoints(found[:, :4].reshape(3, 2, 2))
    tracks = BoxTracker(min_hits=1).update(found)
    tracked = tracks.to_supervision(points)
    assert np.array_equal(tracked.xy, points.xy[1:]) and sorted(tracked.data["tracker_id"]) == [1, 2]
    with pytest.raises(MottrackError, match="supervision's Detections"):
        tracks.to_supervision(found)
