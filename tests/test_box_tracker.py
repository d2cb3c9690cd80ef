"""What `BoxTracker` promises, frame by frame."""

import numpy as np
import pytest
from scenes import NOTHING, box, crowd, ids_of

from mottrack import BoxTracker, LimitError, MottrackError, SettingsError

presets = pytest.mark.parametrize("preset", ["default", "sort"])


@presets
@pytest.mark.parametrize("empty", [[], np.empty(0), np.empty((0, 4)), np.empty((0, 6))])
def test_an_empty_frame_gives_an_empty_result_of_the_usual_types(preset, empty):
    tracks = BoxTracker(preset=preset).update(empty)
    assert (tracks.boxes.shape, tracks.velocities.shape, tracks.scores.shape) == ((0, 4), (0, 2), (0,))
    assert tracks.ids.dtype == tracks.classes.dtype == tracks.detection_index.dtype == np.int64


def test_trackers_share_nothing_and_reset_starts_over():
    frames, alone, first, second = list(crowd(0)), BoxTracker(), BoxTracker(), BoxTracker()
    expected = [alone.update(detections).rows for detections in frames]
    for detections, rows in zip(frames, expected, strict=True):
        second.update(detections[::2])
        np.testing.assert_array_equal(first.update(detections).rows, rows)
        BoxTracker().update(detections)
    second.reset()
    for detections, rows in zip(frames, expected, strict=True):
        np.testing.assert_array_equal(second.update(detections).rows, rows)


@presets
@pytest.mark.parametrize("seed", range(10))
def test_stray_boxes_spend_no_id(preset, seed):
    rng = np.random.default_rng(seed)
    frames = [[box()] + [box(400, 600)] * (frame >= 50) for frame in range(100)]
    for frame in [0, *rng.choice(np.arange(1, 100), 19, replace=False)]:
        frames[frame].append(box(rng.uniform(600, 1850), rng.uniform(0, 1000)))
    assert ids_of(BoxTracker(preset=preset), frames) == {1, 2}


@presets
@pytest.mark.parametrize("min_hits", [1, 2, 3, 5])
def test_min_hits_confirms_on_exactly_that_hit(preset, min_hits):
    tracker = BoxTracker(preset=preset, min_hits=min_hits)
    assert [len(tracker.update([box()])) for _ in range(6)] == [0] * (min_hits - 1) + [1] * (7 - min_hits)


@presets
@pytest.mark.parametrize("max_age", [0, 1, 5, 200])
def test_max_age_is_exact(preset, max_age):
    for missed, expected in ((max_age, {1}), (max_age + 1, {1, 2})):
        frames = [[box()]] * 4 + [NOTHING] * missed + [[box()]] * 6
        assert ids_of(BoxTracker(preset=preset, max_age=max_age), frames) == expected


@pytest.mark.parametrize("fps", [2, 30, 120])
@pytest.mark.parametrize(("hidden_s", "expected"), [(1.5, {1}), (3.5, {1, 2})])
def test_a_lost_track_is_kept_for_the_same_time_at_any_frame_rate(fps, hidden_s, expected):
    frames = [[box()]] * 3 * fps + [NOTHING] * round(hidden_s * fps) + [[box()]] * 2 * fps
    assert ids_of(BoxTracker(fps=fps), frames) == expected


@pytest.mark.parametrize(
    "options", [{"class_groups": [[2, 7]]}, {"class_names": {2: "car", 7: "truck"}}, {"mix_classes": True}]
)
def test_a_flickering_label_keeps_one_id_and_the_vote_wins(options):
    tracker = BoxTracker(**options)
    results = [tracker.update([box(100, 50, 40, 80, 0.9, label)]) for label in (7, 2, 2, 7, 2, 2)]
    assert {i for tracks in results for i in tracks.ids} == {1}
    assert results[-1].classes.tolist() == [2]


@presets
def test_one_class_does_not_take_the_id_of_another(preset):
    tracker = BoxTracker(preset=preset, class_groups=[[2, 7]])
    results = [tracker.update([box(100, 50, 40, 80, 0.9, int(frame >= 10))]) for frame in range(40)]
    assert (results[9].ids.tolist(), results[-1].ids.tolist(), results[-1].classes.tolist()) == ([1], [2], [1])


def test_detection_index_points_into_the_callers_array():
    rng, tracker = np.random.default_rng(0), BoxTracker()
    for frame in range(30):
        rows = rng.permutation([box(100 + frame), box(300 - frame), box(500, 300, 40, 80, 0.02), box(600)])
        tracks = tracker.update(rows)
        np.testing.assert_allclose(rows[tracks.detection_index, :4], tracks.boxes, atol=2)
    assert len(tracks) == 3
    tracks = tracker.update([box(130), box(600)])
    assert sorted(tracks.detection_index.tolist()) == [-1, 0, 1]


@presets
def test_degenerate_boxes_are_counted_and_harm_nothing(preset):
    bad = [box(300, 480, 50, 0), box(300, 50, -20), box(np.nan), box(300, np.inf), box(300, score=np.nan), box(1e30)]
    clean, dirty = BoxTracker(preset=preset), BoxTracker(preset=preset)
    for _ in range(10):
        np.testing.assert_array_equal(dirty.update([box(), *bad]).rows, clean.update([box()]).rows)
    assert dirty.skipped["unusable"] == 60


@pytest.mark.parametrize("company", [[], [box(900, 600)]])
def test_an_object_seen_on_every_fifth_frame_is_tracked_at_its_true_speed(company):
    tracker = BoxTracker(fps=30)
    results = [tracker.update([box(100 + 3 * frame)] * (frame % 5 == 0) + company) for frame in range(101)]
    assert {i for tracks in results for i in tracks.ids} == set(range(1, 2 + len(company)))
    assert results[-1].velocities[:, 0].max() == pytest.approx(90, rel=0.03)


@presets
def test_times_give_the_true_gap(preset):
    tracker = BoxTracker(fps=30, preset=preset)
    results = [tracker.update([box(100 + 3 * frame)], frame / 30) for frame in range(0, 100, 5)]
    assert results[-1].ids.tolist() == [1]
    assert results[-1].velocities[0] == pytest.approx([90, 0], abs=2)


@pytest.mark.parametrize("step", [(25, 0), (0, -25), (18, 18)])
def test_a_small_fast_ball_keeps_one_id(step):
    tracker = BoxTracker()
    results = [tracker.update([box(100 + step[0] * frame, 900 + step[1] * frame, 8, 8)]) for frame in range(30)]
    assert [tracks.ids.tolist() for tracks in results[2:]] == [[1]] * 28


@presets
def test_parked_cars_stay_put_and_keep_their_ids(preset):
    rng, tracker, lefts, speeds = np.random.default_rng(1), BoxTracker(preset=preset), {}, []
    for frame in range(5000):
        cars = [box(left + rng.normal(0, 2), 200 + rng.normal(0, 2), 60, 40) for left in (100, 165)]
        tracks = tracker.update(cars[:1] if 2000 <= frame < 2020 else cars)
        speeds += list(tracks.velocities)
        for track_id, left in zip(tracks.ids, tracks.boxes[:, 0], strict=True):
            lefts.setdefault(track_id, []).append(left)
    assert len(lefts) == 2
    assert all(np.ptp(values) < 30 for values in lefts.values())
    assert abs(np.mean(speeds, axis=0)).max() < 1
    assert np.median(np.abs(speeds)) < 8


def test_a_box_that_shrinks_behind_a_bus_returns_under_its_id():
    tracker, widths = BoxTracker(), []
    frames = [[box(100 + 4 * frame, 50, 40 - 4 * max(0, frame - 29))] for frame in range(35)]
    assert ids_of(tracker, frames) == {1}
    tracker.explain(lambda columns: widths.extend(columns["predicted_width"]))
    assert ids_of(tracker, [NOTHING] * 15 + [[box(100 + 4 * frame)] for frame in range(50, 70)]) == {1}
    assert min(widths) > 18


def _there_and_back():
    leaving = [[box(560 + 4 * frame)] for frame in range(-30, 11)]
    return leaving + [NOTHING] * 60 + leaving[::-1]


@pytest.mark.parametrize(
    "options", [{}, {"max_age_s": 3}, {"max_age": 90, "image_size": (640, 480), "end_at_exit": False}]
)
def test_an_object_that_returns_within_its_lifetime_keeps_its_id(options):
    assert ids_of(BoxTracker(**options), _there_and_back()) == {1}


@pytest.mark.parametrize("options", [{"image_size": (640, 480)}, {"max_age_s": 1}])
def test_a_track_ends_when_it_leaves_the_image_or_outlives_its_age(options):
    assert ids_of(BoxTracker(**options), _there_and_back()) == {1, 2}


@pytest.mark.parametrize(("low", "high"), [(-0.4, 3), (1.5, 3), (60, 100), (0.2, 0.2), (-0.4, -0.3), (-1, -1)])
def test_any_scale_of_scores_is_tracked(low, high):
    rng, tracker = np.random.default_rng(2), BoxTracker()
    results = [tracker.update([box(100 + frame, score=rng.uniform(low, high))]) for frame in range(90)]
    assert {i for tracks in results for i in tracks.ids} == {1}
    assert sum(map(len, results)) >= 70


def test_no_scores_are_trusted_and_junk_is_not():
    assert ids_of(BoxTracker(), [[box()[:4]]] * 3) == {1}
    assert ids_of(BoxTracker(), [[box(score=0.03)]] * 100) == set()
    assert ids_of(BoxTracker(min_score=0.01), [[box(score=0.03)]] * 3) == {1}


def test_a_lone_track_takes_its_box_when_the_score_drops():
    tracker = BoxTracker()
    results = [tracker.update([box(100 + frame, score=0.95 if frame < 30 else 0.25)]) for frame in range(40)]
    assert [tracks.detection_index.tolist() for tracks in results[1:]] == [[0]] * 39


def test_a_steady_weak_object_beside_a_strong_one_is_confirmed():
    assert ids_of(BoxTracker(), [[box(score=0.95), box(400, score=0.5)]] * 45) == {1, 2}


@pytest.mark.parametrize("limit", [{"min_area": 500}, {"max_aspect": 0.8}, {"max_area": 500}, {"min_aspect": 0.8}])
def test_size_and_shape_filters_are_opt_in(limit):
    frames = [[box(), box(400, 50, 10, 10)]] * 5
    assert (len(ids_of(BoxTracker(), frames)), len(ids_of(BoxTracker(**limit), frames))) == (2, 1)


@pytest.mark.parametrize(("cost", "jump", "expected"), [
    ("iou", 18, {1}), ("iou", 25, {1, 2}), ("gated_iou", 5, {1}), ("gated_iou", 18, {1, 2}),
    ("mahalanobis", 5, {1}), ("mahalanobis", 18, {1, 2}),
])  # fmt: skip
def test_each_textbook_cost_has_its_gate(cost, jump, expected):
    assert ids_of(BoxTracker(preset="sort", cost=cost), [[box()]] * 20 + [[box(100 + jump)]] * 5) == expected


def test_two_mice_in_a_closed_arena_only_ever_have_two_ids():
    tracker = BoxTracker(max_objects=2)
    frames = [[box(), box(300)]] * 30 + [[box()]] * 300 + [[box(), box(500, 350)]] * 30
    frames += [[box(), box(500, 350), box(250, 250)]] * 30
    assert ids_of(tracker, frames) == {1, 2}
    assert sorted(tracker.update(frames[-1]).detection_index.tolist()) == [0, 1]


def test_a_known_camera_jump_breaks_no_track():
    frames = [[box(100 + 300 * (frame >= 20))] for frame in range(40)]
    tracker, still, jump = BoxTracker(), np.eye(2, 3), [[1, 0, 300], [0, 1, 0]]
    results = [tracker.update(rows, camera_motion=jump if frame == 20 else still) for frame, rows in enumerate(frames)]
    assert {i for tracks in results for i in tracks.ids} == {1}
    assert ids_of(BoxTracker(), frames) == {1, 2}


@pytest.mark.parametrize("same_look", [True, False])
def test_embeddings_know_an_object_that_returns_elsewhere(same_look):
    rng, tracker, ids = np.random.default_rng(3), BoxTracker(image_size=(640, 480)), set()
    first, other = rng.normal(size=(2, 1, 64))
    for frame in range(130):
        look = (first if same_look or frame < 40 else other) + rng.normal(0, 0.15, (1, 64))
        rows = [box(440 + 4 * frame)] if frame < 40 else [] if frame < 100 else [box(frame - 100, 300)]
        tracks = tracker.update(rows, embeddings=look[: len(rows)])
        ids |= set(tracks.ids.tolist())
    assert ids == ({1} if same_look else {1, 2})
    assert tracks.boxes[0] == pytest.approx(box(29, 300)[:4], abs=1)


@pytest.mark.parametrize(("left", "ids"), [(130, {1, 2}), (500, {1, 2, 3})])
def test_a_vague_look_brings_back_only_an_object_that_returns_nearby(left, ids):
    rng, tracker, seen = np.random.default_rng(0), BoxTracker(), set()
    looks = 1 + 0.4 * rng.normal(size=(2, 16))
    for frame in range(150):
        walker = [box(100 + 0.1 * frame)] if frame < 90 else [] if frame < 93 else [box(left + 25, 70)]
        rows = [box(900), *walker]
        seen |= set(tracker.update(rows, embeddings=(looks + rng.normal(0, 0.3, (2, 16)))[: len(rows)]).ids.tolist())
    assert seen == ids


def test_embeddings_decide_when_two_objects_meet_and_turn_back():
    tracker, plain, looks = BoxTracker(), BoxTracker(), np.eye(2, 16)
    for frame in range(100):
        apart = 4 * abs(frame - 50)
        rows = [box(300 - apart), box(300 + apart)] * (abs(frame - 50) > 3)
        tracks, by_motion = tracker.update(rows, embeddings=looks[: len(rows)]), plain.update(rows)
        if frame == 10:
            before = tracks.ids[tracks.detection_index].tolist()
    assert tracks.ids[tracks.detection_index].tolist() == before != by_motion.ids[by_motion.detection_index].tolist()


@pytest.mark.parametrize(("arguments", "message"), [
    ({"detections": np.zeros((2, 3))}, r"\(2, 3\); expected \(n, 4\)"),
    ({"detections": box()}, r"\(5,\); expected"),
    ({"detections": [box(), box()[:4]]}, "one length"),
    ({"detections": None}, "expected"),
    ({"detections": [box()], "time_s": -1}, "not before"),
    ({"detections": [box()], "time_s": np.nan}, "finite"),
    ({"detections": [box()], "embeddings": np.ones((2, 8))}, r"expected \(1, d\)"),
    ({"detections": [box()], "camera_motion": np.eye(3)}, "2x3"),
    ({"detections": np.ones((60_000, 4))}, "limit is 50,000"),
])  # fmt: skip
def test_a_bad_call_says_what_is_expected_and_changes_nothing(arguments, message):
    tracker, untouched = BoxTracker(), BoxTracker()
    for detections in crowd(4, frames=10):
        np.testing.assert_array_equal(tracker.update(detections).rows, untouched.update(detections).rows)
        with pytest.raises(MottrackError, match=message):
            tracker.update(**arguments)


@pytest.mark.parametrize(("settings", "message"), [
    ({"min_hit": 3}, "did you mean 'min_hits'"), ({"min_hits": 0}, "at least 1"), ({"min_hits": 2.5}, "whole number"),
    ({"preset": "bytetrack"}, "default, sort"), ({"fps": 0}, "above 0"), ({"max_age": 3, "max_age_s": 1}, "choose one"),
    ({"class_groups": ["car", "truck"]}, "two or more"), ({"image_size": (0, 5)}, "width and a height"),
])  # fmt: skip
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        BoxTracker(**settings)


def test_thousands_of_boxes_on_one_spot_make_one_track_or_a_refusal():
    pile = np.tile(box(), (5000, 1))
    assert ids_of(BoxTracker(), [pile] * 3) == {1}
    with pytest.raises(LimitError, match="2,000,000"):
        ids_of(BoxTracker(preset="sort"), [pile] * 2)


class _Tensor:
    """Behaves as a torch tensor that has a gradient."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def __len__(self):
        return len(self.values)

    def detach(self):
        return self

    cpu = double = detach

    def numpy(self):
        return self.values


class _Supervision:
    def __init__(self, rows):
        self.xyxy, self.confidence, self.class_id, self.data = rows[:, :4], rows[:, 4], rows[:, 5].astype(int), {}


class _Ultralytics:
    def __init__(self, rows):
        self.xyxy, self.conf, self.cls = _Tensor(rows[:, :4]), _Tensor(rows[:, 4]), _Tensor(rows[:, 5])


@pytest.mark.parametrize(
    "wrap", [np.ndarray.tolist, np.float32, np.asfortranarray, _Tensor, _Supervision, _Ultralytics]
)
def test_other_packages_types_give_the_same_tracks(wrap):
    tracker, plain = BoxTracker(), BoxTracker()
    for detections in [*crowd(5, frames=20), NOTHING]:
        rows = np.column_stack([detections, np.full(len(detections), 3)]).astype(np.float32).astype(float)
        np.testing.assert_array_equal(tracker.update(wrap(rows)).rows, plain.update(rows).rows)


def test_a_frame_turns_into_a_dataframe():
    tracker = BoxTracker(min_hits=1)
    row = tracker.update([box()]).to_dataframe().iloc[0]
    assert (row["id"], row["left"], row["height"], row["score"]) == (1, 100, 80, 0.9)
