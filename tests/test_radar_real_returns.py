"""The ways in which real returns differ from points on a rectangle, one at a time."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from radar_scenes import NOTHING, follow, ids_of, returns, simulated

import mottrack
from mottrack.simulate.scenes import build_scene

each_seed = pytest.mark.parametrize("seed", range(3))
TRAFFIC = [
    {"start_state": (12, -2, 11, 0)},
    {"start_state": (95, 2, -14, 0), "start_s": 1},
    {"start_state": (8, -5.5, 17, 0), "start_s": 4},
    {"start_state": (95, 2, -9, 0), "start_s": 6},
]
HARSH = {"near_faces": True, "wheels": 0.2, "mirror_y": 7, "static_clutter": 30}


def observed(targets, seed=0, duration=12, dt=0.07, **radar):
    scene = build_scene({"duration": duration, "dt": dt, "targets": targets, "radar": radar}, seed)
    return scene.radar.observe(scene.scenario.generate_ground_truth())


def identity(recording, log, within_m=4.0):
    return mottrack.evaluate_points(recording.truth_log(), log, within_m)["IDF1"]


def lasting(log, least_s=0.5):
    return [track for track in log.by_track() if np.ptp(track.times_s) > least_s]


@each_seed
@pytest.mark.parametrize(
    "trouble", [{"near_faces": True}, {"wheels": 0.3}, {"mirror_y": 7, "static_clutter": 30}, HARSH], ids=str
)
def test_each_car_has_one_id(trouble, seed):
    recording = observed(TRAFFIC, seed, **trouble)
    log = mottrack.track_radar(recording)
    assert len(lasting(log)) == len(TRAFFIC) and log.track_count <= len(TRAFFIC) + 1 and identity(recording, log) > 85


@each_seed
@pytest.mark.parametrize("limit_mps", [4.0, 7.5])
@pytest.mark.parametrize("is_given", [False, True])
def test_wrapped_doppler_is_unwrapped(limit_mps, is_given, seed):
    recording = observed(TRAFFIC, seed, max_doppler_mps=limit_mps)
    log = mottrack.track_radar(recording, max_doppler_mps=limit_mps if is_given else None)
    assert log.track_count <= len(TRAFFIC) + (not is_given) and identity(recording, log) > 80
    last_speeds = sorted(np.median(track.velocities[-30:, 0]) for track in log.by_track() if len(track) > 40)
    assert last_speeds == pytest.approx([-14, -9, 11, 17], abs=1)


def test_the_summary_names_a_wrap_and_a_reversed_sign(cli):
    observed(TRAFFIC, max_doppler_mps=6).save("wrapped.npz")
    assert float(re.search(r"wraps at ([\d.]+)", cli("radar", "wrapped.npz").err)[1]) == pytest.approx(6, abs=0.1)
    plain = observed(TRAFFIC)
    plain.save("plain.npz")
    assert "Doppler's sign" not in (said := cli("radar", "plain.npz").err) and "wraps" not in said
    dataclasses.replace(plain, points=plain.points * (1, 1, 1, -1)).save("reversed.npz")
    assert "Doppler's sign" in cli("radar", "reversed.npz", "-o", "tracks.csv").err
    assert identity(plain, mottrack.read_tracks("tracks.csv")) > 80


def test_the_other_preset_is_suggested(cli):
    walkers = [{"start_state": (3, y, 0.8, 0), "kind": "person"} for y in (-1, 1)]
    observed(walkers, clutter=0).save("room.npz")
    observed(TRAFFIC, clutter=0).save("road.npz")
    assert "--preset people" in cli("radar", "room.npz").err
    assert "--preset vehicles" in cli("radar", "road.npz", "--preset", "people").err
    assert "--preset" not in cli("radar", "road.npz").err + cli("radar", "room.npz", "--preset", "people").err


@each_seed
def test_a_lorry_a_car_and_a_pedestrian_have_their_own_sizes_and_headings(seed):
    targets = [
        {"start_state": (15, -4, 6, 0), "size": (18, 2.5, 4)},
        {"start_state": (80, 3, -7, 0)},
        {"start_state": (14, 8, 1.3, 0), "kind": "person"},
    ]
    log = mottrack.track_radar(observed(targets, seed, duration=9, returns=8, drops_still=True, static_clutter=10))
    lorry, car, person = sorted(lasting(log, 2), key=lambda track: track.positions[-1, 1])
    lengths = [np.median(track.extras["length_m"]) for track in (lorry, car, person)]
    assert 12 < lengths[0] < 20 and 2.5 < lengths[1] < 6.5 and lengths[2] < 0.7 * lengths[1]
    assert np.cos(lorry.extras["heading_rad"][-1]) > 0.95 and np.cos(car.extras["heading_rad"][-1]) < -0.95


def test_the_lorry_of_the_demo_is_one_track():
    recording = simulated("multi_lane_traffic")
    log, lorry = mottrack.track_radar(recording), recording.truth[:, 2, :2]
    offsets = abs(log.positions - lorry[log.frames])
    assert len(set(log.ids[(offsets < (7, 1.3)).all(axis=1)].tolist())) == 1


@each_seed
@pytest.mark.parametrize("drops_still", [False, True])
def test_a_car_keeps_its_id_through_a_red_light(drops_still, seed):
    car = {"start_state": (70, 2, -10, 0), "manoeuvres": [(2, 6, 2.5, 0), (36, 40, -2.5, 0)]}
    recording = observed([car], seed, duration=41, drops_still=drops_still, static_clutter=20)
    log = mottrack.track_radar(recording)
    assert log.track_count == 1 and identity(recording, log) > 95


def test_a_stray_return_does_not_end_the_wait():
    def scan_at(rng, time_s):
        if 3.7 < time_s < 23:
            return [returns(rng, (5.4, 1), (rng.choice([-0.3, 0.3]), 0), count=int(rng.random() < 0.05))]
        speeds = np.interp(np.linspace(0, time_s, 1000), (3, 3.8, 23, 23.8), (1, 0, 0, 1))
        return [returns(rng, (2 + speeds.mean() * time_s, 1), (speeds[-1], 0))]

    results = follow(scan_at, 26)
    assert ids_of(results) == [1] and all(len(result) for result in results[10:])


def test_a_turning_platform_sees_a_car_go_straight():
    speed, yaw_rate, tracker, rng = 10.0, 0.25, mottrack.RadarTracker(), np.random.default_rng(0)
    posts, results = rng.uniform(-80, 80, (300, 2)) @ (1, 1j), []

    def seen(places, velocity, time_s):
        """Places, and velocities less the platform's, in its axes."""
        turn = np.exp(1j * yaw_rate * time_s)
        return (places - speed / yaw_rate * (turn - 1) / 1j) / turn, velocity / turn - speed

    for time_s in np.arange(60) / 15:
        car = 30 + 5j + (6 + 7j) * time_s
        places, velocities = seen(
            np.r_[posts, car + rng.uniform(-2, 2, 4) * (6 + 7j) / 9.2], np.r_[0 * posts, [6 + 7j] * 4], time_s
        )
        doppler = (velocities * np.exp(-1j * np.angle(places))).real + rng.normal(0, 0.05, len(places))
        points = np.column_stack([abs(places), np.angle(places), 0 * doppler, doppler])[abs(np.angle(places)) < 1]
        results.append(tracker.update(points, time_s, ego_velocity=(speed, 0), yaw_rate=yaw_rate))
    for _ in range(5):  # unseen, it goes on over the ground
        time_s += 1 / 15
        tracker.update(NOTHING, time_s)
        if len(tracker.tracks()):
            place = seen(30 + 5j + (6 + 7j) * time_s, 0, time_s)[0]
            assert tracker.tracks().positions[0] == pytest.approx([place.real, place.imag], abs=0.6)
    before, after = (seen(30 + 5j + (6 + 7j) * at_s, 0, at_s)[0] for at_s in 59 / 15 + np.array([-0.01, 0.01]))
    assert ids_of(results) == [1]
    assert results[-1].velocities[0] @ (1, 1j) == pytest.approx((after - before) / 0.02, abs=0.7)


def test_a_recording_brings_the_motion_of_its_platform(tmp_path):
    recording = observed([{"start_state": (30, 3, 2, 0)}], ego_velocity=(15, 0), static_clutter=40)
    recording.save(tmp_path / "drive.npz")
    assert mottrack.track_radar(tmp_path / "drive.npz").track_count == 1
    assert mottrack.track_radar(dataclasses.replace(recording, ego_velocity=None)).track_count > 10


@pytest.mark.parametrize("pitch_deg", [0, 25])
def test_a_radar_without_elevation_on_a_pole_gives_places_on_the_ground(pitch_deg):
    def scan_at(rng, time_s):
        x, y = (np.array([22 - 3 * time_s, 4]) + rng.normal(0, 0.2, (5, 2))).T
        distance = np.sqrt(x**2 + y**2 + 6.2**2)
        azimuth = np.arcsin(y / distance)  # as a row of antennas measures it, at any tilt
        return [np.column_stack([distance, azimuth, 0 * x, -3 * x / distance])]

    last = follow(scan_at, 5, "vehicles", mount_position=(0, 0, 7), mount_angles=(0, pitch_deg, 0))[-1]
    assert last.positions[0] == pytest.approx([22 - 3 * last.time_s, 4], abs=0.3)
    assert last.velocities[0] == pytest.approx([-3, 0], abs=0.3)


@pytest.mark.parametrize(("near_faces", "least", "most"), [(False, 0.9, 0.995), (True, 0.7, 0.99)])
def test_the_95_percent_ellipse_holds_the_truth(cli, near_faces, least, most):
    distances = []
    for seed in range(3):
        (recording := observed(TRAFFIC, seed, **HARSH | {"near_faces": near_faces})).save("road.npz")
        cli("radar", "road.npz", "--covariance", "-o", "tracks.csv")
        for row in pd.read_csv("tracks.csv").itertuples():
            errors = np.nan_to_num(recording.truth[row.frame - 1, :, :2] - (row.x, row.y), nan=1e3)
            error = errors[np.hypot(*errors.T).argmin()]
            distances.append(error @ np.linalg.solve([[row.cov_x_x, row.cov_x_y], [row.cov_x_y, row.cov_y_y]], error))
    assert least < np.mean(np.array(distances) < 5.99) < most


@pytest.mark.parametrize(("scene", "preset"), [("walkers", "people"), ("multi_lane_traffic", "vehicles")])
def test_radar_and_eval_give_the_same_scores(cli, scene, preset):
    cli("simulate", scene, "-o", "radar.npz")
    printed = cli("radar", "radar.npz", "--preset", preset, "-o", "tracks.csv").out
    cli("eval", "--truth", "radar.npz", "--tracks", "tracks.csv", "--csv", "scores.csv")
    scored = pd.read_csv("scores.csv").iloc[0]
    for name in ("GOSPA", "HOTA", "MOTA", "IDF1", "IDSW", "FP", "FN"):
        assert float(re.search(rf"{name} ([\d.]+)", printed)[1]) == pytest.approx(scored[name], abs=0.011), name


def test_real_traffic_has_few_ids_and_keeps_them(data):
    recording = mottrack.read_radar(data / "road/radarscenes-105/radar.npz")
    log = mottrack.track_radar(recording)
    assert log.track_count <= 2 * recording.truth.shape[1] and identity(recording, log) > 80
