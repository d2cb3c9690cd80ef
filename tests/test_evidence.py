"""A file's own evidence settles its numbering, and one that contradicts itself gets a diagnosis."""

import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scenes import box, crowd, grey_frames, write_video

import mottrack

pytestmark = pytest.mark.usefixtures("cli")
# Frame, id, left, top, width, height.
WALKERS = np.array([(f, k + 1, 100 + 4 * f + 200 * k, 100 + 90 * k, 50, 100) for f in range(1, 61) for k in range(3)])


def mot(name, rows, ending=(1, -1, -1, -1)):
    np.savetxt(name, np.column_stack([rows, np.tile(ending, (len(rows), 1))]), "%g", ",")
    return name


def table(name, **columns):
    pd.DataFrame({**columns, "x1": 10, "y1": 10, "x2": 30, "y2": 50}).to_csv(name, index=False)
    return name


def first_filled(path, **settings):
    return next(frame for frame, found in enumerate(mottrack.read_detections(path, **settings)) if len(found))


@pytest.mark.parametrize("base", [0, 1])
def test_the_first_frame_shows_in_the_times_or_in_empty_frames(base):
    frames = np.arange(5, 30)
    assert first_filled(table("a.csv", frame=frames + base, timestamp=(frames * 1000 / 30).round())) == 5
    for key in ("frame", "frame_id"):
        lines = [json.dumps({key: k + base, "detections": [box()] * (5 <= k < 9)}) for k in range(12)]
        Path("a.jsonl").write_text("\n".join(lines))
        assert (first_filled("a.jsonl"), len(mottrack.read_detections("a.jsonl"))) == (5, 12)
    images = [{"id": 70 + k, "frame_id": k + base} for k in range(9)]
    Path("a.json").write_text(json.dumps({"images": images, "annotations": [{"image_id": 75, "bbox": [9, 9, 9, 9]}]}))
    assert first_filled("a.json") == 5


@pytest.mark.parametrize(("count", "advice"), [(50, "--stride 2"), (42, "--stride 2"), (30, "--stride 3"), (70, "")])
def test_a_forgotten_stride_is_found_though_the_last_frames_are_empty(cli, count, advice):
    Path("labels").mkdir()
    for number in range(1, count + 1):
        Path(f"labels/a_{number}.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    video = write_video("a.mp4", grey_frames(100))
    assert advice in cli("track", video, "--detections", "labels", "-o", "t.csv", status=2 if advice else 0).err


@pytest.mark.parametrize("online", [False, True])
def test_frames_that_a_detector_skipped_are_no_misses(online):
    def frames(step):
        rows = [(k * step + 1, *row) for k, found in enumerate(crowd(1)) for row in found]
        tracks = mottrack.track(np.array(rows), fps=6 * step, online=online)
        return tracks.take(tracks.observed)

    every, fifth = frames(1), frames(5)
    assert (fifth.track_count, len(fifth)) == pytest.approx((every.track_count, len(every)), rel=0.03)


@pytest.mark.parametrize(
    ("categories", "fields", "flags", "names"),
    [
        ((0, 1), {}, {}, ["ant", "bee"]),
        ((1, 3), {}, {}, ["ant", "wasp"]),
        ((1, 2), {"file_name": "a.jpg"}, {}, ["ant", "bee"]),
        ((1, 2), {}, {"first_class": 0}, ["bee", "wasp"]),
        ((1, 2), {}, {"first_class": 1}, ["ant", "bee"]),
        ((1, 2), {}, {}, None),
    ],
)
def test_classes_count_from_where_the_file_shows(categories, fields, flags, names):
    entries = [{"image_id": 1, "category_id": number, "bbox": [9, 9, 9, 9], **fields} for number in categories]
    Path("a.json").write_text(json.dumps(entries))
    if names is None:
        with pytest.raises(mottrack.InputError, match="--first-class"):
            mottrack.read_detections("a.json", class_names="ant,bee,wasp")
    else:
        found = mottrack.read_detections("a.json", class_names="ant,bee,wasp", **flags)
        assert [found.class_names[number] for number in found[0][:, 5]] == names


def test_corners_for_sizes_and_sizes_for_corners_are_named(refusal):
    corners = np.column_stack([WALKERS[:, :4], WALKERS[:, 2:4] + WALKERS[:, 4:]])
    assert "far corners" in refusal("track", "--detections", mot("a.txt", corners), "--fps", 9, "-o", "t.csv")
    flags = {"columns": "frame,id,x1,y1,x2,y2", "apply_to": "tracks"}
    assert mottrack.evaluate(mot("gt.txt", WALKERS), "a.txt", **flags).overall["MOTA"] == 100
    assert "end before they begin" in refusal("count", "gt.txt", "--columns", flags["columns"], "--line", "0,0,1,1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows + (0, 0, 25, 50, 0, 0), "centres in place of corners"),  # noqa: RUF005
        (lambda rows: rows * (1, 1, 0.5, 0.5, 0.5, 0.5), "2 times as wide"),
        (lambda rows: rows + (1000, 0, 0, 0, 0, 0), "share no frame"),  # noqa: RUF005
    ],
)
def test_files_that_hardly_meet_get_a_cause(change, cause):
    assert cause in " ".join(mottrack.evaluate(mot("gt.txt", WALKERS), mot("a.txt", change(WALKERS))).notes)


@pytest.mark.parametrize("labelled", [range(1, 61, 5), range(1, 16), range(31, 61), [1, 4, 9, 17, 18, 30, 44, 60]])
def test_only_the_frames_that_the_truth_covers_count(labelled):
    files = mot("gt.txt", WALKERS[np.isin(WALKERS[:, 0], labelled)]), mot("a.txt", WALKERS)
    own, official = mottrack.evaluate(*files), mottrack.evaluate(*files, official=True)
    assert (own.overall["MOTA"], official.overall["FP"]) == (100, 3 * (60 - len(labelled)))
    assert all("covers only" in " ".join(scores.notes) for scores in (own, official))


def test_false_tracks_after_the_last_object_has_left_stay_false():
    truth = WALKERS[WALKERS[:, 0] <= 8 * WALKERS[:, 1]]
    assert mottrack.evaluate(mot("gt.txt", truth), mot("a.txt", WALKERS)).overall["FP"] == len(WALKERS) - len(truth)


def test_frame_numbers_are_not_taken_for_seconds(cli, refusal):
    track = ("track", "--detections", table("a.csv", t=range(1, 31)), "-o", "t.csv")
    assert "--columns frame=t" in refusal(*track, "--fps", 30)
    assert "at 1 fps" in cli(*track, "--columns", "time_s=t").err
    pd.DataFrame({"time": range(30), "range": 9, "azimuth": 0.1}).to_csv("r.csv", index=False)
    assert "as frames do" in refusal("radar", "r.csv", "-o", "t.csv")


def test_a_track_in_an_ignored_region_is_not_false():
    parked = [(frame, 9, 950, 450, 40, 30) for frame in range(1, 61)]
    half_out = [(frame, 8, 1190, 450, 40, 30) for frame in range(1, 11)]
    regions = [(frame, 0, left, 400, 300, 200, 0, 0, 0, 0) for frame in range(1, 61) for left in (900, 2000)]
    np.savetxt("gt.txt", [*((*row, 1, 4, 0, 0) for row in WALKERS), *regions], "%g", ",")
    scores = mottrack.evaluate("gt.txt", mot("a.txt", [*WALKERS, *parked, *half_out]))
    assert (scores.overall["FP"], scores.overall["FN"]) == (10, 0)
    assert "60 rows of the tracks in the truth's ignored regions" in " ".join(scores.notes)


@pytest.mark.parametrize("write", [str, json.dumps])
def test_ultralytics_writes_a_box_in_one_cell(write):
    cell = write({"x1": 10.5, "y1": 20.0, "x2": 30.0, "y2": 45.0})
    pd.DataFrame({"name": "car", "class": 2, "confidence": 0.5, "box": cell, "frame": [1, 2]}).to_csv("a.csv")
    found = mottrack.read_detections("a.csv")
    assert (found[1].tolist(), found.class_names) == ([[10.5, 20, 30, 45, 0.5, 2]], {2: "car"})


def test_darknet_gives_centres_as_shares_of_the_picture():
    share = {"center_x": 0.5, "center_y": 0.25, "width": 0.1, "height": 0.2}
    objects = [{"class_id": 1, "name": "dog", "relative_coordinates": share, "confidence": 0.8}]
    Path("a.json").write_text(json.dumps([{"frame_id": k, "filename": "x.jpg", "objects": objects} for k in (1, 3)]))
    found = mottrack.read_detections("a.json", image_size=(200, 100))
    assert (len(found[1]), found[2].tolist()) == (0, [pytest.approx([90, 15, 110, 35, 0.8, 1])])


def test_cvat_fills_between_key_frames_until_a_track_is_outside():
    keys = [(0, 10, 0), (4, 50, 0), (5, 50, 1), (8, 90, 0), (9, 90, 1)]
    boxes = "".join(
        f'<box frame="{f}" outside="{out}" xtl="{x}" ytl="5" xbr="{x + 9}" ybr="25"/>' for f, x, out in keys
    )
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("annotations.xml", f'<annotations><track id="0" label="car">{boxes}</track></annotations>')
    tracks = mottrack.read_tracks("a.zip", fps=9)
    assert (list(tracks.frames), list(tracks.boxes[:, 0])) == ([0, 1, 2, 3, 4, 8], [10, 20, 30, 40, 50, 90])


def test_cvat_xml_is_read_as_it_was_written():
    name = 'cars & "vans" <b>'
    rows = np.array([(k + 1, *row, 0) for k, found in enumerate(crowd(2)) for row in found])
    written = mottrack.track(rows, fps=30, online=True, class_names=[name], output="a.xml")
    read = mottrack.read_tracks("a.xml", fps=30)
    for column in ("frames", "ids", "observed", "boxes"):
        np.testing.assert_allclose(getattr(read, column), getattr(written, column), atol=0.006)
    root = ElementTree.parse("a.xml").getroot()
    assert root.findtext("meta/task/labels/label/name") == name == read.class_names[0]
    assert all(track[-1].get("outside") == "1" or track[-1].get("frame") == "59" for track in root.iter("track"))
