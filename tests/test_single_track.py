"""`KalmanBoxTracker`, `iou` and `associate`, against filterpy, shapely and SciPy."""

import numpy as np
import pytest
import shapely
from filterpy.kalman import KalmanFilter
from scipy.optimize import linear_sum_assignment

from mottrack import BoxTracker, KalmanBoxTracker, MottrackError, associate, iou


def _centred(bbox):
    return np.r_[(bbox[:2] + bbox[2:]) / 2, bbox[2:] - bbox[:2]]


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_equals_filterpy_and_the_sort_preset(seed):
    rng, bbox = np.random.default_rng(seed), np.array([100.0, 50, 180, 210])
    one, oracle, many = KalmanBoxTracker(bbox, 7), KalmanFilter(6, 4), BoxTracker(preset="sort", min_hits=1)
    oracle.x, oracle.P, oracle.Q, oracle.R = (
        np.r_[_centred(bbox), 0, 0],
        50 * np.eye(6),
        0.05 * np.eye(6),
        5 * np.eye(4),
    )
    oracle.F[0, 4] = oracle.F[1, 5] = 1
    oracle.H = np.eye(6)[:4]
    many.update([bbox])
    for _ in range(60):
        bbox = bbox + (3, 1, 3, 1) + rng.normal(0, 1, 4)  # noqa: RUF005
        oracle.predict()
        np.testing.assert_allclose(_centred(one.predict()), oracle.x[:4])
        if rng.random() < 0.3:
            many.update([])
        else:
            oracle.update(_centred(bbox))
            np.testing.assert_allclose(one.update(bbox), many.update([bbox]).boxes[0])
        for name in "xPFHQR":
            np.testing.assert_allclose(getattr(one, name), getattr(oracle, name), atol=1e-9)


def test_counters_and_the_last_box():
    track = KalmanBoxTracker([0, 0, 10, 20], track_id=3)
    assert (track.id, track.hits, track.age) == (3, 1, 0)
    track.predict(), track.predict()
    assert (track.hits, track.age) == (1, 2)
    track.update([1, 0, 11, 20])
    assert (track.hits, track.age, track.last_bbox.tolist()) == (2, 0, [1, 0, 11, 20])


def test_a_box_keeps_a_size_of_one_pixel_and_refuses_nan():
    track = KalmanBoxTracker([5, 5, 5, 5], 1)
    assert _centred(track.predict()).tolist() == _centred(track.update([5, 5, 5, 5])).tolist() == [5, 5, 1, 1]
    with pytest.raises(MottrackError, match="finite"):
        track.update([0, 0, np.nan, 1])


def _random_boxes(rng, count, extent):
    corners = rng.uniform(0, extent, (count, 2))
    return np.hstack([corners, corners + rng.uniform(20, 60, (count, 2))])


def test_iou_equals_shapely():
    first, second = (_random_boxes(np.random.default_rng(seed), 20, 80) for seed in (0, 1))
    a, b = shapely.box(*first.T)[:, None], shapely.box(*second.T)
    np.testing.assert_allclose(iou(first, second), shapely.area(a & b) / shapely.area(a | b), atol=1e-12)
    assert (iou([0, 0, 10, 10], [5, 0, 15, 10]), iou([0, 0, 0, 0], [0, 0, 0, 0])) == (pytest.approx(1 / 3), 0)


@pytest.mark.parametrize(("count", "extent"), [(0, 1), (5, 40), (30, 100), (200, 500), (1500, 500)])
@pytest.mark.parametrize("seed", range(4))
def test_associate_finds_the_greatest_total_overlap(count, extent, seed):
    rng = np.random.default_rng(seed)
    tracks, detections = _random_boxes(rng, count, extent), _random_boxes(rng, count + seed, extent)
    matches, free_detections, free_tracks = associate(tracks, detections)
    gains = iou(tracks, detections)
    gains[gains < 0.3] = 0
    assert sum(gains[pair] for pair in matches) == pytest.approx(gains[linear_sum_assignment(gains, True)].sum())
    assert all(gains[pair] for pair in matches)
    assert sorted([pair[0] for pair in matches] + free_tracks) == list(range(count))
    assert sorted([pair[1] for pair in matches] + free_detections) == list(range(count + seed))


def test_associate_takes_trackers():
    tracks = [KalmanBoxTracker([0, 0, 10, 10], 1), KalmanBoxTracker([50, 0, 60, 10], 2)]
    assert associate(tracks, [[200, 0, 210, 10], [51, 0, 61, 10]]) == ([(1, 1)], [0], [0])
