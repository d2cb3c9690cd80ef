"""What look-ahead mends, through `mottrack.track`."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from scenes import box

import mottrack
from mottrack.lookahead.steps import look_ahead
from mottrack.lookahead.style import Style


def test_a_track_that_broke_over_a_gap_is_linked():
    frames = [[box(100 + 3 * frame)] * (not 60 <= frame < 132) for frame in range(200)]
    assert mottrack.track(frames, fps=30, online=True).track_count == 2
    assert mottrack.track(frames, fps=30).track_count == 1
    assert mottrack.track(frames, fps=30, max_age_s=1).track_count == 2


def _log(ids, frames, points):
    count = len(ids)
    log = mottrack.TrackLog(
        frames=frames, times_s=frames / 30, ids=ids, scores=np.ones(count), classes=np.full(count, -1),
        detection_index=np.zeros(count, int), positions=points,
    )  # fmt: skip
    return log.in_frame_order()


@pytest.mark.parametrize("hidden", [0, 8])
def test_a_swap_is_undone_when_past_and_future_agree(hidden):
    frames = np.flatnonzero(abs(np.arange(120) - 60.5) > hidden)
    x = 0.08 * (frames - 60.5)
    bounced = np.column_stack([np.r_[abs(x), -abs(x)], np.zeros(2 * len(x))])  # two who cross, with their ids traded
    log = look_ahead(_log(np.repeat([1, 2], len(x)), np.r_[frames, frames], bounced), Style())
    assert sorted(np.sign(np.diff(track.positions[:, 0])).mean() for track in log.by_track()) == [-1, 1]


def test_junk_is_dropped_and_ids_stay_consecutive():
    frames = [
        [box(100 + frame)] + [box(400, score=0.85)] * (10 <= frame < 12) + [box(600)] * (frame >= 50)
        for frame in range(100)
    ]
    assert mottrack.track(frames, fps=30, online=True).track_count == 3
    assert set(mottrack.track(frames, fps=30).ids) == {1, 2}


@pytest.mark.parametrize("options", [{}, {"image_size": (640, 480), "end_at_exit": False}])
def test_the_time_outside_the_image_is_not_filled(options):
    leaving = [[box(560 + 4 * frame)] for frame in range(-30, 11)]
    log = mottrack.track(leaving + [[]] * 30 + leaving[::-1], fps=30, **options)
    assert (log.track_count, len(log)) == (1, 82)


def test_smoothing_lowers_the_error():
    rng, lefts = np.random.default_rng(0), 100 + 3.0 * np.arange(150)
    frames = [[np.add(box(left), np.r_[rng.normal(0, 2, 4), 0])] for left in lefts]
    logs = [mottrack.track(frames, fps=30, online=online) for online in (True, False)]
    causal, smoothed = (np.std(log.boxes[:, 0] - lefts[log.frames]) for log in logs)
    assert smoothed < 0.7 * causal


def test_the_smoother_equals_filterpy():
    rng, frames, dt = np.random.default_rng(1), np.arange(50), 1 / 30
    points = np.cumsum(rng.normal(0.05, 0.05, (50, 2)), axis=0)
    style = Style(noise=0.1, noise_learning=0, agility_learning=0, acceleration=2, wander=0.3)
    smoothed = look_ahead(_log(np.ones(50, int), frames, points), style, keep_ids=True)
    oracle = KalmanFilter(2, 1)
    oracle.F, oracle.H, oracle.R = np.array([[1, dt], [0, 1]]), np.array([[1.0, 0]]), np.array([[0.01]])
    oracle.Q = 4 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]) + np.diag([0.09 * dt, 0])
    oracle.x, oracle.P = np.array([points[0, 0], 0]), np.diag([0.01, 900])
    first_mean, first_covariance = oracle.x.copy(), oracle.P.copy()
    means, covariances, _, _ = oracle.batch_filter(points[1:, 0])
    expected = oracle.rts_smoother(np.vstack([[first_mean], means]), np.vstack([[first_covariance], covariances]))[0]
    np.testing.assert_allclose(
        np.column_stack([smoothed.positions[:, 0], smoothed.velocities[:, 0]]), expected, atol=1e-7
    )


def test_a_file_waits_for_more_evidence_where_frames_are_many():
    frames = [[box(100 + frame)] + [box(400)] * (10 <= frame < 13) for frame in range(60)]
    assert [mottrack.track(frames, fps=fps).track_count for fps in (30, 2)] == [1, 2]


def test_only_the_faint_ends_of_a_track_are_dropped():
    scores = [0.9] * 20 + [0.3] * 3 + [0.9] * 20 + [0.3] * 3
    frames = [[box(100 + frame, score=score)] for frame, score in enumerate(scores)]
    log = mottrack.track(frames, fps=30)
    assert log.frames[log.observed].tolist() == list(range(43))
    assert len(mottrack.track(frames, fps=30, min_hits=2)) == 46
