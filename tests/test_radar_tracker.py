import pickle

import numpy as np
import pytest
from radar_scenes import NOTHING, follow, ids_of, moving, returns, simulated, tracked

from mottrack import LimitError, MottrackError, Radar, RadarTracker, Scenario, SettingsError, evaluate_points
from mottrack.geometry.projection import rotation, to_cartesian, to_polar

CHAINS = [{}, {"association": "gnn"}, {"association": "jpda", "motion": "imm", "filter": "ukf"}]
every_chain = pytest.mark.parametrize("chain", CHAINS, ids=["default", "gnn", "jpda-imm-ukf"])


@every_chain
def test_following_converges_to_a_small_steady_error(chain):
    recording = simulated("straight_road_following")
    log = tracked(recording, **chain)
    late = log.take(log.frames >= 50)
    errors = np.hstack([late.positions, late.velocities]) - recording.truth[late.frames, 0]
    assert log.track_count == 1
    assert len(late) >= 145
    assert (np.sqrt((errors**2).mean(axis=0)) < (0.3, 0.4, 0.2, 0.7)).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_car_that_cuts_in_is_confirmed_within_three_tenths_of_a_second(seed):
    recording = simulated("cut_in_crossing", seed)
    truth, log = recording.truth_log(), tracked(recording)
    entered_s = truth.times_s[truth.ids == 2][0]
    on_it = np.linalg.norm(log.positions - recording.truth[log.frames, 1, :2], axis=1) < 3
    assert log.times_s[on_it][0] <= entered_s + 0.3 + 1e-9


def test_the_default_beats_the_classic_chain_in_traffic():
    recordings = {f"seed {seed}": simulated("multi_lane_traffic", seed) for seed in range(4)}
    truth = {name: recording.truth_log() for name, recording in recordings.items()}
    default, classic = (
        evaluate_points(truth, {name: tracked(recording, **chain) for name, recording in recordings.items()}, 3.0)
        for chain in CHAINS[:2]
    )
    assert default["GOSPA"] < 0.85 * classic["GOSPA"]
    assert default["IDF1"] > max(80, classic["IDF1"] + 5)


@pytest.mark.parametrize(
    ("preset", "state", "kind"), [("people", (8, 1, 1, 0), "person"), ("vehicles", (30, 5, 6, 0), "car")]
)
def test_a_target_with_one_return_a_scan_is_found_in_clutter(preset, state, kind):
    scenario = Scenario(6, 0.1)
    scenario.add_target(state, kind=kind)
    recording = Radar(returns=1, prob_detection=1, clutter=10).observe(scenario.generate_ground_truth())
    log = tracked(recording, preset)
    assert log.track_count == 1
    assert len(log) > 45


def test_heavy_clutter_is_learned_and_confirms_nothing():
    recording = Radar(clutter=600).observe(Scenario(5, 0.1).generate_ground_truth())
    assert tracked(recording).track_count == 0


@every_chain
def test_a_target_passing_behind_the_sensor_stays_one_track(chain):
    results = follow(lambda rng, t: [moving(rng, (-10, 3), (-0.6, -1.2), t)], 5, **chain)
    assert ids_of(results) == [1]
    assert results[-1].positions[0] == pytest.approx((-12.94, -2.88), abs=0.3)


@every_chain
def test_two_scans_of_one_moment_are_both_used_and_add_no_miss(chain):
    rng, tracker = np.random.default_rng(0), RadarTracker("people", max_age=0, **chain)
    for time_s in np.arange(11) / 10:
        first = tracker.update(moving(rng, (5, 0), (1, 0), time_s), time_s)
    assert np.array_equal(tracker.update(NOTHING, 1.0).covariances, first.covariances)
    again = tracker.update(np.vstack([moving(rng, (5, 0), (1, 0), 1.0), (0, 0, 0, 1)]), 1.0)
    assert again.ids.tolist() == [1]
    assert np.trace(again.covariances[0]) < np.trace(first.covariances[0])


@every_chain
def test_a_target_may_pass_through_the_sensor(chain):
    def scan_at(rng, time_s):
        return [np.tile((abs(time_s - 2), np.pi * (time_s > 2), 0, np.sign(time_s - 2)), (3, 1))]

    results = follow(scan_at, 4, **chain)
    assert all(np.isfinite(result.rows).all() for result in results)
    assert results[-1].positions[0] == pytest.approx((-1.9, 0), abs=0.3)


def test_time_may_not_run_backwards():
    tracker = RadarTracker()
    tracker.update(NOTHING, 1.1)
    with pytest.raises(MottrackError, match=r"1\.05.*not before the last, 1\.1"):
        tracker.update(NOTHING, 1.05)
    assert tracker.update(NOTHING, 1.2).time_s == 1.2


@every_chain
@pytest.mark.parametrize("preset", ["people", "vehicles"])
@pytest.mark.parametrize("doppler_std", [0, 0.12])
def test_a_post_is_no_track(chain, preset, doppler_std):
    results = follow(lambda rng, t: [returns(rng, (9, 2), (0, 0), doppler_std=doppler_std)], 30, preset, **chain)
    assert ids_of(results) == []


@every_chain
def test_keep_static_tracks_a_parked_car(chain):
    results = follow(
        lambda rng, t: [returns(rng, (20, 2), (0, 0), spread=0.5)], 20, "vehicles", keep_static=True, **chain
    )
    assert ids_of(results) == results[-1].ids.tolist() == [1]


@every_chain
@pytest.mark.parametrize("platform", [{"ego_velocity": (10, 0)}, {"estimate_ego": True}])
def test_posts_seen_from_a_moving_platform_are_no_tracks(chain, platform):
    def scan_at(rng, time_s):
        posts = [moving(rng, (x, 12 * side), (-10, 0), time_s, count=2) for x in (7, 25, 45) for side in (1, -1)]
        return [*posts, moving(rng, (20, 0), (2, 0), time_s, spread=0.5)]

    assert len(ids_of(follow(scan_at, 3, "vehicles", **chain))) > 3
    results = follow(scan_at, 3, "vehicles", **chain, **platform)
    assert ids_of(results) == [1]
    assert results[-1].velocities[0] == pytest.approx((2, 0), abs=0.7)


def test_the_platforms_velocity_is_estimated_among_moving_cars():
    scenario, tracker = Scenario(1, 0.1), RadarTracker(estimate_ego=True)
    scenario.add_target((20, 3, 2, 0))
    scenario.add_target((40, -3, -30, 0))
    for scan in Radar(ego_velocity=(14, -1), static_clutter=30).observe(scenario.generate_ground_truth()):
        tracker.update(scan.points, scan.time_s)
    assert tracker.ego_velocity == pytest.approx((14, -1), abs=0.5)


@pytest.mark.parametrize(("chain", "still_returns"), [({}, 0), *((chain, 4) for chain in CHAINS)])
def test_a_walker_who_stops_for_two_seconds_keeps_the_id(chain, still_returns):
    def scan_at(rng, time_s):
        stopped, walked = 3 <= time_s < 5, min(time_s, 3) + max(time_s - 5, 0)
        return [
            returns(rng, (4 + walked, 1), (not stopped, 0), count=still_returns if stopped else 4, doppler_std=0.02)
        ]

    results = follow(scan_at, 8, **chain)
    assert ids_of(results) == results[-1].ids.tolist() == [1]


@every_chain
def test_a_walker_who_crosses_the_beam_keeps_the_id(chain):
    results = follow(lambda rng, t: [moving(rng, (10, -5), (0, 1), t, doppler_std=0.01)], 10, **chain)
    assert all(result.ids.tolist() == [1] for result in results[12:])


@every_chain
def test_the_rooms_bounds_remove_a_ghost_and_strays_confirm_nothing(chain):
    def scan_at(rng, time_s):
        strays = returns(
            rng, rng.uniform((1, -4), (9, 4)), rng.normal(0, 1, 2), count=int(rng.integers(1, 3 if chain else 4))
        )
        return [
            moving(rng, (5, -2), (0.5, 0), time_s, count=6),
            moving(rng, (5, -6), (0.5, 0), time_s, count=3),
            strays,
        ]

    results = follow(scan_at, 6, region=(0, 10, -4, 4), **chain)
    assert ids_of(results) == [1]
    assert results[-1].positions[0] == pytest.approx((7.95, -2), abs=0.3)


def test_the_echo_of_a_dense_walker_is_no_track_even_without_bounds():
    def scan_at(rng, time_s):
        return [moving(rng, (5, -2), (0.5, 0), time_s, count=30), moving(rng, (5, -6), (0.5, 0), time_s, count=6)]

    assert ids_of(follow(scan_at, 6)) == [1]


@every_chain
def test_two_clusters_of_one_car_are_one_track(chain):
    results = follow(
        lambda rng, t: [moving(rng, (x, 0), (12, 0), t, count=3) for x in (20, 23.5)], 4, "vehicles", **chain
    )
    assert ids_of(results) == [1]


@every_chain
@pytest.mark.parametrize("count", [3, 20])
def test_walkers_a_metre_apart_going_opposite_ways_stay_two(chain, count):
    def scan_at(rng, time_s):
        return [moving(rng, (6 - 2 * way, way / 2), (way, 0), time_s, count=count) for way in (1, -1)]

    results = follow(scan_at, 4, **chain)
    assert ids_of(results) == [1, 2]
    assert np.array_equal(np.sign(results[15].velocities[:, 0]), np.sign(results[-1].velocities[:, 0]))


@every_chain
def test_empty_scans_age_a_track(chain):
    results = follow(lambda rng, t: [moving(rng, (20, 0), (5, 0), t)] * (not 2 <= t < 6), 8, "vehicles", **chain)
    assert (results[19].ids.tolist(), len(results[50]), results[-1].ids.tolist()) == ([1], 0, [2])


@every_chain
def test_lifecycle_settings_hold(chain):
    def scan_at(rng, time_s):
        return [moving(rng, (20, 0), (5, 0), time_s)] * (not 1.95 < time_s < 4.45)

    results = follow(scan_at, 5.5, "vehicles", min_hits=6, max_age=25, **chain)
    assert [len(result) for result in results[:6]] == [0, 0, 0, 0, 0, 1]
    assert results[-1].ids.tolist() == [1]
    assert follow(scan_at, 5.5, "vehicles", max_age=24, **chain)[-1].ids.tolist() == [2]


@every_chain
def test_points_without_doppler_are_tracked_and_a_post_is_not(chain):
    rng, tracker = np.random.default_rng(0), RadarTracker("people", **chain)
    for time_s in np.arange(50) / 10:
        points = np.vstack([moving(rng, (5, 0), (1, 0.5), time_s), returns(rng, (7, -3), (0, 0))])
        result = tracker.update(points[:, :2], time_s)
    assert result.ids.tolist() == [1]
    assert result.velocities[0] == pytest.approx((1, 0.5), abs=0.35)


@every_chain
def test_a_mounted_sensor_gives_tracks_in_the_mounts_frame(chain):
    position, turn = np.array([1.0, -2.0, 2.5]), rotation(*np.radians((30, 15, 5)))

    def scan_at(rng, time_s):
        seen = (to_cartesian(moving(rng, (6, 1), (1, 0), time_s)) - position) @ turn
        doppler = seen @ turn.T @ (1, 0, 0) / np.linalg.norm(seen, axis=1)
        return [np.column_stack([*to_polar(*seen.T), doppler])]

    last = follow(scan_at, 4, mount_position=position, mount_angles=(30, 15, 5), **chain)[-1]
    assert np.r_[last.positions[0], last.velocities[0]] == pytest.approx((9.9, 1, 1, 0), abs=0.25)


def test_positive_mount_angles_turn_left_and_tilt_down():
    assert rotation(np.pi / 2) @ (1, 0, 0) == pytest.approx((0, 1, 0))
    assert rotation(0, np.pi / 2) @ (1, 0, 0) == pytest.approx((0, 0, -1))


def test_garbage_is_counted_and_the_index_is_the_callers_row():
    rng, tracker = np.random.default_rng(0), RadarTracker("people", min_rcs=0)
    bad = [
        (1e38, 0, 0, 0, 1),
        (-1, 0, 0, 0, 1),
        (5, np.inf, 0, 0, 1),
        (5, 0, 0, 1e20, 1),
        (3, 0, 0, 1, -5),
        [np.nan] * 5,
    ]
    for time_s in np.arange(10) / 10:
        result = tracker.update([*bad, *np.c_[moving(rng, (5, 0), (1, 0), time_s), np.ones(4)]], time_s)
    assert tracker.skipped == {"unusable": 40, "filtered": 10}
    assert result.detection_index[0] >= len(bad)
    assert list(result.to_dataframe().columns[:6]) == ["time_s", "id", "x", "y", "vx", "vy"]


@pytest.mark.parametrize("empty", [[], np.empty(0), np.empty((0, 4)), np.empty((0, 2), np.float32)])
def test_an_empty_scan_has_the_usual_shapes(empty):
    result = RadarTracker().update(empty, 0)
    assert (result.ids.shape, result.positions.shape, result.covariances.shape) == ((0,), (0, 2), (0, 2, 2))


def test_wrong_arguments_are_named():
    with pytest.raises(MottrackError, match=r"shape \(3, 7\)"):
        RadarTracker().update(np.zeros((3, 7)), 0)
    with pytest.raises(LimitError, match="200,001 points"):
        RadarTracker().update(np.zeros((200_001, 4)), 0)
    with pytest.raises(SettingsError, match="people, vehicles"):
        RadarTracker("cars")
    with pytest.raises(SettingsError, match="minimum below"):
        RadarTracker(region=(5, 1, 0, 2))


@every_chain
@pytest.mark.parametrize("preset", ["people", "vehicles"])
def test_wild_scans_keep_the_covariances_positive(chain, preset):
    rng, tracker, time_s = np.random.default_rng(1), RadarTracker(preset, min_hits=1, keep_static=True, **chain), 0.0
    for _ in range(400):
        time_s += rng.choice([0, 1e-9, 0.05, 0.05, 0.1, 0.1, 3, 1e6], p=[0.1, 0.1, 0.2, 0.2, 0.2, 0.17, 0.02, 0.01])
        centre, count = rng.choice([0.01, 3, 3, 3, 1e4]), rng.integers(0, 40)
        points = rng.normal((centre, 0, 0, 1), rng.choice([0, 0.1, 2]), (count, 4))
        assert np.isfinite(tracker.update(points, time_s).rows).all()
        covariances = tracker.snapshot()["states.cov"][:, :4, :4]
        assert (np.linalg.eigvalsh(covariances) > 0).all()


def test_state_stays_flat_on_a_long_stream():
    scans, tracker, sizes = list(simulated("multi_lane_traffic")), RadarTracker(), []
    for lap in range(40):
        for scan in scans:
            tracker.update(scan.points, 20 * lap + scan.time_s)
        sizes.append(len(pickle.dumps(tracker)))
    assert sizes[-1] < 1.05 * sizes[5]
    assert len(tracker.tracks()) >= 3


@pytest.mark.parametrize("seed", range(5))
def test_a_truck_stays_one_track(seed):
    scenario = Scenario(15, 0.1, seed)
    scenario.add_target((50, -3.6, -2, 0), kind="truck")
    log = tracked(Radar(returns=7, prob_detection=1, seed=seed).observe(scenario.generate_ground_truth()))
    assert (np.bincount(log.frames) == 1).mean() > 0.95
