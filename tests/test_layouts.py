"""The same boxes, in every layout and saved in every usual way, give the same tracks."""

import json
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import grey_frames, read_csv, write_video

import mottrack
from mottrack.formats.boxes.read import read_boxes

# frame (from 1), id, x1, y1, x2, y2, score, class. Frame 7 is empty.
ROWS = [
    row
    for frame in range(1, 13)
    if frame != 7
    for row in [
        (frame, 1, 96 + 4 * frame, 48, 136 + 4 * frame, 144, 0.9, 0),
        (frame, 2, 400, 240 - 3 * frame, 480, 288 - 3 * frame, 0.8, 2),
    ]
]
NAMES = {0: "person", 2: "car"}
SIZE = {"image_size": "640x480"}


def lines(name, pattern, header=None):
    text = "".join(pattern(*row) + "\n" for row in ROWS)
    Path(name).write_text(text if header is None else f"{header}\n{text}")
    return name


def folder(pattern, name="labels/cam_2_{}.txt", frame_of=lambda frame: frame):
    Path(name).parent.mkdir(exist_ok=True)
    for frame, track, x1, y1, x2, y2, score, label in ROWS:
        with Path(name.format(frame_of(frame))).open("a") as file:
            print(
                label,
                *(f"{value:g}" for value in pattern(x1 / 640, y1 / 480, x2 / 640, y2 / 480, score, track)),
                file=file,
            )
    return Path(name).parent


def centre(a, b, c, d):
    return (a + c) / 2, (b + d) / 2, c - a, d - b


def dump(name, content, one_a_line=False):
    Path(name).write_text(
        "".join(json.dumps(item) + "\n" for item in content) if one_a_line else json.dumps(content, indent=1)
    )
    return name


def ultralytics(scale=(1, 1)):
    return [
        [
            {
                "name": NAMES[k],
                "class": k,
                "confidence": s,
                "track_id": i,
                "box": dict(zip(("x1", "y1", "x2", "y2"), np.divide(corners, scale * 2), strict=True)),
            }
            for f, i, *corners, s, k in ROWS
            if f == frame
        ]
        for frame in range(1, 13)
    ]


def json_folder():
    Path("json").mkdir()
    for frame, entries in enumerate(ultralytics(), 1):
        dump(f"json/frame{frame}.json", entries)
    return "json"


def coco_results(key):
    return dump(
        "r.json",
        [
            {"image_id": key(f), "category_id": k + 1, "bbox": [a, b, c - a, d - b], "score": s}
            for f, _, a, b, c, d, s, k in ROWS
        ],
    )


def coco_dataset():
    images = [{"id": 100 - frame, "file_name": f"f_{frame}.jpg"} for frame in range(12, 0, -1)]
    boxes = [
        {"id": n, "image_id": 100 - f, "track_id": i, "category_id": k, "bbox": [a, b, c - a, d - b]}
        for n, (f, i, a, b, c, d, _, k) in enumerate(ROWS)
    ]
    crowd = {"id": 99, "image_id": 99, "category_id": 0, "bbox": [0, 300, 200, 100], "iscrowd": 1}
    return dump(
        "d.json",
        {
            "images": images,
            "annotations": [*boxes, crowd],
            "categories": [{"id": k, "name": n} for k, n in NAMES.items()],
        },
    )


def cvat():
    with zipfile.ZipFile("cvat.zip", "w") as archive:
        archive.writestr(
            "gt/gt.txt", "".join(f"{f},{i},{a},{b},{c - a},{d - b},1,{i},1.0\r\n" for f, i, a, b, c, d, *_ in ROWS)
        )
        archive.writestr("gt/labels.txt", "person\r\ncar\r\n")
    return "cvat.zip"


def array(pattern):
    np.save("a.npy", np.array([pattern(*row) for row in ROWS], np.float32))
    return "a.npy"


def mot(f, i, a, b, c, d, s, k):
    return f"{f},{i},{a},{b},{c - a},{d - b},{s}"


SINK = ("x_min", "y_min", "x_max", "y_max", "class_id", "confidence", "tracker_id", "class_name", "frame_index")
# Each writes the file, and gives the settings that it needs and whether it has ids.
LAYOUTS = {
    "mot 10": (lambda: lines("a.txt", lambda *row: mot(*row) + ",-1,-1,-1"), {}, True),
    "mot 7, spaces": (lambda: lines("a.txt", lambda *row: mot(*row).replace(",", " ")), {}, True),
    "mot 6": (lambda: lines("a.txt", lambda *row: mot(*row).rsplit(",", 1)[0].replace(",", ", ")), {}, True),
    "mot truth": (lambda: lines("a.txt", lambda *row: mot(*row[:6], 1, 0) + ",1,0.5"), {}, True),
    "mot15 truth": (lambda: lines("a.txt", lambda *row: mot(*row[:6], 1, 0) + f",{row[0]},5.5,0"), {}, True),
    "yolo": (lambda: folder(lambda *v: centre(*v[:4])), SIZE, False),
    "yolo score": (lambda: folder(lambda *v: (*centre(*v[:4]), v[4])), SIZE, False),
    "yolo id": (lambda: folder(lambda *v: (*centre(*v[:4]), v[5])), SIZE, True),
    "yolo score id": (lambda: folder(lambda *v: (*centre(*v[:4]), *v[4:])), SIZE, True),
    "yolo from 0": (
        lambda: folder(lambda *v: centre(*v[:4]), "labels/{:05}.txt", lambda frame: frame - 1),
        SIZE,
        False,
    ),
    "polygon": (lambda: folder(lambda a, b, c, d, s, i: (a, b, c, b, c, d, *(a, d, a, b) * (i - 1))), SIZE, False),
    "polygon score": (
        lambda: folder(lambda a, b, c, d, s, i: (a, b, c, b, c, d, *(a, d, a, b) * (i - 1), s)),
        SIZE,
        False,
    ),
    "polygon score id": (
        lambda: folder(lambda a, b, c, d, s, i: (a, b, c, b, c, d, *(a, d, a, b) * (i - 1), s, i)),
        SIZE,
        True,
    ),
    "triangle": (lambda: folder(lambda a, b, c, d, s, i: (a, b, c, b, c, d)), SIZE, False),
    "rotated id": (lambda: folder(lambda a, b, c, d, s, i: (a, b, c, b, c, d, a, d, i)), SIZE, True),
    "pose score": (lambda: folder(lambda *v: (*centre(*v[:4]), *(v[0], v[1], 0.5) * 17, v[4])), SIZE, False),
    "own pose": (
        lambda: folder(lambda *v: (*centre(*v[:4]), *v[:2] * 5, v[5])),
        SIZE | {"format": "yolo-pose", "columns": "id"},
        True,
    ),
    "json lists": (lambda: dump("a.json", ultralytics()), {}, True),
    "json lines": (lambda: dump("a.jsonl", ultralytics((640, 480)), one_a_line=True), SIZE, True),
    "json folder": (json_folder, {}, True),
    "pandas": (
        lambda: lines(
            "a.csv",
            lambda f, i, *v: f"{i - 1},{','.join(map(str, v))},{NAMES[v[-1]]},{f}",
            ",xmin,ymin,xmax,ymax,confidence,class,name,frame",
        ),
        {},
        False,
    ),
    "pandas centres": (
        lambda: lines(
            "a.csv",
            lambda f, i, *v: f"{f}," + ",".join(map(str, np.divide(centre(*v[:4]), (640, 480) * 2))),
            "frame,xcenter,ycenter,width,height",
        ),
        SIZE,
        False,
    ),
    "coco results": (lambda: coco_results(lambda frame: frame), {}, False),
    "coco names": (lambda: coco_results(lambda frame: f"cam_{frame + 499:04}"), {"first_frame": 500}, False),
    "coco data set": (coco_dataset, {}, True),
    "sink csv": (
        lambda: lines(
            "a.csv", lambda f, i, a, b, c, d, s, k: f"{a},{b},{c},{d},{k},{s},{i},{NAMES[k]},{f - 1}", ",".join(SINK)
        ),
        {},
        True,
    ),
    "sink json": (
        lambda: dump(
            "a.json",
            [dict(zip(SINK, (a, b, c, d, k, "", "", NAMES[k], f - 1), strict=True)) for f, _, a, b, c, d, _, k in ROWS],
        ),
        {},
        False,
    ),
    "kitti": (
        lambda: lines(
            "a.txt",
            lambda f, i, a, b, c, d, s, k: (
                f"{f - 1} {i} {NAMES[k]} 0 0 -1.6 {a} {b} {c} {d} 1.5 1.6 4 2 1.7 20 -1.5\n"
                f"{f - 1} -1 DontCare -1 -1 -10 5 5 90 90 -1 -1 -1 -1000 -1000 -1000 -10"
            ),
        ),
        {},
        True,
    ),
    "cvat": (cvat, {}, True),
    "own names": (
        lambda: lines(
            "a.csv", lambda f, i, a, b, c, d, s, k: f"{f},animal {i},{a},{b},{c - a},{d - b}", "Bild,Wer,X,Y,W,H"
        ),
        {"columns": "frame=Bild,id=Wer,left=X,top=Y"},
        True,
    ),
    "seconds": (
        lambda: lines(
            "a.csv", lambda f, i, a, b, c, d, s, k: f"{(f - 1) / 30:.3f},{a},{b},{c},{d}", "time,x1,y1,x2,y2"
        ),
        {},
        False,
    ),
    "no header": (
        lambda: lines("a.csv", lambda *row: ",".join(map(str, row))),
        {"columns": "frame,id,x1,y1,x2,y2,score,class"},
        True,
    ),
    "deep sort": (
        lambda: array(lambda f, i, a, b, c, d, s, k: (f, -1, a, b, c - a, d - b, s, -1, -1, -1, *np.eye(8)[i])),
        {},
        False,
    ),
    "pycocotools": (
        lambda: array(lambda f, i, a, b, c, d, s, k: (f, a, b, c - a, d - b, s, k)),
        {"columns": "frame,left,top,w,h,score,class"},
        False,
    ),
}


def assert_is_the_scene(log):
    seen = log.take(log.observed)
    order = np.lexsort((seen.boxes[:, 0], seen.frames))
    assert (log.track_count, len(log)) == (2, 24)
    np.testing.assert_array_equal(seen.frames[order] + 1, [row[0] for row in ROWS])
    np.testing.assert_allclose(seen.boxes[order], [row[2:6] for row in ROWS], atol=0.05)


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_tracks(cli, name):
    write, settings, has_ids = LAYOUTS[name]
    path = write()
    assert_is_the_scene(mottrack.track(path, fps=30, **settings))
    if has_ids:
        scores = mottrack.evaluate(path, path, official=True, **settings)
        assert (scores["MOTA"], scores["IDF1"]) == (100, 100)
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        assert "1 forward, 0 backward" in cli("count", path, "--fps", 30, "--line", "142,400,142,0", *flags).out


CLEAN = "frame,x1,y1,x2,y2,conf,label\n" + "".join(
    f"{f},{a}.0,{b},{c},{d},{s},{'Fußgänger' if k else 'traffic light'}\n" for f, _, a, b, c, d, s, k in ROWS
)
SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "byte-order mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "title": lambda text: ("Camera 3, exported 2024-05-01,,,,,\n\n" + text).encode(),
    "empty rows": lambda text: text.replace("\n", "\n,,,,,,\n\n").encode(),
    "upper case and spaces": lambda text: (text[:28].upper() + text[28:]).replace(",", " , ").encode(),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()).encode(),
    "one label typed another way": lambda text: text.replace("Fußgänger", "FUSSGA\u0308NGER.", 1).encode(),
    "a note with a line break": lambda text: (
        text.replace("label", "label,note").replace("light", 'light,"a\nb"', 1).encode()
    ),
    "trailing separators": lambda text: text.replace("\n", ",\n").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it(cli, way):
    Path("a.csv").write_bytes(SAVED[way](CLEAN))
    log = mottrack.track("a.csv", fps=30)
    assert_is_the_scene(log)
    assert set(log.labels()) == {"Fußgänger", "traffic light"}
    assert set(log.scores) == {0.8, 0.9}


def _objects():
    np.save("a.npy", np.array([np.zeros((1, 5)), np.zeros((2, 5))], dtype=object))
    return "a.npy"


def _two_videos():
    folder(lambda *v: centre(*v[:4]), "labels/other_{}.txt")
    return LAYOUTS["yolo"][0]()


@pytest.mark.parametrize(
    ("write", "settings", "message"),
    [
        (LAYOUTS["yolo"][0], {}, "--image-size"),
        (LAYOUTS["own pose"][0], SIZE, "--format yolo-seg or --format yolo-pose"),
        (LAYOUTS["coco names"][0], {}, "numbered from 500.*--first-frame"),
        (LAYOUTS["pycocotools"][0], {}, "--columns"),
        (LAYOUTS["own names"][0], {"columns": "frame=Bild"}, "corner or the centre.*--columns left=X,top=Y"),
        (lambda: lines("a.csv", lambda *row: f"{row[0]},{row[2]},{row[3]}", "frame,x,y"), {}, "--point-size"),
        (lambda: lines("a.csv", lambda *row: "0,1,2,30,40", ",xmin,ymin,xmax,ymax"), {}, "no frame or time column"),
        (
            lambda: lines("a.csv", lambda *row: "1;1.024;50,5;1.064;130", "frame;x1;y1;x2;y2"),
            {},
            "a.csv:2:.*two decimal marks",
        ),
        (lambda: dump("a.json", [{"frame": 1, "bbox": [1, 2, 30, 40]}]), {}, "bbox1.*--columns"),
        (lambda: dump("a.json", ["a", "b"]), {}, "not a list of boxes"),
        (lambda: lines("a.csv", lambda *row: "1;1,024;50;1,064;130", "frame;x1;y1;x2;y2"), {}, "thousands separator"),
        (
            lambda: lines("a.csv", lambda *row: '1,1,2,30,40,"5 in', "frame,x1,y1,x2,y2,label"),
            {},
            "a.csv:2: has a quote",
        ),
        (_objects, {}, "Python objects.*numpy.concatenate"),
        (_two_videos, SIZE, "cam_2, other; choose one with --clip"),
        (LAYOUTS["yolo"][0], SIZE | {"classes": "car"}, "--class-names"),
        (LAYOUTS["json lists"][0], {"classes": "cat"}, "the classes are person, car"),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_decides(cli, write, settings, message):
    with pytest.raises(mottrack.MottrackError, match=message):
        mottrack.track(write(), fps=30, **settings)


def test_a_bad_yolo_row_names_its_file_and_line(cli):
    labels = LAYOUTS["yolo"][0]()
    Path("labels/cam_2_10.txt").write_text("0 0.5 0.5 0.1 0.1\n\n0 0.5 0.5 x 0.1\n")
    with pytest.raises(mottrack.InputError, match=r"cam_2_10\.txt:3: 'x' is not a number"):
        mottrack.track(labels, fps=30, **SIZE)


def test_the_video_settles_the_size_and_the_clip_and_questions_a_stride(cli, refusal):
    labels = _two_videos()
    assert_is_the_scene(mottrack.track(labels, write_video("cam_2.mp4", grey_frames(12, 640, 480))))
    write_video("cam_2.mp4", grey_frames(37, 640, 480))
    assert "--stride 3" in refusal("track", "cam_2.mp4", "--detections", labels, "-o", "t.txt")
    log = mottrack.track(labels, "cam_2.mp4", stride=3)
    assert (log.track_count, log.frames[log.observed][:4].tolist(), len(log)) == (2, [2, 2, 5, 5], 68)


def test_labels_named_after_images_follow_the_image_folder(cli):
    Path("images").mkdir()
    for frame, image in enumerate(grey_frames(12, 640, 480), 1):
        cv2.imwrite(f"images/IMG_{4000 + 7 * frame}.jpg", image)
    labels = folder(lambda *v: centre(*v[:4]), "labels/IMG_{}.txt", lambda frame: 4000 + 7 * frame)
    assert_is_the_scene(mottrack.track(labels, "images", fps=30))


@pytest.mark.parametrize("settings", [{"classes": "Car", "class_names": "coco"}, {"classes": 2}])
def test_classes_are_filtered_by_name_or_number(cli, settings):
    log = mottrack.track(LAYOUTS["yolo score"][0](), fps=30, **SIZE, **settings)
    assert (log.track_count, set(log.classes)) == (1, {2})


def test_scores_are_filtered(cli):
    assert set(mottrack.track(LAYOUTS["json lists"][0](), fps=30, min_score=0.85).labels()) == {"person"}


@pytest.mark.parametrize("name", ["t.txt", "t.csv", "t.jsonl", "t.zip"])
def test_what_is_written_can_be_scored(cli, name):
    truth = LAYOUTS["json lists"][0]()
    mottrack.track(truth, fps=30, output=name)
    scores = mottrack.evaluate(truth, name, official=True)
    assert (scores["FN"], scores["FP"], scores["IDSW"]) == (0, 2, 0)  # the filled frame has no truth
    assert scores["MOTP"] > 99.5


def test_a_class_name_stays_text_in_a_spreadsheet(cli):
    Path("a.csv").write_text(CLEAN.replace("traffic light", '"=SUM(1,2)"'), encoding="utf-8")
    mottrack.track("a.csv", fps=30, output="t.csv")
    assert {row["class"] for row in read_csv("t.csv")} == {"'=SUM(1,2)", "Fußgänger"}
    assert "=SUM(1,2)" in mottrack.track("t.csv").labels()


@pytest.mark.parametrize("last", ["9,-1,100,50,40,80,0.5,-1,-1,-1", "9,-1,100,50,40,80,x,-1,-1,-1"])
def test_a_large_file_whose_first_row_misleads_about_its_columns(cli, last):
    Path("a.txt").write_text("1,-1,100,50,40,80,1,-1,-1,-1\n" * 160_000 + last + "\n")
    if "x" in last:
        with pytest.raises(mottrack.InputError, match=r"a.txt:160001: score is 'x'"):
            read_boxes(Path("a.txt"), "detections")
    else:
        assert read_boxes(Path("a.txt"), "detections").scores[[0, -1]].tolist() == [1, 0.5]


def test_a_name_may_begin_with_a_hash_where_a_comment_could(cli):
    rows = [f"{'#1 walker' if k else 'cat'},{f},{a},{b},{c},{d}\n" for f, _, a, b, c, d, _, k in ROWS]
    Path("a.csv").write_text("class,frame,x1,y1,x2,y2\n# exported, in px\n" + "".join(rows))
    assert_is_the_scene(mottrack.track("a.csv", fps=30))


def test_a_near_miss_of_a_class_is_refused(cli):
    Path("a.csv").write_text(CLEAN)
    with pytest.raises(mottrack.SettingsError, match="did you mean 'traffic light'"):
        mottrack.track("a.csv", fps=30, classes="traffic lights,Fußgänger")


def test_an_unknown_word_for_observed_is_refused(refusal):
    Path("a.csv").write_text("frame,id,x1,y1,x2,y2,observed\n1,1,0,0,9,9,TRUE\n2,1,0,0,9,9,FALSCH\n")
    assert "a.csv:3: observed is 'FALSCH'" in refusal("count", "a.csv", "--fps", 30, "--line", "0,0,9,9")


@pytest.mark.parametrize("late", ["n/a", "", "1,5"])
def test_an_odd_cell_far_down_a_table_with_names_is_named(refusal, late):
    rows = [f"{frame};10.5;50;40;130;cat\n" for frame in range(1, 500)]
    Path("a.csv").write_text("frame;x1;y1;x2;y2;class\n" + "".join(rows) + f"500;{late};50;40;130;cat\n")
    assert "a.csv:501:" in refusal("track", "--detections", "a.csv", "--fps", 30, "-o", "b.csv")
