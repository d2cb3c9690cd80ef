"""Overlap of rotated boxes, against shapely."""

import numpy as np
import pytest
from shapely import MultiPoint, Polygon

from mottrack.geometry.boxes3d import corners_of, giou_3d, image_boxes, iou_3d
from mottrack.simulate.boxes3d import IMAGE_SIZE, PROJECTION


def footprint(box):
    x, y, _, yaw, length, width, _ = box
    corners = (
        complex(x, y)
        + np.exp(1j * yaw) * (length * np.array([1, -1, -1, 1]) + width * np.array([1j, 1j, -1j, -1j])) / 2
    )
    return np.column_stack([corners.real, corners.imag])


def expected(first, second):
    tops, bottoms = ([box[2] + sign * box[6] / 2 for box in (first, second)] for sign in (1, -1))
    shared = Polygon(footprint(first)).intersection(Polygon(footprint(second))).area * max(0, min(tops) - max(bottoms))
    union = np.prod(first[4:]) + np.prod(second[4:]) - shared
    hull = MultiPoint([*footprint(first), *footprint(second)]).convex_hull.area * (max(tops) - min(bottoms))
    return shared / union, shared / union - (hull - union) / hull


def overlaps(first, second):
    first, second = (tuple(map(float, box)) for box in (first, second))
    return iou_3d(first, second), giou_3d(first, second)


@pytest.mark.parametrize("seed", range(5))
def test_random_boxes(seed):
    low, high = (-2, -2, -1, -7, 0.2, 0.2, 0.5), (2, 2, 1, 7, 6, 3, 3)
    for first, second in np.random.default_rng(seed).uniform(low, high, (200, 2, 7)):
        assert overlaps(first, second) == pytest.approx(expected(first, second), abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_shared_edges_and_corners_at_any_angle_and_place(seed):
    rng = np.random.default_rng(seed)
    for pair in rng.integers((-2, -2, 0, 0, 1, 1, 1), (3, 3, 2, 1, 5, 3, 3), (200, 2, 7)).astype(float):
        truth, angle = expected(*pair), rng.uniform(-4, 4)  # shapely is exact while the boxes lie on the grid
        for box in pair:
            quarters = rng.integers(4)
            place = complex(*box[:2]) * np.exp(1j * angle) + complex(300, -700)
            box[[0, 1, 3, 4, 5]] = place.real, place.imag, angle + quarters * np.pi / 2, *np.roll(box[4:6], quarters)
        assert overlaps(*pair) == pytest.approx(truth, abs=1e-11)


def test_a_box_overlaps_itself_exactly():
    for box in np.random.default_rng(0).uniform(0.1, 50, (200, 7)):
        assert overlaps(box, box) == pytest.approx((1, 1), abs=1e-14)


def test_projection_cuts_boxes_at_the_camera():
    ahead, beside, behind = ([x, y, 0, 0, 4, 2, 2] for x, y in ((12, 0), (1, -2), (-9, 0)))
    boxes = image_boxes(np.array([ahead, beside, behind], float), PROJECTION, IMAGE_SIZE)
    assert boxes == pytest.approx(np.array([[549, 108, 693, 252], [861, 0, 1241, 374], [0, 0, 0, 0]]))
    assert corners_of(np.array([ahead], float))[0, 0].tolist() == [14, 1, -1]
