"""The four promises of the box tracker, as seeded properties, online and on files."""

import numpy as np
import pytest

import mottrack

pytestmark = [pytest.mark.parametrize("online", [True, False]), pytest.mark.parametrize("seed", range(12))]
FAR = 20_000  # px


def path(rng, start, step, size, frames, score, label=-1, noise=0.015):
    """Rows of frame (from 1), x1, y1, x2, y2, score, class, for an object that takes `step` in each frame."""
    frames = np.asarray(frames)
    centres = start + np.outer(frames - frames[0], step)
    corners = np.hstack([centres - np.divide(size, 2), centres + np.divide(size, 2)])
    corners += rng.normal(0, noise, corners.shape) * np.tile(size, 2)
    scores = score + rng.normal(0, 0.01, len(frames))
    return np.column_stack([frames + 1, corners, scores, np.broadcast_to(label, len(frames))])


def ids_by_object(objects, others=(), **settings):
    """For each object, the id that each of its boxes got, or 0."""
    rows = np.vstack([*objects, *others])
    order = np.argsort(rows[:, 0], kind="stable")
    log = mottrack.track(rows[order], **settings)
    log, ids = log.take(log.observed), np.zeros(len(rows), int)
    ids[order[np.searchsorted(rows[order, 0], log.frames + 1) + log.detection_index]] = log.ids
    return np.split(ids, np.cumsum([len(each) for each in objects]))[: len(objects)]


def assert_one_id_each(ids, late):
    """late: how many of an object's first boxes may have no id."""
    assert [len(set(each[late:])) for each in ids] == [1] * len(ids)
    assert [set(each[:late]) - {0, each[-1]} for each in ids] == [set()] * len(ids)
    assert len({each[-1] for each in ids} - {0}) == len(ids)


def far_company(rng, label, frames):
    """Parked things, darting things, a group that jerks as one, flickering junk, and one wild row."""
    score, every = rng.choice([0.15, 0.6, 0.99, 7, 300, -2]), np.arange(frames)
    parked = [path(rng, (FAR + 300 * k, 0), (0, 0), (200, 120), every, score, label, 0) for k in range(20)]
    darting = [path(rng, (FAR, 500 * k), (30, 0), (20, 20), every, score, label, 0.2) for k in range(1, 9)]
    jerks = np.pad(np.tile(rng.normal(0, 60, (frames, 2)), 2), ((0, 0), (1, 2)))
    group = [path(rng, (FAR + 900 * k, -900), (0, 0), (400, 400), every, score, label) + jerks for k in range(15)]
    junk = [path(rng, rng.uniform(FAR, 2 * FAR, 2), (0, 0), (40, 90), [frame], 0.6, label) for frame in every.repeat(3)]
    wild = [path(rng, (-FAR, FAR), (0, 0), (9000, 3), [rng.choice([0, 40])], rng.choice([-1e4, 1e6]), label)]
    return parked, darting, group, junk, wild


@pytest.mark.parametrize("own_class", [False, True])
def test_what_is_far_away_changes_nothing(online, seed, own_class, tmp_path):
    rng, score = np.random.default_rng(seed), np.random.default_rng(seed).uniform(0.2, 0.9)
    frames = [np.flatnonzero(rng.random(100) > 0.05) + 15 * k for k in range(6)]
    walkers = [path(rng, (100, 150 * k), (4, 0), (40, 100), frames[k], score, 0) for k in range(6)]
    standing = path(rng, (800, 300), (0, 0), (40, 100), range(150), max(score, 0.55), 0)
    settings = {"fps": 30, "online": online, "line": ["300,2000,300,-200"], "events": tmp_path / "events.csv"}
    for company in [[], *far_company(rng, 0 if own_class else 1, 180)]:
        ids = ids_by_object([*walkers, standing], company, **settings)
        assert_one_id_each(ids, late=25 if online else 0)
        assert len((tmp_path / "events.csv").read_text().splitlines()) == 1 + len(walkers)


def test_another_class_leaves_the_estimates_as_they_are(online, seed):
    rng, estimates = np.random.default_rng(seed), []
    walkers = [path(rng, (100, 150 * k), (4, 0), (40, 100), range(100), 0.6, 0, 0.06) for k in range(2)]
    for rows in (np.vstack(walkers), np.vstack(walkers + far_company(rng, 1, 100)[int(online)])):
        tracker = mottrack.BoxTracker(constants={"shift_share": 0})
        for frame in range(1, 101):
            tracker.update(rows[rows[:, 0] == frame, 1:])
        estimates.append(tracker.learned[0])
    assert estimates[0] == estimates[1]


@pytest.mark.parametrize("label", [0, 1])
def test_a_box_that_recurs_and_travels_is_tracked_at_any_score(online, seed, label):
    rng = np.random.default_rng(seed)
    side, sizes_a_frame, angle = rng.uniform(8, 80), np.geomspace(0.03, 3, 12)[seed], rng.uniform(0, 2 * np.pi)
    step = side * sizes_a_frame * np.array([np.cos(angle), np.sin(angle)])
    frames = np.flatnonzero((rng.random(200) > 0.1) | (np.arange(200) < 3)) + 30
    faint = path(rng, (0, 0), step, (side, side), frames, rng.uniform(0.14, 0.4), label)
    strong = [path(rng, (-3 * FAR, 200 * k), (2, 0), (40, 100), range(230), 0.93, 0) for k in range(8)]
    assert_one_id_each(ids_by_object([faint], strong, fps=30, online=online), late=40 if online else 0)


def test_a_weak_box_beside_a_strong_one_is_tracked_if_it_keeps_travelling(online, seed):
    rng = np.random.default_rng(seed)
    parent = path(rng, (100, 300), (3, 0), (60, 160), range(200), 0.92)
    child = path(rng, (125, 330), (3, 0), (45, 100), range(200), 0.25)
    assert_one_id_each(ids_by_object([parent, child], fps=30, online=online), late=70 if online else 0)


@pytest.mark.parametrize("fps", [1 / 3600, 1 / 300, 0.2, 2, 30, 240, 1000])
@pytest.mark.parametrize("every", [1, 3, 10, 60])
def test_boxes_that_overlap_and_have_no_rival_share_an_id(online, seed, fps, every):
    rng, objects = np.random.default_rng(seed), []
    for number in range(rng.choice([1, 5])):
        size, first = rng.uniform(10, 200, 2), rng.integers(6)
        rows = path(rng, (0, FAR * number), (0, 0), size, every * np.arange(first, first + 30), rng.uniform(0.5, 0.95))
        steps = rng.uniform(-1, 1, (30, 2)) * rng.choice([0, 0.1, 0.7])
        steps = np.clip(steps + rng.uniform(-0.7, 0.7, 2) * rng.choice([0, 1]), -0.8, 0.8)
        steps[15:] *= rng.choice([1, 0, -1])  # it goes on, stops dead or turns back
        rows[:, 1:5] += np.tile(np.cumsum(steps * size, axis=0), 2)
        objects.append(rows)
    assert_one_id_each(ids_by_object(objects, fps=fps, online=online), late=4 if online else 0)


@pytest.mark.parametrize("speed", [0, 1, 7])
def test_a_label_that_flickers_keeps_one_id(online, seed, speed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([3, 5, 9], 150, p=[(0.9, 0.1, 0), (0.5, 0.5, 0), (0.4, 0.3, 0.3)][seed % 3])
    labels = np.repeat(labels, rng.integers(1, 4, 150))[:150]
    frames = np.flatnonzero(rng.random(150) > 0.05)
    rows = path(rng, (100, 300), (speed, 0), (90, 70), frames, 0.8, labels[frames])
    log = mottrack.track(rows, fps=30, online=online)
    assert log.track_count == 1
    assert len(log) >= 135


def test_a_label_that_changes_on_the_way_keeps_one_id(online, seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(120) >= rng.integers(15, 100)
    rows = path(rng, (100, 300), rng.uniform(2, 8, 2), (90, 70), range(120), 0.8, labels)
    assert_one_id_each(ids_by_object([rows], fps=30, online=online), late=2)


def test_a_box_with_two_labels_is_one_object(online, seed):
    rng = np.random.default_rng(seed)
    rows = path(rng, (100, 300), (4, 0), (90, 70), range(100), 0.8, 0)
    twins = rows[rng.random(100) < 0.6] + (0, 1, 0, 0, 1, -0.2, 1)
    assert mottrack.track(np.vstack([rows, twins]), fps=30, online=online).track_count == 1


@pytest.mark.parametrize("turns_back", [False, True])
def test_objects_of_two_classes_never_swap(online, seed, turns_back):
    rng, speed, objects = np.random.default_rng(seed), 2 + seed, []
    for label, side in enumerate((-1, 1)):
        rows = path(rng, (600, 300), (0, 0), (60, 60), range(80), 0.85, label)
        apart = speed * (np.arange(80) - 40.0)
        rows[:, [1, 3]] += side * (abs(apart) if turns_back else apart)[:, None]
        objects.append(np.delete(rows, np.arange(40 - label * (seed % 3), 40 + label * (seed % 4)), axis=0))
    assert_one_id_each(ids_by_object(objects, fps=30, online=online), late=2)
