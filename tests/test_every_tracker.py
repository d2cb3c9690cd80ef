"""What holds for every tracker, on rough seeded scenes."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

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
        ended |= shown - set(tracker.snapshot()["tracks.id"].tolist())
    assert len(shown) >= 5


def test_results_are_finite_and_covariances_positive(name, seed):
    tracker = RIGS[name].make()
    for step in RIGS[name].steps(seed):
        tracks, fields = take(tracker, *step), tracker.snapshot()
        unknown = np.isnan(tracks.boxes).sum() if name == "fusion" else 0  # a box outside the camera's view
        assert (~np.isfinite(tracks.rows)).sum() == unknown
        if "states.cov" in fields:
            assert (np.linalg.eigvalsh(fields["states.cov"][..., :4, :4]) > 0).all()
        else:
            variance, covariance, rate_variance = fields["states.axes"][:, :, 2:].T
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


def test_a_result_names_the_ids_that_can_still_appear(name, seed):
    tracker, lost = RIGS[name].make(), 0
    for step in RIGS[name].steps(seed):
        tracks = take(tracker, *step)
        assert tracks.live_ids == set(tracker.snapshot()["tracks.id"].tolist()) - {0}
        lost += len(tracks.live_ids) - len(tracks)
    assert lost > 0 or name == "3d-sort"  # which reports every lost track


def test_a_prediction_moves_the_tracks_on_and_leaves_the_tracker(name, seed):
    tracker, moved = RIGS[name].make(), 0.0
    for step in RIGS[name].steps(seed, 40):
        now = take(tracker, *step)
        later = tracker.predict(now.time_s + 0.5)
        before, after = (getattr(tracks, "positions", None) for tracks in (now, later))
        before, after = (now.boxes[:, :2], later.boxes[:, :2]) if before is None else (before, after)
        np.testing.assert_allclose(after, before + 0.5 * now.velocities, atol=1e-5)
        assert later.ids.tolist() == now.ids.tolist() and (later.detection_index == -1).all()
        np.testing.assert_array_equal(tracker.tracks().rows, now.rows)
        moved += abs(after - before).sum()
    assert moved > 1


def test_threads_take_turns(name, seed, eager_threads):
    """Every step has one time, so that any order is valid. Their sizes grow, so that the arrays do too."""
    tracker, rng = RIGS[name].make(), np.random.default_rng(seed)

    def work(steps):
        for copies, (method, detections, _) in enumerate(steps, 1):
            crowd = np.vstack(
                [detections * (1 + copy / 7, *np.ones(detections.shape[1] - 1)) for copy in range(copies)]
            )
            tracks = getattr(tracker, method)(crowd, 1.0)
            if name != "fusion":  # whose index may be the other sensor's
                assert len(set(tracks.ids.tolist())) == len(tracks) and (tracks.detection_index < len(crowd)).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [list(RIGS[name].steps(int(own), 12)) for own in rng.integers(0, 100, 4)]))
    assert len(set(tracker.snapshot()["tracks.serial"].tolist())) == len(tracker.snapshot()["tracks.id"]) > 0


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)
