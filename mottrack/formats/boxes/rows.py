"""The boxes of one file, whatever its layout."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mottrack.formats.rows import Rows
from mottrack.formats.tables.classes import renumber_classes

UNSCORED = (0, 0, 0, 0, 1.0, -1.0)  # a row for `update`, before its box is filled in: full score, and no class
_NO_SCORE = (0, -1)  # what files have in place of a score
_TELLING_ROWS, _SAMPLE = 10, 10_000  # fewer rows say nothing of a layout, and more add nothing
_CORNER_VARIANCE = 0.25  # true sizes vary less than far corners do, by at least this factor


@dataclass(frozen=True, kw_only=True, eq=False)
class VideoFacts:
    """What is known of the video, which can settle how its boxes are read. image_stems: of a folder of images."""

    name: str = ""
    size: tuple[int, int] | None = None
    fps: float | None = None
    times_s: np.ndarray | None = None
    image_stems: tuple[str, ...] = ()

    @property
    def frame_count(self) -> int | None:
        return None if self.times_s is None else len(self.times_s)


class Regions(NamedTuple):
    """frames: (m,) from 0. boxes: (m, 4)."""

    frames: np.ndarray
    boxes: np.ndarray

    def cover(self, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(n,) whether at least half of each box lies in its frame's regions."""
        order = np.argsort(self.frames, kind="stable")
        starts, stops = (np.searchsorted(self.frames[order], frames, side) for side in ("left", "right"))
        areas = np.zeros(len(boxes))
        for rank in range(int((stops - starts).max(initial=0))):
            rows = np.flatnonzero(starts + rank < stops)
            regions = self.boxes[order[starts[rows] + rank]]
            sides = np.minimum(boxes[rows, 2:], regions[:, 2:]) - np.maximum(boxes[rows, :2], regions[:, :2])
            areas[rows] += sides.clip(0).prod(axis=1)
        return (areas > 0) & (2 * areas >= (boxes[:, 2:] - boxes[:, :2]).prod(axis=1))


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxRows(Rows):
    """boxes: (n, 4) x1, y1, x2, y2 in px.

    places: each row's index among its frame's detections as they were given, where some have been left out.
    clips: the name of each row's video. ignored: regions that the truth leaves unlabelled.
    """

    boxes: np.ndarray
    embeddings: np.ndarray | None = None
    places: np.ndarray | None = None
    stride: int = 1
    clips: np.ndarray | None = None
    ignored: Regions | None = None

    @property
    def shapes(self) -> np.ndarray:
        return self.boxes

    def without_regions(self, is_region: np.ndarray, kind: str) -> BoxRows:
        """With these rows as `ignored`."""
        if not is_region.any():
            return self
        rows = self.take(~is_region).replace(ignored=Regions(self.frames[is_region], self.boxes[is_region]))
        return rows.said(f"without {is_region.sum()} {kind} regions")

    def renumbered(self, number: Callable[[np.ndarray], np.ndarray]) -> BoxRows:
        ignored = self.ignored and self.ignored._replace(frames=number(self.ignored.frames))
        return self.replace(frames=number(self.frames), ignored=ignored)

    def as_array(self, known: Mapping[int, str]) -> tuple[np.ndarray, dict[int, str]]:
        """(n, 6) for a tracker's `update`, and its class names. A class that is `known` keeps its number there."""
        found = np.full((len(self), 6), UNSCORED)
        found[:, :4] = self.boxes
        if self.scores is not None and not np.isin(self.scores, _NO_SCORE).all():
            found[:, 4] = self.scores
        if self.classes is None:
            return found, {**self.class_names, **known}
        found[:, 5], names = renumber_classes(self.classes, self.class_names, known)
        return found, names


def corners(left: np.ndarray, top: np.ndarray, width: np.ndarray, height: np.ndarray) -> np.ndarray:
    return np.column_stack([left, top, left + width, top + height])


def centred(*values: np.ndarray) -> np.ndarray:
    """From the centre's x and y, the width and the height."""
    x, y, width, height = values
    return np.column_stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def sizes_seem_corners(boxes: np.ndarray) -> bool:
    """Whether what was read as width and height always lies beyond the left and top, and moves with them."""
    origins = boxes[:: 1 + len(boxes) // _SAMPLE, :2]
    sizes = boxes[:: 1 + len(boxes) // _SAMPLE, 2:] - origins
    if len(boxes) < _TELLING_ROWS or not (sizes >= origins).all():
        return False
    return bool((sizes - origins).var(axis=0).sum() < _CORNER_VARIANCE * sizes.var(axis=0).sum())


def corners_seem_sizes(boxes: np.ndarray) -> bool:
    """Whether most boxes end before they begin."""
    sample = boxes[:: 1 + len(boxes) // _SAMPLE]
    is_inverted = ((sample[:, 2:] < sample[:, :2]) & (sample[:, 2:] > 0)).any(axis=1)
    return len(boxes) >= _TELLING_ROWS and bool(is_inverted.mean() > 0.5)
