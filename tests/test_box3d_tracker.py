"""`Box3DTracker`, frame by frame."""

import pickle

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter

import mottrack
from mottrack import Box3DTracker, load_state, save_state
from mottrack.boxes3d.model import SORT
from mottrack.geometry.projection import pose
from mottrack.simulate.boxes3d import simulate_street

PRESETS = ["default", "sort"]
NAMES = ["Car", "Pedestrian", "Cyclist"]


def car(x=20.0, y=0.0, yaw=0.1, score=8.0, label=0):
    return [x, y, -0.9, yaw, 4.2, 1.8, 1.5, score, label]


def street_frames(seed):
    street = simulate_street(seed)
    found = [street.detections.at(frame) for frame in range(len(street.poses))]
    arrays = [np.column_stack([rows.boxes3d, rows.scores, rows.classes]) for rows in found]
    return street, list(zip(arrays, street.poses, strict=True))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_flipped_heading_does_not_spin_the_box(preset):
    tracker = Box3DTracker(preset=preset, min_hits=1)
    results = [tracker.update([car(yaw=yaw)]) for yaw in (0.1, 3.24, 0.1, 0.1, 3.24)]
    assert [tracks.ids.tolist() for tracks in results] == [[1]] * 5
    assert [tracks.boxes[0, 3] for tracks in results] == pytest.approx([0.1] * 5, abs=0.002)


def test_the_majority_corrects_a_first_heading_that_was_flipped():
    tracker = Box3DTracker()
    assert [tracker.update([car(yaw=yaw)]) for yaw in (3.24, 0.1, 0.1)][-1].boxes[0, 3] == pytest.approx(0.1, abs=0.002)


def test_a_heading_passes_through_half_a_turn():
    tracker = Box3DTracker()
    assert all(abs(tracker.update([car(yaw=yaw)]).boxes[0, 3]) > 3.1 for yaw in (3.13, -3.13) * 3)


def test_the_filter_equals_filterpy():
    model, tracker, rng = SORT[2], Box3DTracker(preset="sort", min_hits=1), np.random.default_rng(0)
    places = 20 + 0.5 * np.arange(20) + rng.normal(0, 0.1, 20)
    oracle = KalmanFilter(2, 1)
    oracle.x, oracle.P = np.array([places[0], 0]), np.diag([model.centre_noise, model.first_speed]) ** 2
    oracle.F, oracle.H, oracle.R = np.array([[1, 0.1], [0, 1]]), np.array([[1.0, 0]]), np.eye(1) * model.centre_noise**2
    oracle.Q = Q_continuous_white_noise(2, 0.1, model.acceleration**2) + np.diag([0.1 * model.wander**2, 0])
    tracker.update([car(places[0])])
    for place in places[1:]:
        oracle.predict()
        oracle.update(place)
        tracks = tracker.update([car(place)])
        assert (tracks.positions[0, 0], tracks.velocities[0, 0]) == pytest.approx(oracle.x.ravel())


@pytest.mark.parametrize("preset", PRESETS)
def test_with_poses_a_parked_car_stands_still(preset):
    tracker = Box3DTracker(preset=preset, min_hits=1)
    for frame in range(10):
        where = pose((5e5 + 2.0 * frame, 4e6, 0), (12.0 * frame, 0, 0))
        x, y, _, _ = np.linalg.solve(where, (5e5 + 30, 4e6 + 5, 0, 1))
        seen = car(x, y, -np.radians(12.0 * frame))
        tracks = tracker.update([] if frame == 7 else [seen], pose=where)
        assert tracks.ids.tolist() == [1]
        assert [*tracks.boxes[0], *tracks.velocities[0]] == pytest.approx([*seen[:7], 0, 0, 0], abs=1e-5)


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_a_car_keeps_its_id_through_hard_braking_and_a_gap(fps):
    tracker, ids = Box3DTracker(fps), set()
    for time_s in np.arange(6 * fps) / fps:
        braked_s = np.clip(time_s - 2, 0, 3)
        x = 15 * (min(time_s, 2) + braked_s) - 2.5 * braked_s**2
        ids.update(tracker.update([] if 1 <= time_s < 1.5 else [car(x, yaw=0)], pose=np.eye(4)).ids.tolist())
    assert ids == {1}


def test_sort_takes_three_hits_and_ends_at_two_misses():
    tracker = Box3DTracker(preset="sort")
    ids = [tracker.update([car()] * seen).ids.tolist() for seen in (1, 1, 1, 0, 1, 0, 0, 1, 1, 1)]
    assert ids == [[], [], [1], [1], [1], [1], [], [], [], [2]]


@pytest.mark.parametrize(
    ("affinity", "tracks"),
    [
        ("iou", 2),
        ("giou", 1),
        ("giou:-0.01", 2),
        ("distance:3", 1),
        ("distance", 2),
        ("Cyclist=distance:3", 2),
        ("car=giou", 1),
    ],
)
def test_affinity_is_set_by_class(affinity, tracks):
    tracker = Box3DTracker(preset="sort", min_hits=1, class_names=NAMES, affinity=affinity)
    tracker.update([car(yaw=0)])
    assert len(tracker.update([car(y=2.2, yaw=0)])) == tracks


def test_classes_keep_apart():
    tracker = Box3DTracker(class_names=NAMES)
    tracker.update([car()])
    tracks = tracker.update([car(label=2)])
    assert tracks.ids[tracks.detection_index == 0].tolist() == [2]


def test_a_measured_velocity_leads_a_new_track():
    tracker = Box3DTracker(fps=2)
    tracker.update([[*car(20), 24, 0]])
    tracks = tracker.update([[*car(20), 24, 0], [*car(32), 24, 0]])
    assert (tracks.ids.tolist(), tracks.detection_index.tolist()) == ([1, 2], [1, 0])


@pytest.mark.parametrize("score", [-0.5, 0.05, 0.9, 12.0])
def test_steady_boxes_of_any_score_are_tracked_and_one_weak_box_is_not(score):
    tracker = Box3DTracker()
    results = [tracker.update([car(score=score), car(y=10.0 * frame + 10, score=0.3)]) for frame in range(6)]
    assert results[-1].ids.tolist() == [1] and 0 < results[-1].scores[0] < 1


def test_probabilities_and_their_logits_give_the_same_tracks():
    first, second = Box3DTracker(scores="logit"), Box3DTracker()
    for detections, _ in street_frames(0)[1]:
        detections[:, 7] = np.minimum(detections[:, 7], 8)
        logits = first.update(detections)
        detections[:, 7] = 1 / (1 + np.exp(-detections[:, 7]))
        assert second.update(detections).rows == pytest.approx(logits.rows)


def test_no_prediction_is_reported_out_of_view():
    for view, reported in ((None, 1), (80, 0)):
        tracker = Box3DTracker(field_of_view_deg=view)
        for frame in range(10):
            tracker.update([car(19.0 - frame, 8.0, 0)])
        assert len(tracker.update([])) == reported


def test_unusable_rows_are_skipped_and_counted():
    tracker, flat = Box3DTracker(), [5, 5, 0, 0, 4, 0, 1, 9, 0]
    assert tracker.update(np.empty((0, 9))).boxes.shape == (0, 7)
    tracks = tracker.update([car(np.nan), flat, car(), car(yaw=np.inf)])
    assert (tracks.detection_index.tolist(), tracker.skipped["unusable"]) == ([2], 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"detections": [[1, 2, 3]]}, "shape"),
        ({"detections": [], "time_s": -1, "pose": np.eye(4)}, "time_s"),
        ({"detections": []}, "every frame"),
        ({"detections": [], "pose": 2 * np.eye(4)}, "rotation"),
        ({"detections": [], "pose": np.eye(3)}, "4x4"),
    ],
)
def test_a_refused_call_changes_nothing(arguments, cause):
    tracker = Box3DTracker()
    tracker.update([car()], pose=np.eye(4))
    with pytest.raises(mottrack.MottrackError, match=cause):
        tracker.update(**arguments)
    assert tracker.update([car()], pose=np.eye(4)).ids.tolist() == [1]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("seed", range(3))
def test_poses_and_affinities_are_saved_and_pickled_too(tmp_path, preset, seed):
    plain, other = (Box3DTracker(class_names=NAMES, preset=preset, affinity="Cyclist=giou:-0.4") for _ in range(2))
    rng = np.random.default_rng(seed)
    for frame, (detections, where) in enumerate(street_frames(seed)[1]):
        if frame == 20:
            other = pickle.loads(pickle.dumps(other))
        elif frame == 40:
            save_state(other, tmp_path / "state.npz")
            other = load_state(tmp_path / "state.npz")
        expected, actual = plain.update(detections, pose=where), other.update(rng.permutation(detections), pose=where)
        assert np.array_equal(actual.ids, expected.ids) and np.array_equal(actual.boxes, expected.boxes)
        assert len(set(actual.ids)) == len(actual) and np.isfinite(actual.rows).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_default_beats_sort_on_a_simulated_street(seed):
    (street, frames), figures = street_frames(seed), {}
    for preset in PRESETS:
        tracker = Box3DTracker(class_names=NAMES, preset=preset, field_of_view_deg=80)
        logs = [tracker.update(found, pose=where).to_log(frame) for frame, (found, where) in enumerate(frames)]
        log = mottrack.TrackLog.concatenate(logs).replace(class_names=tracker.class_names)
        figures[preset] = mottrack.evaluate_amota(street.truth, log)
    assert figures["default"]["MOTA"] > max(figures["sort"]["MOTA"], 90) and figures["default"]["IDS"] == 0
