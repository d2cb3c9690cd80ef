"""The boxes of one file, whatever its layout."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from mottrack.errors import InputError

Role = Literal["detections", "truth", "tracks"]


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
class FileRows:
    """One row an object, in the file's order. A column that the file lacks is None.

    layout: a key such as "mot" (no header), "table" (named columns) or "cvat". reading: the same, in words for users.
    frames: from 0; `first_frame` is the number that the file gives to frame 0, so a row before it is negative.
    classes: integers, -1 where unknown; `class_names` has the names, if any.
    observed: False on rows that a tracker predicted or filled. frame_count: where the layout records empty frames.
    """

    path: Path
    layout: str
    reading: str
    error: Callable[[int, str], InputError] = field(repr=False)  # row and cause, to an error that names the place
    frames: np.ndarray
    first_frame: int = 1
    ids: np.ndarray | None = None
    scores: np.ndarray | None = None
    classes: np.ndarray | None = None
    observed: np.ndarray | None = None
    times_s: np.ndarray | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    frame_count: int | None = None

    def __len__(self) -> int:
        return len(self.frames)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def said(self, remark: str) -> Self:
        """With one more remark on how the file was read."""
        return self.replace(reading=f"{self.reading}, {remark}")

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by an index array or a mask. Errors still name the right line."""
        picked = np.arange(len(self))[rows]
        arrays = {name: value[picked] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        error = self.error
        return self.replace(error=lambda row, cause: error(int(picked[row]), cause), **arrays)


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxRows(FileRows):
    """boxes: (n, 4) x1, y1, x2, y2 in px.

    flags: the "consider" column of truth, as written. columns: how many the file has, which tells MOT editions apart.
    clips: the name of each row's video. sources: the files that were read, if `path` is a folder.
    """

    boxes: np.ndarray
    flags: np.ndarray | None = None
    embeddings: np.ndarray | None = None
    columns: int = 0
    stride: int = 1
    clips: np.ndarray | None = None
    sources: tuple[Path, ...] = ()


def corners(left: np.ndarray, top: np.ndarray, width: np.ndarray, height: np.ndarray) -> np.ndarray:
    return np.column_stack([left, top, left + width, top + height])


def centred(*values: np.ndarray) -> np.ndarray:
    """From the centre's x and y, the width and the height."""
    x, y, width, height = values
    return np.column_stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
