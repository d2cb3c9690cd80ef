import dataclasses
import json
import pickle
import re

import av
import numpy as np
import pandas as pd
import pytest
from radar_scenes import NOTHING, ids_of, simulated, tracked

from mottrack import (
    BoxTracker,
    FusionTracker,
    InputError,
    MottrackError,
    Radar,
    Scenario,
    TrackLog,
    evaluate,
    evaluate_points,
    load_state,
    read_calibration,
    read_radar,
    save_state,
)
from mottrack.formats.radar.calibration import write_calibration
from mottrack.geometry.projection import CAMERA_AXES, pose
from mottrack.simulate.camera import CLASS_NAMES, Camera
from mottrack.simulate.scenes import build_scene, named_scene

NO_BOXES = np.empty((0, 6))


def streams(scene="walkers", seed=0, **camera):
    """The calibration, the recording, and all measurements in time order as time, whether a frame, and content."""
    scene = named_scene(scene, seed)
    camera = dataclasses.replace(scene.camera, **{"dark": (), **camera})
    truth = scene.scenario.generate_ground_truth()
    recording, footage = scene.radar.observe(truth), camera.observe(truth)
    events = [(scan.time_s, False, scan.points) for scan in recording]
    events += [(time_s, True, boxes) for time_s, boxes in zip(footage.times_s, footage.detections, strict=True)]
    return camera.calibration, recording, sorted(events, key=lambda event: event[:2])


def fuse(calibration, events, preset="people", **settings):
    tracker, results = FusionTracker(calibration, preset, class_names=CLASS_NAMES, **settings), []
    for time_s, is_frame, content in events:
        if is_frame:
            results.append(tracker.update_camera(content, time_s))
        else:
            tracker.update_radar(content, time_s)
    return results


def as_log(results):
    return TrackLog.concatenate([result.to_log(frame) for frame, result in enumerate(results)])


def scores(recording, results, match_m=1.0):
    return evaluate_points(
        recording.truth_log(np.array([result.time_s for result in results])), as_log(results), match_m
    )


@pytest.mark.parametrize(("scene", "preset", "match_m"), [("walkers", "people", 1), ("cut_in_crossing", "vehicles", 3)])
def test_fusing_beats_the_radar_alone(scene, preset, match_m):
    calibration, recording, events = streams(scene, distortion=(-0.2, 0.05, 0.001, 0, 0))
    results = fuse(calibration, events, preset)
    alone = evaluate_points(recording.truth_log(), tracked(recording, preset), match_m)
    assert scores(recording, results, match_m)["position_RMSE"] < 0.8 * alone["position_RMSE"]
    assert len(ids_of(results)) == recording.truth.shape[1]
    assert set(as_log(results[-20:]).classes) == {0 if preset == "people" else 1}


def test_a_result_has_the_box_and_names_the_sensors():
    calibration, _, events = streams()
    last, boxes = fuse(calibration, events)[-1], next(content for _, is_frame, content in events[::-1] if is_frame)
    assert "camera+radar" in last.sensors
    np.testing.assert_allclose(
        last.boxes[last.seen_by_camera], boxes[last.detection_index[last.seen_by_camera], :4], atol=8
    )


@pytest.mark.parametrize("silent", ["radar", "camera"])
@pytest.mark.parametrize("how", ["absent", "empty", "junk"])
def test_ids_go_on_while_one_sensor_is_out(silent, how):
    calibration, recording, events = streams()
    rng, kept = np.random.default_rng(0), []
    for time_s, is_frame, content in events:
        if is_frame == (silent == "camera") and 4 <= time_s < 7:
            if how == "absent" and not is_frame:
                continue
            junk = [[5, 5, 25, 45, 0.4, 0]] if is_frame else rng.uniform((1, -0.7, 0, -3), (25, 0.7, 0, 3), (5, 4))
            content = junk if how == "junk" else content[:0]
        kept.append((time_s, is_frame, content))
    results = fuse(calibration, kept)
    assert len(ids_of(results)) == 4
    assert scores(recording, results)["IDF1"] > (85 if how == "junk" else 92)
    assert {"camera", "radar"} - set(results[100].sensors) == {silent}


@pytest.mark.parametrize("alone", ["radar", "camera"])
@pytest.mark.parametrize("height_known", [True, False])
def test_either_sensor_alone_starts_and_keeps_tracks(alone, height_known):
    calibration, recording, events = streams()
    calibration = calibration if height_known else dataclasses.replace(calibration, radar_height=None)
    results = fuse(calibration, [(t, frame, c if frame == (alone == "camera") else c[:0]) for t, frame, c in events])
    assert len(ids_of(results)) == 4
    assert scores(recording, results, 1.0 if height_known else 2.0)["IDF1"] > 85


def test_a_miss_counts_only_where_the_sensor_could_see():
    scenario = Scenario(6, 0.1)
    for state in ([6, 0, 0.5, 0], [6, 4.5, 0.7, 0.4], [16, -1, 0.5, 0]):  # seen by both, the radar, the camera
        scenario.add_target(state, kind="person")
    truth, camera = scenario.generate_ground_truth(), Camera(fov_deg=40, fps=10)
    scans, footage = Radar(max_range=12, returns=3, clutter_mps=3).observe(truth), camera.observe(truth)
    events = [
        e for s, b in zip(scans, footage.detections, strict=True) for e in ((s.time_s, 0, s.points), (s.time_s, 1, b))
    ]
    results = fuse(camera.calibration, events)
    assert len(ids_of(results)) == 3 and np.mean([len(result) == 3 for result in results[10:]]) > 0.9
    assert all(np.isnan(result.boxes[:, 0]).sum() == 1 for result in results[10:] if len(result) == 3)


def test_boxes_above_the_horizon_and_points_behind_the_camera_are_ordinary():
    rng, tracker = np.random.default_rng(0), FusionTracker(Camera().calibration, "people")
    for time_s in np.arange(40) / 10:
        tracker.update_radar(rng.normal((8 + time_s, np.pi, 0, 1), 0.02, (4, 4)), time_s)
        sky = [[300, 10, 330, 80, 0.9], [100, 100, 101, 100.5, 0.9], [-1e6, -1e6, 1e6, 1e6, 0.9], [np.nan, 0, 1, 1, 1]]
        result = tracker.update_camera(sky, time_s)
        assert np.isfinite(result.positions).all()
    assert result.sensors[result.positions[:, 0] < 0].tolist() == ["radar"]
    assert tracker.skipped["unusable_boxes"] == 40


def test_late_measurements_are_reordered_within_the_delay_and_counted_beyond_it():
    calibration, _, events = streams()
    rng, tracker, results = np.random.default_rng(0), FusionTracker(calibration, "people", class_names=CLASS_NAMES), []
    for time_s, is_frame, content in sorted(events, key=lambda event: event[0] + rng.uniform(0, 0.19)):
        results += (tracker.add_camera if is_frame else tracker.add_radar)(content, time_s)
    results += tracker.add_radar(NOTHING, 1.0) + tracker.flush()
    for actual, expected in zip(results, fuse(calibration, events), strict=True):
        assert np.array_equal(actual.rows, expected.rows, equal_nan=True)
    assert tracker.skipped["late"] == 1
    with pytest.raises(MottrackError, match="not before the last"):
        tracker.update_camera(NO_BOXES, 1.0)


def test_the_time_offset_is_added_to_the_cameras_times():
    calibration, _, events = streams()
    shifted = [(time_s - 100 * is_frame, is_frame, content) for time_s, is_frame, content in events]
    np.testing.assert_allclose(
        fuse(calibration, shifted, time_offset_s=100)[-1].rows, fuse(calibration, events)[-1].rows, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(2))
def test_measurements_that_wait_in_line_are_saved_and_pickled_too(seed):
    calibration, _, events = streams("multi_lane_traffic", seed)
    rng, plain, other, frames = np.random.default_rng(seed), FusionTracker(calibration), FusionTracker(calibration), 0
    for step, (time_s, is_frame, content) in enumerate(events[:300]):
        if step == 100:
            other = pickle.loads(pickle.dumps(other))
        if step == 200:
            arrays, other = other.snapshot(), FusionTracker(**json.loads(json.dumps(other.options())))
            other.restore(arrays)
        name = "add_camera" if is_frame else "add_radar"
        results = getattr(plain, name)(content, time_s), getattr(other, name)(rng.permutation(content), time_s)
        for expected, actual in zip(*results, strict=True):
            np.testing.assert_allclose(
                np.delete(actual.rows, 4, axis=1), np.delete(expected.rows, 4, axis=1), atol=1e-7
            )
            frames += len(expected) > 3
        assert (np.linalg.eigvalsh(plain.snapshot()["states.cov"]) > -1e-12).all()
    assert frames > 150


GOOD = (
    "camera_matrix: [[500, 0, 320], [0, 500, 240], [0, 0, 1]]\n"
    "radar_to_camera: [[0, -1, 0, 0], [0, 0, -1, 1], [1, 0, 0, 0]]\n"
)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", [0, 0, 1]]", "]", "camera_matrix has 2x3 numbers; it must have 3x3"),
        ("[0, 0, 1]]", "[0, 1]]", "camera_matrix must be 3x3 numbers"),
        ("[[500, 0, 320], [0, 500, 240], [0, 0, 1]]", "[[500, 0, 0], [0, 500, 0], [320, 240, 1]]", r"must be \[\[fx"),
        ("[0, -1, 0, 0]", "[0, -2, 0, 0]", "not a rotation: its rows"),
        ("[0, -1, 0, 0]", "[0, 1, 0, 0]", "not a rotation: it mirrors"),
        ("-1, 1]", "-1, 1000]", "in metres"),
        ("0, 0]]\n", "0, 0], [0, 1, 0, 1]]\n", "transposed"),
        ("radar_to_camera", "# ", "has no radar_to_camera"),
        ("radar_to", "radar_hieght: 1\nradar_to", "did you mean radar_height"),
        ("radar_to", "radar_height: low\nradar_to", "radar_height must be a number"),
        ("radar_to", "distortion: [1, 2]\nradar_to", "distortion has 2 numbers"),
        ("radar_to", "distortion_model: equidistant\nradar_to", "equidistant"),
    ],
)
def test_a_wrong_calibration_gets_its_cause(tmp_path, old, new, message):
    (tmp_path / "a.yaml").write_text(GOOD.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_calibration(tmp_path / "a.yaml")


def test_the_cameras_part_may_come_from_ros_or_kitti(tmp_path):
    ros = (
        "image_width: 64\nimage_height: 48\ncamera_name: a\n"
        "camera_matrix: {rows: 3, cols: 3, data: [70, 0, 32, 0, 71, 24, 0, 0, 1]}\n"
    )
    (tmp_path / "ros.yaml").write_text(ros + "distortion_coefficients: {rows: 1, cols: 5, data: [0.1, 0, 0, 0, 0]}\n")
    (tmp_path / "kitti.txt").write_text("P2: 700 0 600 42 0 700 170 0 0 0 1 0\n")
    (tmp_path / "a.yaml").write_text(GOOD + "camera: ros.yaml\n")
    read = read_calibration(tmp_path / "a.yaml")
    assert (read.camera_matrix[1, 1], read.distortion[0], read.image_size, read.radar_height) == (
        71,
        0.1,
        (64, 48),
        None,
    )
    pixel = read_calibration(tmp_path / "a.yaml", tmp_path / "kitti.txt").project(np.array([10.0, -2, 1]))
    assert pixel == pytest.approx(((700 * 2 + 600 * 10 + 42) / 10, 170))


def command(folder, calibration=None, detections="detections.csv", radar="radar.npz"):
    files = "--radar", folder / radar, "--detections", folder / detections
    return (
        "fuse",
        *files,
        "--calibration",
        calibration or folder / "calibration.yaml",
        "--preset",
        "people",
        "-o",
        "tracks.csv",
    )


@pytest.mark.parametrize("with_video", [True, False])
def test_the_command_writes_a_frame_for_each_video_frame(tmp_path, cli, walkers, with_video):
    timing = ("--video", walkers / "video.mp4") if with_video else ("--frame-times", walkers / "frame_times.csv")
    outcome = cli(*command(walkers), *timing, "--overlay", "a.mp4")
    tracks = pd.read_csv(tmp_path / "tracks.csv")
    assert (tracks.id.nunique(), tracks.frame.max(), set(tracks["class"].dropna())) == (4, 150, {"person"})
    assert set(tracks.query("5.6 < time_s < 6.9").sensors.dropna()) == {"radar"}
    assert np.array_equal(tracks.observed == 1, tracks.sensors.notna())
    assert "The sensors agree" in outcome.err and "GOSPA" in outcome.out
    with av.open(str(tmp_path / "a.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.frames, stream.codec_context.height) == (150, 450 if with_video else 720)
        assert stream.codec_context.width > 800 or not with_video


def test_tracks_go_on_after_the_last_box(tmp_path, cli, walkers):
    pd.read_csv(walkers / "detections.csv").query("frame < 50").to_csv(tmp_path / "short.csv", index=False)
    cli(*command(walkers, detections=tmp_path / "short.csv"), "--fps", 15)
    tracks = pd.read_csv(tmp_path / "tracks.csv")
    assert (tracks.id.nunique(), tracks.frame.max()) == (4, 150)


def test_inputs_that_do_not_belong_together_are_named(tmp_path, cli, refusal, walkers):
    assert "do not overlap in time" in refusal(*command(walkers), "--fps", 15, "--time-offset-s", 500)
    assert "--fps" in refusal(*command(walkers))
    assert "images of 800x450" in refusal(*command(walkers), "--fps", 15, "--image-size", "1600x900")
    assert "is an input" in refusal(
        *command(walkers), "--fps", 15, "--refine-calibration", walkers / "calibration.yaml"
    )
    assert "hardly ever agree" in cli(*command(walkers), "--fps", 15, "--azimuth-positive", "right").err
    simulated("straight_road_following").save(tmp_path / "other.npz")
    assert "refin" in refusal(
        *command(walkers, radar=tmp_path / "other.npz"), "--fps", 15, "--refine-calibration", "b.yaml"
    )


def refined_errors(cli, folder, arguments, true, yaw_deg, pitch_deg, offset_s):
    """What remains of an error in the yaw, the pitch and the time offset, and the summary."""
    tilt = CAMERA_AXES @ pose((0, 0, 0), (0, pitch_deg, 0)) @ CAMERA_AXES.T
    wrong = tilt @ true.radar_to_camera @ pose((0, 0, 0), (yaw_deg, 0, 0))
    write_calibration(folder / "wrong.yaml", dataclasses.replace(true, radar_to_camera=wrong, time_offset_s=offset_s))
    summary = cli(*arguments, "--calibration", "wrong.yaml", "--refine-calibration", "right.yaml").err
    found = read_calibration(folder / "right.yaml")
    turn = true.radar_to_camera[:3, :3].T @ found.radar_to_camera[:3, :3]
    return np.degrees(turn[1, 0]), np.degrees(turn[2, 0]), found.time_offset_s, summary


@pytest.mark.parametrize("errors", [(2, 0, 0.1), (-2, 1.5, -0.1), (7, -3, 0.6)])
def test_yaw_pitch_and_offset_are_recovered(tmp_path, cli, walkers, errors):
    true, arguments = (
        read_calibration(walkers / "calibration.yaml"),
        (*command(walkers)[:5], "--preset", "people", "--fps", 15),
    )
    yaw, pitch, offset_s, summary = refined_errors(cli, tmp_path, arguments, true, *errors)
    assert abs(yaw) < 0.3 and abs(pitch) < 0.3 and abs(offset_s) < 0.02
    assert re.search(r"corrected the yaw by \S+ ±", summary)


@pytest.mark.parametrize("scene", ["plaza", "road-0001", "road-0018"])
def test_yaw_and_offset_are_recovered_with_real_boxes(tmp_path, cli, data, scene):
    folder, preset = data / "fusion" / scene, "people" if scene == "plaza" else "vehicles"
    arguments = (*command(folder, detections="det.txt")[:5], "--preset", preset, "--fps", 10)
    yaw, _, offset_s, _ = refined_errors(
        cli, tmp_path, arguments, read_calibration(folder / "calibration.yaml"), 2, 0, 0.1
    )
    assert abs(yaw) < 0.3 and abs(offset_s) < 0.02


def test_fused_boxes_beat_the_box_tracker_on_the_plaza(data):
    folder, truth = data / "fusion" / "plaza", data / "mot" / "MOT15" / "PETS09-S2L1" / "gt" / "gt.txt"
    rows, events, boxes, tracker = np.loadtxt(folder / "det.txt", delimiter=","), [], [], BoxTracker(fps=10)
    rows[:, 4:6] += rows[:, 2:4]
    for scan in read_radar(folder / "radar.npz"):
        detections = rows[rows[:, 0] == scan.frame + 1, 2:7]
        events += [(scan.time_s, False, scan.points), (scan.time_s, True, detections)]
        boxes.append(tracker.update(detections))
    log = as_log(fuse(read_calibration(folder / "calibration.yaml"), events))
    log = log.take(np.isfinite(log.boxes[:, 0])).replace(
        positions=None, classes=-np.ones(len(log), int)[np.isfinite(log.boxes[:, 0])]
    )
    assert evaluate(truth, log)["HOTA"] > evaluate(truth, as_log(boxes))["HOTA"] + 5


def test_three_real_walkers_get_three_ids_that_outlast_the_radar(tmp_path, cli, data):
    folder = data / "radar" / "millieye"
    cli(*command(folder, detections="det.txt", radar="radar.csv"), "--frame-times", folder / "timestamps.txt")
    tracks = pd.read_csv(tmp_path / "tracks.csv")
    assert tracks.id.nunique() == 3
    assert (tracks.groupby("id").time_s.max() - tracks.time_s.min() > 18).all()
    assert np.hypot(tracks.x, tracks.y).between(2.5, 8).all()
    assert np.hypot(tracks.vx, tracks.vy).quantile(0.99) < 2


def test_the_offset_is_recovered_on_a_unix_clock(tmp_path, cli, walkers):
    recording, true = read_radar(walkers / "radar.npz"), read_calibration(walkers / "calibration.yaml")
    dataclasses.replace(recording, times_s=recording.times_s + 1.7e9).save(tmp_path / "unix.npz")
    arguments = (*command(walkers, radar=tmp_path / "unix.npz")[:5], "--preset", "people", "--fps", 15)
    assert refined_errors(cli, tmp_path, arguments, true, 0, 0, 1.7e9 + 0.14)[2] == pytest.approx(1.7e9, abs=0.02)


def test_smoothing_fills_gaps_and_marks_them(tmp_path, cli, walkers):
    def gospa(*flags):
        cli(*command(walkers), "--fps", 15, *flags)
        return evaluate_points(truth, tmp_path / "tracks.csv", 1.0)["GOSPA"]

    truth = read_radar(walkers / "radar.npz").truth_log(np.arange(150) / 15)
    assert gospa() * 0.7 > gospa("--smooth")
    tracks = pd.read_csv(tmp_path / "tracks.csv")
    assert tracks.id.nunique() == 4 and (tracks.groupby("id").frame.diff().dropna() == 1).all()
    assert np.array_equal(tracks.observed == 1, tracks.sensors.notna())


def test_eval_and_count_take_fused_tracks(tmp_path, cli, refusal, walkers):
    own = cli(*command(walkers), "--fps", 15).out
    scores = evaluate_points(walkers / "radar.npz", tmp_path / "tracks.csv", 1.0)
    assert scores["MOTA"] > 95 and f"MOTA {scores['MOTA']:.2f}" in own
    read_radar(walkers / "radar.npz").truth_log().to_dataframe().to_csv("truth.csv", index=False)
    assert "15 frames a second and the truth 20" in refusal("eval", "--truth", "truth.csv", "--tracks", "tracks.csv")

    tracks = pd.read_csv("tracks.csv")
    tracks.loc[tracks.id == tracks.id[tracks.x.idxmin()], ["class", "score"]] = "dog", 0.3
    tracks.to_csv("mixed.csv", index=False)
    count = ("count", "mixed.csv", "--line", "12,-20,12,20")
    everyone, dogs, sure = (cli(*count, *flags).out for flags in ((), ("--classes", "dog"), ("--min-score", 0.4)))
    assert "dog" in everyone and "person" in everyone and "person" not in dogs and "dog" not in sure
    assert "No track reaches line 1" in cli("count", "tracks.csv", "--line", "320,0,320,480").err


def road_with_a_camera(targets, **radar):
    scene = build_scene({"duration": 8, "targets": targets, "radar": radar})
    truth = scene.scenario.generate_ground_truth()
    recording, footage = scene.radar.observe(truth), scene.camera.observe(truth)
    frames = [(time_s, True, boxes) for time_s, boxes in zip(footage.times_s, footage.detections, strict=True)]
    return scene.camera.calibration, recording, frames


def test_what_a_working_camera_never_sees_is_a_ghost():
    car, ghost = {"start_state": (15, -3, 2.5, 0)}, {"start_state": (9, 4, 0.7, 0), "start_s": 2}
    calibration, recording, _ = road_with_a_camera([car, ghost])
    events = [(scan.time_s, False, scan.points) for scan in recording] + road_with_a_camera([car])[2]
    results = fuse(calibration, sorted(events, key=lambda event: event[:2]), "vehicles")
    assert tracked(recording).track_count == 2
    assert {len(result) for result in results if result.time_s > 3.5} == {1}


def test_the_class_of_a_box_sets_the_size():
    lorry = {"start_state": (30, 4, 1, 0), "kind": "truck"}
    calibration, recording, frames = road_with_a_camera([lorry], near_faces=True, drops_still=True, returns=3)
    events = [(scan.time_s, False, scan.points) for scan in recording] + frames
    last = fuse(calibration, sorted(events, key=lambda event: event[:2]), "vehicles")[-1]
    assert len(last) == 1 and last.footprints[0, 0] > 6.5 > tracked(recording).extras["length_m"].max()


def test_the_motion_of_the_platform_waits_with_its_scan(tmp_path):
    calibration, recording, _ = road_with_a_camera(
        [{"start_state": (20, 3, 1, 0)}], ego_velocity=(9, 0), static_clutter=30
    )
    at_once, delayed = FusionTracker(calibration), FusionTracker(calibration)
    for scan in recording:
        at_once.update_radar(scan.points, scan.time_s, scan.ego_velocity, 1e-5 * scan.frame)
        delayed.add_radar(scan.points, scan.time_s, scan.ego_velocity, 1e-5 * scan.frame)
        if scan.frame == 40:
            save_state(delayed, tmp_path / "a.state")
            delayed = load_state(tmp_path / "a.state")
    delayed.flush()
    assert len(at_once.tracks()) == 1 and np.array_equal(delayed.tracks().positions, at_once.tracks().positions)
