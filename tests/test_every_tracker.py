"""What holds for every tracker, on rough seeded scenes."""

import pickle

import numpy as np
import pytest
from sensors import RIGS, take

import mottrack
from mottrack.results import DETECTION

pytestmark = [pytest.mark.parametrize("name", RIGS), pytest.mark.parametrize("seed", range(3))]


def test_ids_are_unique_and_never_return_once_they_have_ended(name, seed):
    tracker, shown, ended = RIGS[name].make(), set(), set()
    for step in RIGS[name].steps(seed):
        ids = take(tracker, *step).ids.tolist()
        assert len(set(ids)) == len(ids) and min(ids, default=1) >= 1 and not ended & set(ids)
        shown |= set(ids)
        ended |= shown - set(tracker.snapshot()["tracks"]["id"].tolist())
    assert len(shown) >= 5


def test_results_are_finite_and_covariances_positive(name, seed):
    tracker = RIGS[name].make()
    for step in RIGS[name].steps(seed):
        tracks, states = take(tracker, *step), tracker.snapshot()["states"]
        unknown = np.isnan(tracks.boxes).sum() if name == "fusion" else 0  # a box outside the camera's view
        assert (~np.isfinite(tracks.rows)).sum() == unknown
        if "cov" in states.dtype.names:
            assert (np.linalg.eigvalsh(states["cov"][..., :4, :4]) > 0).all()
        else:
            variance, covariance, rate_variance = states["axes"][:, :, 2:].T
            assert (variance > 0).all() and (variance * rate_variance >= covariance**2).all()


def test_the_order_of_detections_changes_nothing(name, seed):
    rng, plain, other = np.random.default_rng(seed), RIGS[name].make(), RIGS[name].make()
    for method, detections, time_s in RIGS[name].steps(seed):
        shuffled = rng.permutation(detections)
        expected, actual = take(plain, method, detections, time_s), take(other, method, shuffled, time_s)
        np.testing.assert_array_equal(np.delete(actual.rows, DETECTION, 1), np.delete(expected.rows, DETECTION, 1))
        if name != "fusion":  # whose index may be the other sensor's
            seen = expected.detection_index >= 0
            assert np.array_equal(shuffled[actual.detection_index[seen]], detections[expected.detection_index[seen]])


def test_saving_and_pickling_change_nothing(name, seed, tmp_path):
    plain, other = RIGS[name].make(), RIGS[name].make()
    for number, step in enumerate(RIGS[name].steps(seed)):
        if number % 40 == 0:
            mottrack.save_state(other, tmp_path / "state")
            other = mottrack.load_state(tmp_path / "state")
        elif number % 40 == 21:
            other = pickle.loads(pickle.dumps(other))
        np.testing.assert_array_equal(take(other, *step).rows, take(plain, *step).rows)
