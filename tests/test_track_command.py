"""`mottrack track` on files of detections: its outputs, its settings and its refusals."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import box, crowd, read_csv, read_mot, write_detections

import mottrack
from mottrack.commands import COMMANDS

TRACK = ("track", "--detections", "det.txt", "--fps", "30")


@pytest.fixture
def walker(cli):
    return write_detections(Path("det.txt"), [[box(100 + 3 * frame)] for frame in range(40)])


def test_mot_and_csv_outputs_agree(cli, walker):
    summary = cli(*TRACK, "-o", "tracks.txt").err
    cli(*TRACK, "-o", "new/folder/tracks.csv")
    rows, table = read_mot("tracks.txt"), read_csv("new/folder/tracks.csv")
    assert "1 track in 40 frames" in summary
    np.testing.assert_allclose(rows[9], [10, 1, 127, 50, 40, 80, 0.9, -1, -1, -1], atol=0.02)
    assert [float(row["left"]) for row in table] == rows[:, 2].tolist()
    assert (float(table[9]["time_s"]), float(table[9]["vx"])) == pytest.approx((0.3, 90), abs=0.1)


def test_standard_output_gets_json_lines(cli, walker):
    lines = [json.loads(line) for line in cli(*TRACK, "-o", "-").out.splitlines()]
    assert [line["frame"] for line in lines] == list(range(1, 41))
    assert lines[9]["tracks"][0]["box"] == pytest.approx([127, 50, 167, 130], abs=0.02)


def test_frames_without_rows_age_the_tracks(cli):
    write_detections("det.txt", {frame: [box()] for frame in [*range(1, 11), *range(500, 511)]})
    cli(*TRACK, "--max-age-s", "1", "-o", "tracks.txt")
    assert read_mot("tracks.txt")[:, 1].tolist() == [1] * 10 + [2] * 11


@pytest.mark.parametrize("preset", ["default", "sort"])
def test_a_file_gets_the_frames_before_confirmation_and_online_does_not(cli, preset):
    write_detections("det.txt", {frame: [box()] for frame in range(5, 21)})
    for flags, first in (([], 5), (["--online"], 7)):
        cli(*TRACK, "--preset", preset, "--min-hits", "3", "-o", "tracks.txt", *flags)
        assert read_mot("tracks.txt")[:, 0].tolist() == list(range(first, 21))


def test_online_equals_the_python_tracker(cli):
    write_detections("det.txt", crowd(0))
    cli(*TRACK, "--online", "-o", "tracks.txt")
    rows, tracker, found = read_mot("tracks.txt"), mottrack.BoxTracker(), read_mot("det.txt")
    found[:, 4:6] += found[:, 2:4]
    for frame in range(1, 61):
        tracks = tracker.update(found[found[:, 0] == frame, 2:7])
        np.testing.assert_allclose(rows[rows[:, 0] == frame, 2:4], tracks.boxes[np.argsort(tracks.ids), :2], atol=0.011)


@pytest.mark.parametrize("preset", ["default", "sort"])
def test_gaps_are_filled_and_marked(cli, preset):
    write_detections("det.txt", {frame: [box(100 + 3 * frame)] for frame in range(1, 41) if not 20 <= frame < 26})
    cli(*TRACK, "--preset", preset, "-o", "tracks.csv")
    cli(*TRACK, "--preset", preset, "-o", "tracks.txt")
    table = read_csv("tracks.csv")
    assert [int(row["frame"]) for row in table if row["observed"] == "0"] == list(range(20, 26))
    assert float(table[22]["left"]) == pytest.approx(169, abs=0.5)
    assert np.flatnonzero(read_mot("tracks.txt")[:, 6] == 0).tolist() == list(range(19, 25))


def test_a_huge_frame_number_is_refused_and_a_long_gap_is_skipped(cli, refusal):
    write_detections("det.txt", {1: [box()], 2_000_000_000: [box()]})
    assert "det.txt:2: frame 2000000000 is past the limit" in refusal(*TRACK, "-o", "tracks.txt")
    write_detections("det.txt", {first + step: [box()] for first in (1, 90_000_000) for step in range(5)})
    for flags, ids in (([], {1, 2}), (["--max-objects", "1"], {1})):
        cli(*TRACK, "-o", "tracks.txt", *flags)
        assert set(read_mot("tracks.txt")[:, 1]) == ids


def test_weak_scores_are_reported_with_their_range(cli):
    write_detections("det.txt", [[box(score=0.02)], [box(score=0.05)]] * 5)
    assert "scores run from 0.02 to 0.05; lower --min-score" in cli(*TRACK, "-o", "tracks.txt").err
    assert Path("tracks.txt").read_text() == ""


def test_boxes_without_an_area_are_counted(cli):
    write_detections("det.txt", [[box(), box(300, 480, 50, 0), box(300, 50, -5)]] * 5)
    assert "10 without an area" in cli(*TRACK, "-o", "tracks.txt").err
    assert len(read_mot("tracks.txt")) == 5


def test_yaml_sets_what_flags_do_and_flags_win(cli, walker):
    Path("settings.yaml").write_text("Min-Hits: 5\nonline: yes\nfps: 3e1\npreset: SORT\n")
    for flags, first in (([], 5), (["--min-hits", "2"], 2)):
        cli("track", "--detections", walker, "--config", "settings.yaml", "-o", "tracks.txt", *flags)
        assert read_mot("tracks.txt")[0, 0] == first


@pytest.mark.parametrize(("text", "message"), [
    ("min_hit: 3", "settings.yaml: unknown setting 'min_hit'; did you mean 'min_hits'?"),
    ("min_hits: many", "settings.yaml: min_hits is many; it must be a whole number"),
    ("min_hits: 3\nmin_hits: 4", "settings.yaml:2: is not valid YAML"),
    ("min_hits:3", "a space after each colon"),
    ("min_hits: !!python/object/apply:os.getcwd []", "settings.yaml:1: is not valid YAML"),
    ("a: " + "[" * 5000, "settings.yaml"),
])  # fmt: skip
def test_bad_yaml_is_named(refusal, walker, text, message):
    Path("settings.yaml").write_text(text)
    assert message in refusal(*TRACK, "--config", "settings.yaml", "-o", "tracks.txt")


@pytest.mark.parametrize(("arguments", "message"), [
    (["trak"], "did you mean 'track'"),
    ([*TRACK, "-o", "t.txt", "--min-hit", "3"], "Did you mean --min-hits"),
    ([*TRACK], "nothing would be written"),
    (["track", "-o", "t.txt"], "give a video, --detections, or both"),
    (["track", "--detections", "det.txt", "-o", "t.txt"], "give --fps"),
    ([*TRACK, "--overlay", "o.mp4"], "--overlay needs a video"),
    ([*TRACK, "-o", "t.xlsx"], "must end in .txt, .csv"),
    ([*TRACK, "-o", "det.txt/t.txt"], "cannot be written"),
    ([*TRACK, "-o", "t.csv", "--debug-log", "t.csv"], "two outputs"),
    (["track", "--detections", "absent.txt", "--fps", "30", "-o", "t.txt"], "absent.txt: no such file"),
])  # fmt: skip
def test_a_wrong_call_gets_one_line_and_writes_nothing(refusal, walker, arguments, message):
    assert message in refusal(*arguments)
    assert [path.name for path in Path().iterdir()] == ["det.txt"]


ROW = b"1,-1,100,50,40,80,0.9,-1,-1,-1\n"


@pytest.mark.parametrize(("content", "message"), [
    (b"", "det.txt: is empty"),
    (b"\n\n", "det.txt: is empty"),
    (ROW * 5 + b"6,-1,100,50,40,8", "det.txt:6: the file is cut off"),
    (ROW + b"\n2,-1,100,50,nan,80,0.9,-1,-1,-1\n", "det.txt:3: width is 'nan'"),
    (ROW + b"2,-1,100,fifty,40,80,0.9,-1,-1,-1\n", "det.txt:2: top is 'fifty'"),
    (b"1,-1,100,fifty,40,80,0.9,-1,-1,-1\n" + ROW, "det.txt:1: top is 'fifty'"),
    (ROW + b"2.5,-1,100,50,40,80,0.9,-1,-1,-1\n", "det.txt:2: frame is 2.5"),
    (b"0" + ROW[1:] + ROW, "has frames 0 to 1, but frames count from 1; if its first frame is 0, give --first-frame 0"),
    (b"1,100.5,50,140,130,0.9\n", "name them with --columns"),
    (b"Dear diary\n", "det.txt:1: holds no rows of numbers"),
    (bytes(range(256)) * 8, "det.txt: is not a text file"),
])  # fmt: skip
def test_a_bad_file_is_named_with_its_line_and_the_last_output_stays(cli, refusal, content, message):
    Path("det.txt").write_bytes(content)
    Path("tracks.txt").write_text("earlier")
    assert message in refusal(*TRACK, "-o", "tracks.txt")
    assert Path("tracks.txt").read_text() == "earlier"


def test_an_output_never_replaces_an_input(refusal, walker):
    before = walker.read_text()
    Path("link.txt").symlink_to(walker)
    for name in ("det.txt", "./det.txt", "link.txt"):
        assert "is an input" in refusal(*TRACK, "-o", name)
    assert walker.read_text() == before


def test_the_debug_log_has_predictions_and_costs(cli, walker):
    cli(*TRACK, "--preset", "sort", "-o", "tracks.txt", "--debug-log", "debug.csv")
    rows = read_csv("debug.csv")
    assert float(rows[0]["cost"]) == pytest.approx(1 - 37 / 43, abs=1e-3)
    assert (rows[0]["status"], rows[-1]["status"], rows[-1]["matched"]) == ("tentative", "confirmed", "1")
    assert (float(rows[-1]["predicted_left"]), float(rows[-1]["vx"])) == pytest.approx((217, 90), abs=0.1)


def test_truth_is_scored(cli, walker):
    Path("gt.txt").write_text("".join(f"{frame + 1},1,{100 + 3 * frame},50,40,80,1,1,1\n" for frame in range(50)))
    header, row = (line.split() for line in cli(*TRACK, "--truth", "gt.txt").out.splitlines())
    assert float(dict(zip(header, row[1:], strict=True))["MOTA"]) == 80


def test_seqinfo_gives_the_frame_rate(cli):
    Path("seq/det").mkdir(parents=True)
    Path("seq/seqinfo.ini").write_text("[Sequence]\nframeRate=7\nseqLength=9\nimWidth=640\nimHeight=480\n")
    write_detections("seq/det/det.txt", [[box()]] * 5)
    assert "9 frames at 7 fps" in cli("track", "--detections", "seq/det/det.txt", "-o", "tracks.txt").err


def test_one_call_tracks_a_file_a_list_or_an_array(cli):
    frames = [rows.round(3) for rows in crowd(1)]
    array = np.vstack([np.insert(rows, 0, frame, axis=1) for frame, rows in enumerate(frames, 1)])
    from_file, *others = (
        mottrack.track(given, fps=30) for given in (write_detections("det.txt", frames), frames, array)
    )
    assert from_file.track_count >= 12
    for log in others:
        np.testing.assert_array_equal(log.ids, from_file.ids)
        np.testing.assert_allclose(log.to_dataframe()["left"], from_file.boxes[:, 0], atol=1e-6)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_loads_nothing_heavy(command):
    code = f"import sys; from mottrack.cli.main import main; main([{command!r}, '--help']); "
    code += "sys.exit(str({'numba', 'cv2', 'av', 'pandas', 'scipy'} & set(sys.modules)))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (result.stderr.strip(), "Usage" in result.stdout) == ("set()", True)


def test_detect_every_follows_the_files_frames_and_counts_what_it_skips(cli):
    write_detections("det.txt", {frame: [box(100 + frame)] for frame in range(5, 51, 5)})
    track = ("track", "--detections", "det.txt", "--fps", 30, "-o", "tracks.txt", "--detect-every")
    assert "Found 1 track" in cli(*track, 5).err
    assert "7 in frames that --detect-every skips" in cli(*track, 3).err


def test_the_truth_is_read_and_filtered_as_the_user_means(cli, refusal):
    rows = [f"{f},{i},{x + 9 * f},50,40,80,{n}\n" for f in range(3, 23) for i, x, n in ((1, 9, "cat"), (2, 400, "dog"))]
    Path("a.csv").write_text("frame,id,x,y,w,h,class\n" + "".join(rows))
    Path("b.csv").write_text("frame,id,left,top,w,h,class\n" + "".join(rows))
    track = ("track", "--detections", "a.csv", "--fps", 30, "--columns", "left=x,top=y", "--first-frame", 0)
    for truth in ("a.csv", "b.csv"):
        assert "--apply-to both" in refusal(*track, "--truth", truth)
    header, row = cli(*track, "--truth", "a.csv", "--apply-to", "both", "--classes", "dog").out.splitlines()
    assert dict(zip(header.split(), row.split()[1:], strict=True))["MOTA"] == "100.00"
