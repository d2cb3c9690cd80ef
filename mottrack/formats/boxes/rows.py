"""The boxes of one file, whatever its layout."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottrack.formats.rows import Rows
from mottrack.formats.tables.classes import renumber_classes

UNSCORED = (0, 0, 0, 0, 1.0, -1.0)  # a row for `update`, before its box is filled in: full score, and no class
_NO_SCORE = (0, -1)  # what files have in place of a score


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


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxRows(Rows):
    """boxes: (n, 4) x1, y1, x2, y2 in px.

    places: each row's index among its frame's detections as they were given, where some have been left out.
    clips: the name of each row's video. sources: the files that were read, if `path` is a folder.
    """

    boxes: np.ndarray
    embeddings: np.ndarray | None = None
    places: np.ndarray | None = None
    stride: int = 1
    clips: np.ndarray | None = None
    sources: tuple[Path, ...] = ()

    @property
    def shapes(self) -> np.ndarray:
        return self.boxes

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
