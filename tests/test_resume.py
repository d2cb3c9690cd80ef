"""A recording that is cut into files gives the tracks of the whole, through --save-state and --resume."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scenes import box, crowd, write_detections
from sensors import RIGS, take

import mottrack
from mottrack.formats.radar.calibration import write_calibration
from mottrack.formats.state import FORMAT_VERSION
from mottrack.geometry.projection import pose

STORED = Path(__file__).with_name("stored")
RESUME, SAVE = ("--resume", "a.state"), ("--save-state", "a.state")
either_clock = pytest.mark.parametrize("restarts", [False, True])


def assert_parts_make_the_whole():
    whole, parts = pd.read_csv("whole.csv"), pd.concat([pd.read_csv("1.csv"), pd.read_csv("2.csv")], ignore_index=True)
    assert whole.id.nunique() >= 4
    own = ["frame", "time_s"]
    pd.testing.assert_frame_equal(parts.drop(columns=own), whole.drop(columns=own), atol=2e-3, check_dtype=False)


def cut_radar(source, restarts):
    """Write 1.npz and 2.npz, which meet at 4 s."""
    recording = mottrack.read_radar(source)
    first = recording.times_s < 4 - 1e-6
    for name, scans, start_s in (("1.npz", first, 0), ("2.npz", ~first, 4 * restarts)):
        fields = {field: getattr(recording, field)[scans] for field in ("frames", "spans", "truth")}
        dataclasses.replace(recording, times_s=recording.times_s[scans] - start_s, **fields).save(name)


@either_clock
def test_boxes_go_on_in_another_process(cli, spawn, restarts):
    frames, flags = list(crowd(3, frames=100)), ("--fps", 30, "--online")
    cli("track", "--detections", write_detections("whole.txt", frames), *flags, "-o", "whole.csv", "--min-hits", 2)
    cli("track", "--detections", write_detections("1.txt", frames[:50]), *flags, "-o", "1.csv", "--min-hits", 2, *SAVE)
    write_detections("2.txt", frames[50:], first=1 if restarts else 51)
    assert spawn("track", "--detections", "2.txt", *flags, "-o", "2.csv", *RESUME, *SAVE).wait(120) == 0
    assert_parts_make_the_whole()


@either_clock
def test_radar_goes_on_with_the_saved_settings(cli, walkers, restarts):
    cut_radar(walkers / "radar.npz", restarts)
    cli("radar", walkers / "radar.npz", "--preset", "people", "-o", "whole.csv")
    cli("radar", "1.npz", "--preset", "people", "-o", "1.csv", *SAVE)
    assert "preset people" in cli("radar", "2.npz", "-o", "2.csv", *RESUME).err
    assert_parts_make_the_whole()
    assert pd.read_csv("2.csv").time_s[0] == (0 if restarts else 4)


@either_clock
def test_fusion_goes_on(cli, refusal, walkers, restarts):
    cut_radar(walkers / "radar.npz", restarts)
    boxes, calibration = pd.read_csv(walkers / "detections.csv"), walkers / "calibration.yaml"
    boxes.query("frame <= 60").to_csv("1.txt", index=False)
    boxes.query("frame > 60").eval("frame = frame - 60").to_csv("2.txt", index=False)

    def fuse(radar, detections, calibration=calibration):
        return "fuse", "--radar", radar, "--detections", detections, "--calibration", calibration, "--fps", 15

    cli(*fuse(walkers / "radar.npz", walkers / "detections.csv"), "--preset", "people", "-o", "whole.csv")
    cli(*fuse("1.npz", "1.txt"), "--preset", "people", "-o", "1.csv", *SAVE)
    cli(*fuse("2.npz", "2.txt"), "--time-offset-s", 0 if restarts else 4, "-o", "2.csv", *RESUME)
    assert_parts_make_the_whole()

    true = mottrack.read_calibration(calibration)
    turned = dataclasses.replace(true, radar_to_camera=true.radar_to_camera @ pose((0, 0, 0), (2, 0, 0)))
    write_calibration(Path("turned.yaml"), turned)
    assert "not the calibration" in refusal(*fuse("1.npz", "1.txt", "turned.yaml"), "-o", "3.csv", *RESUME)


@pytest.mark.parametrize("by_table", [False, True])
def test_fusion_goes_on_with_the_frame_numbers(cli, walkers, by_table):
    cut_radar(walkers / "radar.npz", restarts=False)
    boxes = pd.read_csv(walkers / "detections.csv")
    boxes.query("frame <= 60").to_csv("1.txt", index=False)
    boxes.query("frame > 60").to_csv("2.txt", index=False)
    timing = ("--frame-times", walkers / "frame_times.csv") if by_table else ("--fps", 15)
    fuse = ("fuse", "--calibration", walkers / "calibration.yaml", "--preset", "people", *timing)
    cli(*fuse, "--radar", walkers / "radar.npz", "--detections", walkers / "detections.csv", "-o", "whole.csv")
    cli(*fuse, "--radar", "1.npz", "--detections", "1.txt", "-o", "1.csv", *SAVE)
    cli(*fuse, "--radar", "2.npz", "--detections", "2.txt", "-o", "2.csv", *RESUME)
    assert_parts_make_the_whole()


@either_clock
@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("cut", [30, 48, 50, 52, 70, 101])
def test_the_counts_of_two_files_add_up_to_those_of_the_whole(tmp_path, restarts, online, cut):
    """An object crosses the line in frame 50, and is in the zone from frame 25 to 100."""
    rows = np.array([(frame + 1, 2 * frame, 50, 2 * frame + 40, 130) for frame in range(140)], float)
    state, shapes = tmp_path / "a.state", {"line": "120,300,120,0", "zone": "70,0,220,0,220,300,70,300"}
    whole = mottrack.track(rows, fps=30, online=online, **shapes).counts
    later = rows[cut:] - (cut * restarts, 0, 0, 0, 0)
    first = mottrack.track(rows[:cut], fps=30, online=online, save_state=state, **shapes).counts
    second = mottrack.track(later, online=online, resume=state, totals=tmp_path / "n.csv", **shapes).counts
    assert first.lines[0].forward + second.lines[0].forward == 1
    assert pd.read_csv(tmp_path / "n.csv").forward.sum() == second.lines[0].forward
    for figure in ("visits", "entries", "exits", "total_dwell_s"):
        parts = getattr(first.zones[0], figure) + getattr(second.zones[0], figure)
        assert parts == pytest.approx(getattr(whole.zones[0], figure), abs=0.04)
    assert [event.kind for event in [*first.events, *second.events]] == ["enter", "forward", "exit"]
    assert second.events[-1].dwell_s == pytest.approx(2.5, abs=0.04)
    assert second.zones[0].max_occupancy == 1


def test_a_visit_on_radar_goes_on_in_the_next_part(cli, walkers):
    radar, zone = walkers / "radar.npz", {"zone": "0,-20,30,-20,30,20,0,20", "preset": "people"}
    whole = mottrack.track_radar(radar, **zone)
    first = mottrack.track_radar(radar, end=4, save_state="a.state", **zone)
    second = mottrack.track_radar(radar, start=4, resume="a.state", **zone)
    assert first.counts.zones[0].visits + second.counts.zones[0].visits == whole.counts.zones[0].visits
    assert [*first.frames, *second.frames] == list(whole.frames)


def test_a_file_of_another_size_is_refused_by_name(cli, refusal):
    write_detections("a.txt", crowd(0))
    flags = ("track", "--detections", "a.txt", "--fps", 30, "-o", "a.csv", "--image-size")
    cli(*flags, "640x640", *SAVE)
    assert "1280x1280 px, but the saved tracks are in a picture of 640x640" in refusal(*flags, "1280x1280", *RESUME)


def test_the_classes_and_the_frame_rate_are_remembered(cli):
    rows = [
        f"{frame},{x},50,{x + 40},130,0.9,{name}\n" for frame in range(1, 11) for x, name in ((9, "cat"), (99, "dog"))
    ]
    Path("a.csv").write_text("frame,x1,y1,x2,y2,score,class\n" + "".join(rows))
    cli("track", "--detections", "a.csv", "--fps", 7, "--classes", "dog", *SAVE)
    assert "at 7 fps" in cli("track", "--detections", "a.csv", "-o", "2.csv", *RESUME, *SAVE).err
    cli("track", "--detections", "a.csv", "-o", "3.csv", *RESUME)
    assert set(pd.read_csv("2.csv")["class"]) == set(pd.read_csv("3.csv")["class"]) == {"dog"}


def test_a_state_that_does_not_fit_is_named(cli, refusal, walkers):
    radar = ("radar", walkers / "radar.npz", "-o", "a.csv")
    cli(*radar, *SAVE)
    assert "saved with 1.0" in refusal(*radar, *RESUME, "--agility", 2)
    cli(*radar, "--save-state", "state")
    assert "is an input" in refusal(*radar[:2], "--resume", "state", "-o", "state")
    track = ("track", "--detections", write_detections("a.txt", crowd(0)), "--fps", 30, "-o", "a.csv")
    assert "holds a RadarTracker" in refusal(*track, *RESUME)
    np.savez("other.npz", tracks=np.zeros(3))
    assert "other.npz" in refusal(*track, "--resume", "other.npz")


@pytest.mark.parametrize("path", sorted(STORED.glob("*.state")), ids=lambda path: path.stem)
def test_a_state_of_every_format_version_still_opens(path):
    """Each file is NAME-VERSION.state, saved after `RIGS[NAME]` took 60 steps of seed 0. Never write one again."""
    rig, tracker = RIGS[path.stem.rpartition("-")[0]], mottrack.load_state(path)
    before, steps, unbroken = set(tracker.tracks().ids.tolist()), list(rig.steps(0))[:64], rig.make()
    ids = [take(tracker, *step).ids.tolist() for step in steps[60:]]
    if path.stem.endswith(f"-{FORMAT_VERSION}"):
        assert ids == [take(unbroken, *step).ids.tolist() for step in steps][60:] and ids[0]
    else:
        assert len(before & set(ids[-1])) >= 4


def test_no_track_crosses_the_gap_between_two_parts(cli):
    write_detections("a.txt", [[box(100 if frame < 150 else 170)] for frame in range(400)])
    flags = ("track", "--detections", "a.txt", "--fps", 30, "--line", "160,400,160,0")
    cli(*flags, "--end", 5, *SAVE)
    assert "0 forward" in cli(*flags, "--start", 11, *RESUME, "-o", "2.csv").out
    assert set(pd.read_csv("2.csv").id) == {2}


@pytest.mark.parametrize("cut", range(17, 25))
def test_the_counts_of_two_slices_add_up(cut):
    log = mottrack.track([[box(60 + 4 * frame)] for frame in range(50)], fps=10)
    slices = [mottrack.count(log, line="160,400,160,0", **span) for span in ({"end": cut / 10}, {"start": cut / 10})]
    assert sum(len(counts.events) for counts in slices) == 1
