"""Python does what the commands do, and a user's own loop does what a run does."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from scenes import write_video

import mottrack
from mottrack.api.scenes import write_street

VIDEOS = Path(__file__).resolve().parents[1] / "videos"
DETECTIONS, VIDEO = VIDEOS / "street-detections.csv", VIDEOS / "street.mp4"
LINE, ZONE = "gate:560,470,560,90", "crossing:300,225,520,225,520,355,300,355"


def written(log, name="python.csv"):
    mottrack.write_tracks(name, log)
    return Path(name).read_bytes()


def read_counts():
    return json.loads(Path("counts.json").read_text())


def test_track_returns_what_the_command_writes(cli):
    flags = ("--line", LINE, "--zone", ZONE, "--json", "counts.json", "--events", "events.csv")
    printed = cli("track", VIDEO, "--detections", DETECTIONS, "-o", "a.csv", *flags).out
    result = mottrack.track(DETECTIONS, VIDEO, line=LINE, zone=ZONE, truth=VIDEOS / "street-truth.csv")
    assert written(result) == Path("a.csv").read_bytes() and result.accuracy["HOTA"] > 70
    assert result.counts.to_dict() == read_counts() and str(result.counts) == printed.strip()
    assert [event.kind for event in result.counts.events] == pd.read_csv("events.csv").event.tolist()
    assert result.counts["gate"].forward > 0 and result.counts["crossing"].visits > 0
    for tracks in (result, "a.csv", result.to_dataframe()):
        assert mottrack.count(tracks, line=LINE, zone=ZONE).lines == result.counts.lines


def test_radar_and_fusion_return_what_the_commands_write(cli, walkers):
    radar, boxes, calibration = walkers / "radar.npz", walkers / "detections.csv", walkers / "calibration.yaml"
    flags = ("--preset", "people", "--line", "10,-9,10,9", "--json", "counts.json", "-o", "a.csv")
    cli("radar", radar, *flags)
    for source in (radar, mottrack.read_radar(radar)):
        result = mottrack.track_radar(source, "people", line=[(10, -9), (10, 9)])
        assert written(result) == Path("a.csv").read_bytes() and result.counts.to_dict() == read_counts()
    (counted,), (true,) = result.counts.lines, mottrack.count(source.truth_log(), line="10,-9,10,9").lines
    assert counted == true and true.backward > 1 and result.accuracy["GOSPA"] < 1

    cli("fuse", "--radar", radar, "--detections", boxes, "--calibration", calibration, "--fps", 15, *flags)
    in_memory = mottrack.read_radar(radar), pd.read_csv(boxes), mottrack.read_calibration(calibration)
    for inputs in ((radar, boxes, calibration), in_memory):
        result = mottrack.fuse(*inputs, "people", fps=15, line="10,-9,10,9")
        assert written(result) == Path("a.csv").read_bytes() and result.counts.to_dict() == read_counts()
    with pytest.raises(mottrack.SettingsError, match="give it to read_radar"):
        mottrack.track_radar(in_memory[0], scan_rate=5)


def test_track3d_returns_what_the_command_writes_and_a_loop_gives(cli, tmp_path):
    street = mottrack.simulate_street(frames=30)
    gap = street.detections.take((street.detections.frames < 5) | (street.detections.frames > 19))
    files = write_street(tmp_path, street)
    mottrack.write_tracks(files["detections"], gap)
    cli("track3d", "--detections", files["detections"], "-o", "a.txt")
    (result,) = mottrack.track3d(files["detections"]).values()
    assert written(result, "python.txt") == Path("a.txt").read_bytes()
    tracker = mottrack.Box3DTracker(class_names=gap.class_names)
    frames = [np.column_stack([rows.boxes3d, rows.scores, rows.classes]) for rows in map(gap.at, range(30))]
    looped = mottrack.TrackLog.concatenate([tracker.update(rows).to_log(frame) for frame, rows in enumerate(frames)])
    np.testing.assert_allclose(looped.in_frame_order().positions, result.positions, atol=0.01)


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".jsonl", ".zip"])
def test_image_tracks_come_back_from_every_layout(tmp_path, suffix):
    log = mottrack.track(DETECTIONS, fps=25)
    mottrack.write_tracks(tmp_path / f"a{suffix}", log)
    read = mottrack.read_tracks(tmp_path / f"a{suffix}", fps=25)
    assert np.array_equal(read.ids, log.ids) and np.allclose(read.times_s, log.times_s)
    np.testing.assert_allclose(read.boxes, log.boxes, atol=0.011)
    for other in (".csv", ".txt", ".jsonl", ".zip"):
        mottrack.write_tracks(tmp_path / f"b{other}", read)
        assert np.array_equal(mottrack.read_tracks(tmp_path / f"b{other}", fps=25).frames, log.frames)


@pytest.fixture(scope="module")
def logs(walkers, tmp_path_factory):
    """Each tracker's causal tracks."""
    drive = write_street(tmp_path_factory.mktemp("drive"), mottrack.simulate_street(frames=30))
    files = walkers / "radar.npz", walkers / "detections.csv", walkers / "calibration.yaml"
    return {
        "boxes": mottrack.track(DETECTIONS, fps=25, online=True),
        "radar": mottrack.track_radar(files[0], "people"),
        "fused": mottrack.fuse(*files, "people", fps=15),
        "3d": next(iter(mottrack.track3d(drive["detections"], poses=drive["poses"]).values())),
    }


@pytest.mark.parametrize("kind", ["boxes", "radar", "fused", "3d"])
def test_a_csv_keeps_every_column(logs, tmp_path, kind):
    mottrack.write_tracks(tmp_path / "a.csv", logs[kind])
    read = mottrack.read_tracks(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read.to_dataframe(), logs[kind].to_dataframe(), atol=0.011, check_dtype=False)


@pytest.mark.parametrize("kind", ["boxes", "radar", "fused", "3d"])
def test_smooth_mends_a_track_that_was_cut_in_two(logs, kind):
    log = logs[kind].take(logs[kind].observed)
    whole = max(log.by_track(), key=len)
    middle = whole.frames[len(whole) // 2]
    cut = whole.replace(ids=np.where(whole.frames > middle, 900, 7)).take(abs(whole.frames - middle) > 1)
    keywords = {"boxes": {}, "3d": {"poses": mottrack.simulate_street(frames=30).poses}}
    mended = mottrack.smooth(cut, **keywords.get(kind, {"preset": "people"}))
    assert mended.track_count == 1 and not mended.at(middle).observed[0]
    places = [rows.at(middle).boxes if kind == "boxes" else rows.at(middle).positions for rows in (mended, whole)]
    np.testing.assert_allclose(*places, atol=4 if kind == "boxes" else 0.4)
    assert mottrack.smooth(cut, keep_ids=True).track_count == 2


def test_smooth_refuses_what_does_not_apply(logs):
    with pytest.raises(mottrack.SettingsError, match="preset does not apply"):
        mottrack.smooth(logs["boxes"], preset="people")
    with pytest.raises(mottrack.MottrackError, match="4x4"):
        mottrack.smooth(logs["3d"], poses=np.eye(4))


def test_a_counter_in_a_loop_agrees_with_counting_the_finished_tracks():
    detections = mottrack.read_detections(DETECTIONS, VIDEO)
    tracker = mottrack.BoxTracker(detections.fps, class_names=detections.class_names)
    counter = mottrack.Counter(line={"gate": [(560, 470), (560, 90)]}, zone=ZONE)
    events = [event for found in detections for event in counter.update(tracker.update(found))]
    expected = mottrack.track(DETECTIONS, fps=30, online=True, line=LINE, zone=ZONE).counts
    assert len(detections) == 240 and counter.counts == expected
    assert len(events) > 5 and {event[2:6] for event in events} <= {event[2:6] for event in expected.events}


def test_a_track_that_is_lost_inside_a_zone_does_not_share_it_with_the_next():
    tracker, counter = mottrack.BoxTracker(10, min_hits=1), mottrack.Counter(zone="0,0,500,0,500,500,0,500")
    for frame in range(60):
        left = 10 if frame < 10 else 400
        counter.update(tracker.update([] if 10 <= frame < 15 else [[left, 10, left + 20, 50]]))
    assert (counter.counts.zones[0].visits, counter.counts.zones[0].max_occupancy) == (2, 1)


def test_a_function_detects_and_embeddings_keep_ids_apart(tmp_path):
    """A red and a blue box meet, hide for a moment, and go back the way they came, which motion alone gets wrong."""
    lefts = [(20 + 4 * step, 280 - 4 * step) for step in (*range(33), *range(32, -1, -1))]
    frames, pictures = [], []
    for number, pair in enumerate(lefts):
        frames.append(np.array([(x, 40, x + 30, 100, 0.9) for x in pair if not 29 < number < 36]).reshape(-1, 5))
        pictures.append(np.full((140, 340, 3), 90, np.uint8))
        for (x, *_), colour in zip(frames[-1].astype(int), ((0, 0, 255), (255, 0, 0)), strict=False):
            pictures[-1][40:100, x : x + 30] = colour
    write_video(tmp_path / "a.mp4", pictures)

    def ends_where_it_began(log):
        first = next(log.by_track())
        return log.track_count == 2 and abs(first.boxes[0, 0] - first.boxes[-1, 0]) < 40

    def colour_of(image, boxes):
        return image[70, boxes[:, [0, 2]].mean(axis=1).astype(int)]

    each_frame = [np.eye(2)[: len(found)] for found in frames]
    assert not ends_where_it_began(mottrack.track(frames, fps=25))
    assert ends_where_it_began(mottrack.track(frames, fps=25, embeddings=each_frame))
    assert ends_where_it_began(mottrack.track(frames, fps=25, embeddings=np.vstack(each_frame)))
    coming = iter(frames)
    assert ends_where_it_began(
        mottrack.track(tmp_path / "a.mp4", detector=lambda _: next(coming), embeddings=colour_of)
    )
    with pytest.raises(mottrack.MottrackError, match="a row a detection"):
        mottrack.track(frames, fps=25, embeddings=np.eye(2))


def test_an_annotator_draws_in_place_and_leaves_the_other_pixels():
    image = np.random.default_rng(0).integers(0, 256, (201, 301, 3), dtype=np.uint8)
    tracks = mottrack.BoxTracker(min_hits=1).update([[200, 100, 260, 180]])
    frame = image.copy()
    assert mottrack.Annotator().draw(frame, tracks) is frame
    changed = (frame != image).any(axis=2)
    assert changed[120:170, 200].all() and not changed[:, :190].any() and not changed[110:170, 210:250].any()
    on_video = mottrack.Annotator().draw(image.copy(), tracks.to_log())
    assert np.array_equal(on_video, frame)
    with pytest.raises(mottrack.MottrackError, match="BGR image"):
        mottrack.Annotator().draw(image[:, :, 0], tracks)


def test_an_annotator_draws_what_the_overlay_does(cli):
    write_video("grey.mp4", [np.full((240, 320, 3), 110, np.uint8)] * 20)
    frames = [[[20 + 9 * frame, 100, 70 + 9 * frame, 200]] for frame in range(20)]
    log = mottrack.track(frames, "grey.mp4", online=True, line="150,239,150,0", overlay="overlay.mp4")
    tracker, counter = mottrack.BoxTracker(1 / np.diff(log.times_s)[0]), mottrack.Counter(line="150,239,150,0")
    annotator, video = mottrack.Annotator(counter), cv2.VideoCapture("overlay.mp4")
    for found in frames:
        counter.update(tracks := tracker.update(found))
        drawn, expected = annotator.draw(np.full((240, 320, 3), 110, np.uint8), tracks), video.read()[1]
    error, ink = (np.abs(expected.astype(int) - other).sum() for other in (drawn, 110))
    assert counter.counts.lines[0].forward == 1 and error < 0.5 * ink


def test_a_users_own_loop_does_not_load_pyav():
    """With it loaded, OpenCV's window hangs on Linux."""
    code = (
        "import sys, numpy, mottrack; counter = mottrack.Counter(line='0,9,9,9'); tracker = mottrack.BoxTracker()\n"
        f"tracks = tracker.update([]); mottrack.read_detections({str(DETECTIONS)!r}); counter.update(tracks)\n"
        "mottrack.Annotator(counter).draw(numpy.zeros((9, 9, 3), 'u1'), tracks); sys.exit('av' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
