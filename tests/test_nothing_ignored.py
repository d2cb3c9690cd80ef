"""No flag or file is ignored, taken for something else, or overwritten."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from scenes import box, grey_frames, write_detections, write_video

import mottrack
from mottrack.pixels import model

TRACK = ("track", "--detections", "d.csv", "--fps", 10)
LINE = ("--line", "120,300,120,0")


@pytest.fixture(autouse=True)
def detections(cli):
    rows = [(frame + 1, *box(50 + 4 * frame), 0) for frame in range(30)]
    pd.DataFrame(rows, columns=["frame", "x1", "y1", "x2", "y2", "score", "class"]).to_csv("d.csv", index=False)


@pytest.mark.parametrize(
    "flags",
    [
        ("--trail-s", 1),
        ("--apply-to", "both"),
        ("--dead-band", 1),
        ("--interval-s", 5, *LINE),
        ("--reconnect-s", 1),
        ("--point-size", 5),
        ("--clip", "a"),
        ("--format", "yolo"),
        ("--first-class", 1),
    ],
    ids=lambda flags: flags[0],
)
def test_a_flag_without_effect_is_refused_but_may_stand_in_a_shared_file(cli, refusal, flags):
    assert refusal(*TRACK, "-o", "t.csv", *flags).startswith(f"mottrack: {flags[0]} ")
    Path("c.yaml").write_text(f"{flags[0][2:]}: {flags[1]}\n")
    cli(*TRACK, "-o", "t.csv", "--config", "c.yaml")


def test_other_commands_refuse_such_flags_too(cli, refusal, walkers):
    cli(*TRACK, "-o", "t.txt")
    assert "--class-names" in refusal("count", "t.txt", "--fps", 10, *LINE, "--class-names", "coco")
    assert "--point-size" in refusal("eval", "--truth", "t.txt", "--tracks", "t.txt", "--point-size", 3)
    assert "--ti-config" in refusal("radar", walkers / "radar.npz", "--ti-config", "d.csv")


@pytest.mark.parametrize(
    "output",
    ["--totals n.xlsx", "--events e.json", "--json c.csv", "--debug-log a.tsv", "--save-state s.json", "-o t.parquet"],
)
def test_a_suffix_that_promises_another_format_is_refused(refusal, output):
    assert output.split()[1] in refusal(*TRACK, *LINE, *output.split())
    assert [path.name for path in Path().iterdir()] == ["d.csv"]


@pytest.mark.parametrize("flag", ["--class-names", "--classes"])
@pytest.mark.parametrize("path", ["coco.name", "./names", "data/labels.list", "~/absent"])
def test_a_path_is_never_taken_for_a_name(refusal, flag, path):
    line = refusal(*TRACK, "-o", "t.csv", flag, path)
    assert "no such file" in line or "looks like a file" in line


def test_a_file_of_names_may_have_any_name(cli):
    Path("labels").write_text("ant\nbee\n")
    cli(*TRACK, "-o", "t.csv", "--class-names", "labels")
    assert set(pd.read_csv("t.csv")["class"]) == {"ant"}


def test_a_model_is_asked_only_for_what_it_has(refusal, monkeypatch):
    video = ("track", write_video("a.mp4", grey_frames(3)), "-o", "t.csv", "--detector")
    assert "does not exist" in refusal(*video, "yolo11n.pt")
    monkeypatch.setattr(model, "ModelDetector", lambda *_: type("Model", (), {"class_names": {0: "car", 1: "bus"}})())
    assert "'lorry'" in refusal(*video, "a/model", "--classes", "car,lorry")
    assert "0 to 1" in refusal(*video, "a/model", "--classes", "car,7")


@pytest.mark.parametrize("flag", ["--class-names", "--config", "--camera-motion"])
def test_no_input_is_overwritten_under_any_name(refusal, flag):
    text = {"--class-names": "ant\n", "--config": "online: true\n", "--camera-motion": "0 1 0 0 0 1 0\n"}[flag]
    Path("in.txt").write_text(text)
    os.link("in.txt", "same.txt")
    assert "is an input" in refusal(*TRACK, flag, "in.txt", "-o", "same.txt")
    with pytest.raises(mottrack.InputError, match="is an input"):
        mottrack.track("d.csv", fps=10, class_names="in.txt", output="same.txt")
    assert Path("same.txt").read_text() == text


def test_the_file_on_standard_input_is_an_input(spawn):
    Path("in.jsonl").write_text("[]\n")
    with Path("in.jsonl").open() as lines:
        assert spawn("track", "--detections", "-", "--fps", 9, "-o", "in.jsonl", stdin=lines).wait(200) == 2
    assert Path("in.jsonl").read_text() == "[]\n"


def _sequence(folder, name):
    (folder / "det").mkdir(parents=True)
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=7\n")
    write_detections(folder / "det" / name, [[box()]] * 9)
    write_video(folder / "clip.mp4", grey_frames(9))


def test_a_sequence_folder_gives_its_detections_and_the_summary_names_them(cli):
    _sequence(Path("a"), "yolox.txt")
    summary = cli("track", "a", "-o", "t.csv", "--overlay", "o.mp4").err
    assert f"from {Path('a/det/yolox.txt')} " in summary and "1 track in 9 frames at 7 fps" in summary
    assert "built-in detector" in cli("track", "a/clip.mp4", "-o", "t.csv").err


def test_a_batch_takes_sequences_whatever_their_detections_are_called(cli):
    _sequence(Path("train/a"), "det.txt")
    _sequence(Path("train/b"), "sdp.txt")
    Path("train/README.txt").write_text("Two sequences.")
    assert "2 done, 0 skipped, 0 failed" in cli("batch", "track", "train", "-o", "out", "--workers", 1).out
    assert len(pd.read_csv("out/b.csv")) == 9


def test_a_batch_runs_a_job_again_when_a_file_that_it_found_by_itself_changes(cli):
    Path("gt").mkdir()
    Path("gt/gt.txt").write_text("".join(f"{frame},1,9,9,9,9,1,1,1\n" for frame in range(1, 9)))
    batch = ("batch", "track", "gt/gt.txt", "-o", "out", "--fps", 9)
    for names, outcome in (("ant", "1 done"), (None, "1 skipped"), ("wasp", "1 done")):
        if names:
            Path("gt/labels.txt").write_text(names)
        assert outcome in cli(*batch).out
    assert set(pd.read_csv("out/gt.csv")["class"]) == {"wasp"}


def test_a_part_of_the_tracks_is_counted(cli, refusal):
    cli(*TRACK, "-o", "t.csv")
    assert [mottrack.count("t.csv", line=LINE[1], start=start).lines[0].forward for start in (0.2, 2)] == [1, 0]
    assert "lasts 3.0 s" in refusal(*TRACK, "-o", "t.csv", "--start", "1:00")


def test_frames_in_the_order_of_text_are_refused(refusal, cli):
    for name, order in (("text.json", sorted), ("numbers.json", list)):
        files = order(f"f{number}.jpg" for number in range(1, 13))
        items = [{"frame_id": n, "filename": file, "objects": [[9, 9, 50, 90, 0.9]]} for n, file in enumerate(files, 1)]
        Path(name).write_text(json.dumps(items))
    assert "10 comes before 2" in refusal("track", "--detections", "text.json", "--fps", 30, "-o", "t.csv")
    cli("track", "--detections", "numbers.json", "--fps", 30, "-o", "t.csv")


def test_tables_that_skip_frames_are_refused():
    table = pd.DataFrame({"frame": [1, 2, 3, 9], "x1": 9, "y1": 9, "x2": 50, "y2": 90, "score": 0.9})
    tables = [part for _, part in table.groupby("frame")]
    assert mottrack.track(tables[:3], fps=30).track_count == 1
    with pytest.raises(mottrack.MottrackError, match="skips frames"):
        mottrack.track(tables, fps=30)


def test_a_class_that_no_box_has_is_named(caplog):
    table = pd.DataFrame({"frame": range(1, 9), "x1": 9, "y1": 9, "x2": 50, "y2": 90, "score": 0.9, "class": "box"})
    assert mottrack.track(table, fps=30, classes=["box", "bga"]).track_count == 1
    assert "'bga'" in caplog.text


def test_simulate_replaces_no_video_of_the_users(refusal):
    Path("video.mp4").write_text("mine")
    assert "would be replaced" in refusal("simulate", "walkers", "-o", "radar.npz", "--camera-folder", ".")
    assert Path("video.mp4").read_text() == "mine"
