"""What the rows of every file have in common, whether they hold image boxes, positions or 3D boxes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from mottrack.errors import MottrackError
from mottrack.results import TrackLog

Role = Literal["detections", "truth", "tracks"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """One row an object, in the file's order. A column that the file lacks is None.

    layout: a key such as "mot" (no header), "table" (named columns) or "cvat". reading: the same, in words for users.
    frames: from 0; `first_frame` is the number that the file gives to frame 0, so a row before it is negative.
    classes: integers, -1 where unknown; `class_names` has the names, if any.
    observed: False on rows that a tracker predicted or filled. flags: the "consider" column of truth, as written.
    extras: further columns of our own track files. frame_count: where the layout records empty frames.
    first_class: 0 or 1, where the layout settles it. used_flags: the settings that the reading has heeded.
    """

    error: Callable[[int, str], MottrackError] = field(repr=False)  # row and cause, to an error that names the place
    frames: np.ndarray
    path: Path = Path()
    layout: str = "memory"
    reading: str = ""
    first_frame: int = 1
    ids: np.ndarray | None = None
    scores: np.ndarray | None = None
    classes: np.ndarray | None = None
    observed: np.ndarray | None = None
    flags: np.ndarray | None = None
    times_s: np.ndarray | None = None
    velocities: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    class_names: Mapping[int, str] = field(default_factory=dict)
    frame_count: int | None = None
    first_class: int | None = None
    used_flags: frozenset[str] = frozenset()

    @classmethod
    def of_log(cls, log: TrackLog, role: str, **own_columns: Any) -> Self:
        shared = ("frames", "ids", "scores", "classes", "observed", "times_s", "velocities", "class_names")
        return cls(
            error=lambda row, cause: MottrackError(f"row {row} of the {role}: {cause}"),
            **{name: getattr(log, name) for name in shared} | own_columns,
        )

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def shapes(self) -> np.ndarray:
        """(n, 2 to 7) each row's position or box."""
        raise NotImplementedError

    @property
    def has_classes(self) -> bool:
        return self.classes is not None and bool((self.classes >= 0).any())

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def said(self, remark: str) -> Self:
        """With one more remark on how the file was read."""
        return self.replace(reading=f"{self.reading}, {remark}")

    def using(self, *names: str) -> Self:
        return self.replace(used_flags=self.used_flags.union(names))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by an index array or a mask. Errors still name the right line."""
        picked = np.arange(len(self))[rows]
        arrays = {name: column[picked] for name, column in self.arrays().items()}
        extras = {name: column[picked] for name, column in self.extras.items()}
        error = self.error
        return self.replace(error=lambda row, cause: error(int(picked[row]), cause), extras=extras, **arrays)

    def in_frame_order(self) -> Self:
        is_sorted = (np.diff(self.frames) >= 0).all()
        return self if is_sorted else self.take(np.argsort(self.frames, kind="stable"))
