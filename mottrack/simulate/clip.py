"""A synthetic street seen from above: objects that cross and hide each other, with a noisy detector and the truth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mottrack.picture import Picture

SIZE, FPS, CLASS_NAMES = (960, 540), 30, {0: "person", 1: "car"}
_TREES = ((455, 190, 44), (700, 392, 38))  # x, y, radius: whoever passes beneath is hidden
_PAINTS = ((70, 70, 215), (215, 150, 60), (60, 190, 240), (235, 235, 235), (120, 180, 70), (190, 90, 170))


@dataclass(frozen=True, eq=False)
class Clip:
    """truth: (frames, objects, 4) x1, y1, x2, y2, NaN while out of view. classes: (objects,).

    detections: for each frame, (n, 6) x1, y1, x2, y2, score, class.
    """

    truth: np.ndarray
    classes: np.ndarray
    detections: list[np.ndarray]

    def pictures(self) -> Iterator[Picture]:
        street = _draw_street()
        for frame, boxes in enumerate(self.truth):
            image = street.copy()
            for index in np.flatnonzero(~np.isnan(boxes[:, 0])):
                draw = _draw_car if self.classes[index] else _draw_person
                draw(image, boxes[index], _PAINTS[index % len(_PAINTS)])
            for x, y, radius in _TREES:
                _disc(image, x, y, radius, (58, 104, 54))
                _disc(image, x - radius / 6, y - radius / 6, 0.7 * radius, (70, 126, 66))
            yield Picture.from_bgr(image, frame / FPS)


def street_clip(seconds: float = 8.0, seed: int = 0) -> Clip:
    rng, times_s = np.random.default_rng(seed), np.arange(round(seconds * FPS)) / FPS
    # class, x and y at time 0, px a second in x and y, width, height
    objects = np.array(
        [
            [0, 150, 182, 78, 0, 28, 34],
            [0, 800, 196, -70, 0, 28, 34],
            [0, 260, 130, 42, 46, 28, 34],
            [0, 600, 110, -30, 48, 28, 34],
            [0, 905, 392, -66, 2, 28, 34],
            [0, 330, 470, 55, -14, 28, 34],
            [1, 40, 322, 170, 0, 104, 48],
            [1, 1100, 258, -210, 0, 104, 48],
            [1, -620, 322, 190, 0, 120, 52],
        ],
        dtype=float,
    )
    classes, sizes = objects[:, 0].astype(int), objects[:, 5:]
    sway = 3 * np.sin(times_s[:, None, None] * 1.7 + rng.uniform(0, 6, (len(objects), 2))) * (classes == 0)[:, None]
    centres = objects[:, 1:3] + times_s[:, None, None] * objects[:, 3:5] + sway
    truth = np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=2)
    truth[((centres < 0) | (centres > SIZE)).any(axis=2)] = np.nan
    return Clip(truth, classes, [_detect(boxes, classes, rng) for boxes in truth])


def _detect(boxes: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A covered object scores less, and is missed once it is mostly hidden. Later objects cover earlier ones."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    shared = np.minimum(boxes[:, None, 2:], boxes[None, :, 2:]) - np.maximum(boxes[:, None, :2], boxes[None, :, :2])
    covered = np.triu(np.nan_to_num(shared.clip(0).prod(axis=2) / sizes.prod(axis=1)[:, None]), 1).max(axis=1)
    for x, y, radius in _TREES:
        covered = np.fmax(covered, np.clip((radius - np.hypot(*(centres - (x, y)).T)) / sizes[:, 0] + 0.5, 0, 1))
    found = ~np.isnan(boxes[:, 0]) & (covered < 0.65) & (rng.random(len(boxes)) > 0.04)
    scores = np.clip(rng.normal(0.88, 0.04, len(boxes)) - 0.5 * covered, 0.05, 0.99)
    rows = np.column_stack([boxes + rng.normal(0, 1.2, boxes.shape), scores, classes])[found]
    corners = rng.uniform(0, SIZE, (rng.poisson(0.15), 2))
    false = np.column_stack([corners, corners + 30, rng.uniform(0.2, 0.6, len(corners)), np.zeros(len(corners))])
    return np.vstack([rows, false])


def _disc(image: np.ndarray, x: float, y: float, radius: float, colour: tuple[int, ...]) -> None:
    cv2.circle(image, (round(16 * x), round(16 * y)), round(16 * radius), colour, -1, cv2.LINE_AA, 4)


def _slab(image: np.ndarray, box: np.ndarray, colour: tuple[int, ...], rounding: int) -> None:
    x1, y1, x2, y2 = np.round(16 * (box + np.array([1, 1, -1, -1]) * rounding)).astype(int)
    corners = [np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])]
    cv2.fillPoly(image, corners, colour, cv2.LINE_AA, 4)
    cv2.polylines(image, corners, True, colour, 2 * rounding, cv2.LINE_AA, 4)


def _draw_street() -> np.ndarray:
    width, height = SIZE
    image = np.full((height, width, 3), (74, 92, 72), np.uint8)
    image[80:500], image[222:358] = (112, 108, 104), (58, 54, 52)
    image[80:222, ::40] = image[358:500, ::40] = image[80:222:47] = image[358:500:47] = (102, 98, 95)
    image[222:225] = image[355:358] = (150, 148, 144)
    for x in range(10, width, 70):
        image[288:292, x : x + 36] = (190, 190, 186)
    return image


def _draw_car(image: np.ndarray, box: np.ndarray, paint: tuple[int, ...]) -> None:
    width = box[2] - box[0]
    _slab(image, box + np.array([2, 3, -2, -3]), paint, 9)
    _slab(image, box + np.array([0.22 * width, 8, -0.22 * width, -8]), (48, 40, 34), 4)
    _slab(image, box + np.array([0.33 * width, 9, -0.33 * width, -9]), paint, 2)


def _draw_person(image: np.ndarray, box: np.ndarray, paint: tuple[int, ...]) -> None:
    x, y = (box[:2] + box[2:]) / 2
    _slab(image, box + np.array([5, 3, -5, -3]), paint, 7)
    _disc(image, x, y, 7, (44, 54, 72))
