"""A box that the image's edge or an occluder cuts keeps its object's speed, size and id."""

import numpy as np
import pytest

import mottrack

pytestmark = pytest.mark.parametrize("online", [True, False])
WIDE = 1280


def passing(speed, length, hidden=(), noise=0.005, axis=0, seed=0):
    """The frames of an object that crosses the image and what hides a part of it, and where its low side really is."""
    rng, frames = np.random.default_rng(seed), []
    lows = np.arange(-length, WIDE, abs(speed))[:: np.sign(speed)]
    for low in lows:
        low, high, top, bottom = np.array([low, low + length, 300, 390]) + rng.normal(0, noise * length, 4)
        parts = [(low, min(high, hidden[0])), (max(low, hidden[1]), high)] if hidden else [(low, high)]
        parts = [part for part in np.clip(parts, 0, WIDE) if part[1] - part[0] > 0.15 * length]
        rows = [[parts[0][0], top, parts[-1][1], bottom]] if parts else np.empty((0, 4))
        frames.append(np.array(rows)[:, [1, 0, 3, 2]] if axis else rows)
    return frames, lows


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("speed", [4, -16])
def test_the_speed_holds_at_the_images_edges(online, axis, speed):
    frames, _ = passing(speed, 400, axis=axis)
    log = mottrack.track(frames, fps=25, image_size=(WIDE, WIDE), online=online)
    assert log.track_count == 1
    assert log.velocities[15 * online :, axis] == pytest.approx(25 * speed, rel=0.15)
    assert log.boxes.min() > -5 and log.boxes.max() < WIDE + 5


def test_edges_are_learned_from_where_boxes_are_cut(online):
    frames, _ = passing(8, 300)
    log = mottrack.track([*frames, *[[]] * 10, *frames], fps=25, online=online)
    second = log.take(log.ids == 2)
    assert log.track_count == 2
    assert second.velocities[15 * online :, 0] == pytest.approx(200, rel=0.15)


@pytest.mark.parametrize("pause", [5, 25])
@pytest.mark.parametrize("options", [{}, {"image_size": (WIDE, 720)}])
def test_who_enters_where_another_has_just_left_is_new(online, pause, options):
    there, back = passing(6, 90)[0], passing(-6, 90, seed=1)[0]
    assert mottrack.track([*there, *[[]] * pause, *back], fps=25, online=online, **options).track_count == 2


@pytest.mark.parametrize("options", [{}, {"image_size": (WIDE, WIDE)}])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("speed", "hidden"), [(8, (550, 730)), (-3, (600, 750)), (12, (500, 900)), (8, (600, 660))])
def test_size_speed_and_id_hold_behind_an_occluder(online, options, axis, speed, hidden):
    frames, lows = passing(speed, 200, hidden, axis=axis)
    log = mottrack.track(frames, fps=25, online=online, **options)
    assert log.track_count == 1
    near = log.take((lows[log.frames] > hidden[0] - 200) & (lows[log.frames] < hidden[1]))
    assert np.median(near.velocities[:, axis]) == pytest.approx(25 * speed, rel=0.15)
    if options:  # or the occluder looks like the image's edge, at which a box ends
        assert np.median(near.boxes[:, 2 + axis] - near.boxes[:, axis]) == pytest.approx(200, rel=0.1)


def test_a_box_that_really_shrinks_is_followed(online):
    sizes = np.linspace(200, 60, 80)
    frames = [[[500 - size, 300 - size / 2, 500, 300 + size / 2]] for size in sizes]
    log = mottrack.track(frames, fps=25, image_size=(WIDE, 720), online=online)
    assert log.boxes[:, 2] - log.boxes[:, 0] == pytest.approx(sizes[log.frames], rel=0.05)


def test_a_stride_is_not_taken_for_an_occluder(online):
    """The leading foot stands while the other comes up, so the box narrows by a sixth with one side still."""
    frames = np.arange(100)
    lefts, rights = 100 + 2.0 * frames, 160 + 2.0 * (frames - np.where(frames % 10 <= 5, frames % 10, 10 - frames % 10))
    rows = [[[left, 100, right, 250]] for left, right in zip(lefts, rights, strict=True)]
    log = mottrack.track(rows, fps=25, image_size=(WIDE, 720), online=online)
    assert np.mean(log.boxes[:, 2] - rights[log.frames]) == pytest.approx(0, abs=0.5)
