import itertools

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import (
    ExtendedKalmanFilter,
    IMMEstimator,
    KalmanFilter,
    MerweScaledSigmaPoints,
    UnscentedKalmanFilter,
)
from radar_scenes import follow
from scipy.integrate import quad_vec
from scipy.linalg import expm
from scipy.stats import chi2

from mottrack import Radar, RadarTracker, Scenario
from mottrack.core.pairs import PAIR, Pairs
from mottrack.core.soft_association import JointProbabilistic, Nearest
from mottrack.radar.single import TargetFilter

DT, STD, START, START_STD = 0.1, np.array([0.3, 0.02, 0.2]), [-20.0, 4.0, 1.0, -5.0], [1.0, 1.0, 2.0, 2.0]
NOISES = {"acceleration": 0.8, "jerk": 1.5, "turning": 0.04}
SIZES = {"cv": 4, "ca": 6, "ctrv": 5}


def dynamics(motion, x):
    """The continuous-time matrix, whose exponential moves the state on."""
    A = np.eye(SIZES[motion], k=2)
    if motion == "ctrv":
        A[2, 4], A[2, 3], A[3, 2] = 0, -x[4], x[4]
    return A


def process_noise(motion, x):
    if motion != "ctrv":
        density = NOISES["acceleration" if motion == "cv" else "jerk"]
        return Q_continuous_white_noise(SIZES[motion] // 2, DT, density, block_size=2, order_by_dim=False)
    speed = np.hypot(*x[2:4])
    slip, A, density = 0.05 + 0.95 / (1 + speed**2), np.eye(5, k=2), np.zeros((5, 5))
    A[2:4, 4] = -x[3], x[2]
    density[2:4, 2:4] = NOISES["acceleration"] * (slip * np.eye(2) + (1 - slip) * np.outer(x[2:4], x[2:4]) / speed**2)
    density[4, 4] = NOISES["turning"]
    return quad_vec(lambda t: expm(A * t) @ density @ expm(A * t).T, 0, DT)[0]


def polar(x):
    return np.array([np.hypot(x[0], x[1]), np.arctan2(x[1], x[0]), x[:2] @ x[2:4] / np.hypot(x[0], x[1])])


def jacobian(function, x):
    return np.column_stack([(function(x + step) - function(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))])


def residual(a, b):
    difference = a - b
    difference[1] = np.angle(np.exp(1j * difference[1]))
    return difference


def measurements(count=20):
    """Of a target that passes behind the sensor, where the azimuth wraps."""
    rng = np.random.default_rng(0)
    return [polar(np.array([-20 + 0.1 * k, 4 - 0.5 * k, 1, -5])) + rng.normal(0, STD) for k in range(1, count)]


@pytest.mark.parametrize("motion", SIZES)
@pytest.mark.parametrize("kind", ["kf", "ekf", "ukf"])
@pytest.mark.parametrize("width", [2, 3])
def test_every_filter_agrees_with_filterpy(motion, kind, width):
    size, ours = SIZES[motion], TargetFilter(START, START_STD, motion=motion, filter=kind, **NOISES)

    def move(x, dt=DT):
        return expm(dynamics(motion, x) * dt) @ x

    def measure(x):
        return polar(x)[:width]

    def mean(points, weights):
        return points[0] + weights @ [residual(point, points[0]) for point in points]

    sigmas = MerweScaledSigmaPoints(size, 1.0, 2.0, 0.0)
    theirs = ExtendedKalmanFilter(size, width)
    if kind == "ukf":
        theirs = UnscentedKalmanFilter(size, width, DT, measure, move, sigmas, z_mean_fn=mean, residual_z=residual)
    theirs.x = np.r_[START, np.zeros(size - 4)]
    theirs.P = np.diag(np.r_[np.square(START_STD), [NOISES["jerk" if motion == "ca" else "turning"]] * (size - 4)])
    for z in measurements():
        z, R = z[:width], np.diag(STD[:width] ** 2)
        ours.predict(DT)
        ours.update(z, STD[:width])
        if kind == "ukf":
            theirs.Q = np.zeros((size, size))
            theirs.predict()
            theirs.P += process_noise(motion, theirs.x)
            theirs.sigmas_f = sigmas.sigma_points(theirs.x, theirs.P)
            theirs.update(z, R)
        else:
            theirs.F, moved = jacobian(move, theirs.x), move(theirs.x)
            theirs.Q = process_noise(motion, moved)
            theirs.predict()
            theirs.x = moved
            if kind == "ekf":
                theirs.update(z, lambda x: jacobian(measure, x), measure, R, residual=residual)
            else:
                H, conversion = np.eye(width, size), np.eye(width)
                H[2:, 2:4] = moved[:2] / np.hypot(*moved[:2])
                conversion[:2, :2] = [[np.cos(z[1]), -z[0] * np.sin(z[1])], [np.sin(z[1]), z[0] * np.cos(z[1])]]
                converted = np.r_[z[0] * np.cos(z[1]), z[0] * np.sin(z[1]), z[2:]]
                theirs.update(converted, lambda x, H=H: H, lambda x, H=H: H @ x, conversion @ R @ conversion.T)
        np.testing.assert_allclose(ours.x, theirs.x[:4], atol=1e-5)
        np.testing.assert_allclose(ours.P, theirs.P[:4, :4], atol=1e-5)


def test_imm_agrees_with_filterpy():
    """With next to no jerk or turning, the three modes are linear filters of four states, which filterpy can mix."""
    ours = TargetFilter(START, START_STD, motion="imm", acceleration=3.0, jerk=1e-14, turning=1e-14)
    filters = [KalmanFilter(4, 2) for _ in range(3)]
    for one in filters:
        one.x, one.P, one.R = np.array(START), np.diag(np.square(START_STD)), 0.04 * np.eye(2)
        one.F, one.H, one.Q = expm(np.eye(4, k=2) * DT), np.eye(2, 4), np.zeros((4, 4))
    unit = Q_continuous_white_noise(2, DT, 3.0)
    filters[0].Q = 0.1 * np.kron(unit, np.eye(2))
    theirs = IMMEstimator(filters, np.ones(3) / 3, expm((np.ones((3, 3)) - 3 * np.eye(3)) / 8 * DT))
    for step in range(1, 40):
        z = np.array([-20 + 0.1 * step, 4 - 0.5 * step + 0.004 * step**2])
        ours.predict(DT)
        ours.update_position(z, 0.2)
        theirs.predict()
        speed = np.hypot(*(velocity := filters[2].x[2:]))
        slip = 0.05 + 0.95 / (1 + speed**2)
        filters[2].P += np.kron(unit, slip * np.eye(2) + (1 - slip) * np.outer(velocity, velocity) / speed**2)
        theirs.update(z)
        np.testing.assert_allclose(ours.mode_chances, theirs.mu, atol=1e-6)
        np.testing.assert_allclose(ours.x, theirs.x, atol=1e-6)
        np.testing.assert_allclose(ours.P, theirs.P, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "details"), [(1, {"motion": "ca", "acceleration": (0, 4)}), (2, {"motion": "ctrv", "turn_rate": 0.6})]
)
def test_imm_finds_the_mode_and_beats_constant_velocity(mode, details):
    scenario, rng = Scenario(8, DT), np.random.default_rng(0)
    scenario.add_target((30, 0, 12, 0), **details)
    filters, errors = [TargetFilter((30, 0, 12, 0), START_STD, motion=motion) for motion in ("imm", "cv")], []
    for state in scenario.generate_ground_truth().states[1:, 0]:
        z = polar(state) + rng.normal(0, STD / 2)
        for one in filters:
            one.predict(DT)
            one.update(z, STD / 2)
        errors.append([np.linalg.norm(one.x - state) for one in filters])
    assert filters[0].mode_chances.argmax() == mode
    assert np.less(*np.mean(errors, axis=0) * (1, 0.6))


@pytest.mark.parametrize("kind", ["kf", "ekf", "ukf"])
def test_errors_fit_their_covariances(kind):
    runs, squares = 100, []
    for seed in range(runs):
        scenario, rng = Scenario(3, DT, seed), np.random.default_rng(seed)
        scenario.add_target((40, 10, 5, -2), process_noise=0.5)
        states = scenario.generate_ground_truth().states[:, 0]
        one = TargetFilter(states[0] + rng.normal(0, START_STD), START_STD, filter=kind, acceleration=0.5)
        for state in states[1:]:
            one.predict(DT)
            one.update(polar(state) + rng.normal(0, STD), STD)
        squares.append((one.x - states[-1]) @ np.linalg.solve(one.P, one.x - states[-1]))
    low, high = np.array(chi2.interval(0.99, 4 * runs)) / runs
    assert low < np.mean(squares) < high


def test_the_default_trackers_errors_fit_its_covariances():
    squares = []
    for seed in range(60):
        scenario, tracker = Scenario(4, DT, seed), RadarTracker()
        scenario.add_target((30, 3, 5, 0), process_noise=1.5)
        recording = Radar(seed=seed, prob_detection=1).observe(scenario.generate_ground_truth())
        last = [tracker.update(scan.points, scan.time_s) for scan in recording][-1]
        errors = last.positions - recording.truth[-1, 0, :2]
        nearest = np.linalg.norm(errors, axis=1).argmin()
        squares.append(errors[nearest] @ np.linalg.solve(last.covariances[nearest], errors[nearest]))
    assert 1.2 < np.mean(squares) < 2.8


@pytest.mark.parametrize(
    ("design", "bounds"),
    [
        ({"motion": "cv", "filter": "ekf"}, (0.11, 0.11, 0.52, 0.52)),
        ({"motion": "ctrv", "filter": "ukf"}, (0.09, 0.10, 0.40, 0.30)),
    ],
)
def test_the_udacity_bounds_are_met(data, design, bounds):
    (path,) = (data / "radar" / "udacity").glob("*.txt")
    rows = [(line[0], np.array(line.split()[1:], float)) for line in path.read_text().splitlines()]
    one = TargetFilter((*rows[0][1][:2], 0, 0), (0.15, 0.15, 5, 5), **design)
    errors = [one.x - rows[0][1][-6:-2]]
    for sensor, values in rows[1:]:
        one.predict(0.05)
        if sensor == "L":
            one.update_position(values[:2], 0.15)
        else:
            one.update(values[:3], (0.3, 0.03, 0.3))
        errors.append(one.x - values[-6:-2])
    assert (np.sqrt(np.mean(np.square(errors), axis=0)) < bounds).all()


def weighed(associator, ratios):
    pairs, (tracks, detections) = Pairs(), np.nonzero(ratios)
    pairs.rows, pairs.count = np.zeros(len(tracks), PAIR), len(tracks)
    pairs.rows["track"], pairs.rows["detection"], pairs.rows["gain"] = tracks, detections, np.log1p(ratios[ratios > 0])
    associator.weigh(pairs, *ratios.shape)
    weights = np.zeros(ratios.shape)
    weights[ratios > 0] = pairs.rows["weight"]
    return weights


def enumerated(ratios):
    weights, total = np.zeros(ratios.shape), 0.0
    for event in itertools.product(*([-1, *np.flatnonzero(row)] for row in ratios)):
        matches = [(track, detection) for track, detection in enumerate(event) if detection >= 0]
        if len({detection for _, detection in matches}) == len(matches):
            chance = np.prod([ratios[match] for match in matches])
            total += chance
            for match in matches:
                weights[match] += chance
    return weights / total


@pytest.mark.parametrize("seed", range(20))
def test_jpda_is_exact_for_small_groups(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 6, 2)
    ratios = rng.lognormal(1, 3, shape) * (rng.random(shape) < 0.6)
    np.testing.assert_allclose(weighed(JointProbabilistic(), ratios), enumerated(ratios), atol=1e-9)


def test_jpda_is_close_for_large_groups_and_ends_for_huge_ones():
    rng = np.random.default_rng(0)
    ratios = rng.lognormal(0, 1.5, (3, 14))
    np.testing.assert_allclose(weighed(JointProbabilistic(), ratios), enumerated(ratios), atol=0.03)
    weights = weighed(JointProbabilistic(), rng.lognormal(0, 2, (200, 200)))
    assert 0.8 < weights.sum(axis=1).min() <= weights.sum(axis=1).max() <= 1
    assert weights.sum(axis=0).max() < 1.02


def test_nearest_neighbour_serves_the_oldest_track_first():
    assert weighed(Nearest(), np.array([[5.0, 4.0], [50.0, 0.0]])).tolist() == [[1, 0], [0, 0]]


def test_jpda_widens_the_covariance_between_two_likely_clusters():
    def variance_across(offsets):
        def scan_at(rng, time_s):
            y = np.array(offsets if time_s > 1.95 else [0.0])
            return [np.column_stack([np.hypot(10 + time_s, y), np.arctan2(y, 10 + time_s), 0 * y, 1 + 0 * y])]

        return follow(scan_at, 2.1, association="jpda", min_points=1, cluster_m=0.1)[-1].covariances[0, 1, 1]

    assert variance_across([-0.4, 0.4]) > 1.3 * variance_across([0.0])


@pytest.mark.parametrize("cue", ["match_rcs", "match_size"])
def test_rcs_or_size_decides_between_clusters_that_fit_alike(cue):
    def cluster(time_s, y, odd):
        x = 30 + 5 * time_s + np.linspace(-1, 1, 9) * (0.05 if odd else 1.5)
        return np.column_stack([np.hypot(x, y), np.arctan2(y, x), 0 * x, 5 + 0 * x, 0 * x + (-10 if odd else 20)])

    def side_taken(**settings):
        tracker = RadarTracker(cluster_m=0.5, **settings)
        for time_s in np.arange(20) / 10:
            tracker.update(cluster(time_s, 0, False), time_s)
        return np.sign(tracker.update(np.vstack([cluster(2, 0.5, False), cluster(2, -0.4, True)]), 2).positions[0, 1])

    assert (side_taken(), side_taken(**{cue: True})) == (-1, 1)
