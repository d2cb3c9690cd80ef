"""The 3D boxes of one sequence, whatever their layout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottrack.errors import MottrackError
from mottrack.formats.rows import Rows
from mottrack.limits import MAX_COORDINATE
from mottrack.results import TrackLog


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows3D(Rows):
    """Ids are -1 on detections.

    boxes: (n, 7) x, y, z, yaw, l, w, h, with z up and at the centre. names: each row's class, as text.
    image_boxes: (n, 4) x1, y1, x2, y2 in px, and velocities: (n, 2); both NaN where unknown.
    hard: KITTI's truncated or unknowably occluded labels. points: nuScenes' count of returns, or -1.
    """

    ids: np.ndarray
    scores: np.ndarray
    velocities: np.ndarray
    names: np.ndarray
    boxes: np.ndarray
    image_boxes: np.ndarray
    hard: np.ndarray
    points: np.ndarray
    first_frame: int = 0

    @classmethod
    def of(cls, error: Callable[[int, str], MottrackError], frames: np.ndarray, **columns: Any) -> Self:
        """With defaults for the columns that a layout lacks."""
        count = len(frames)
        absent: dict[str, Any] = {"ids": np.full(count, -1), "scores": np.ones(count), "points": np.full(count, -1)}
        absent |= {"image_boxes": np.full((count, 4), np.nan), "velocities": np.full((count, 2), np.nan)}
        absent["hard"] = np.zeros(count, bool)
        return cls(error=error, frames=frames, **absent | columns)

    @classmethod
    def of_log(cls, log: TrackLog, role: str, **own_columns: Any) -> Self:
        columns = {"ids": log.ids, "names": log.labels().astype(str), "boxes": log.boxes3d, "scores": log.scores}
        if log.boxes is not None:
            columns["image_boxes"] = log.boxes
        return cls.of(Rows.of_log(log, role).error, log.frames, **columns | own_columns)

    @property
    def shapes(self) -> np.ndarray:
        return self.boxes

    @staticmethod
    def concatenate(parts: Sequence[Rows3D]) -> Rows3D:
        starts = np.cumsum([0, *map(len, parts)])

        def error(row: int, cause: str) -> MottrackError:
            part = int(np.searchsorted(starts, row, side="right")) - 1
            return parts[part].error(row - int(starts[part]), cause)

        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].arrays()}
        return parts[0].replace(error=error, **arrays)

    def named(self, *names: str) -> np.ndarray:
        """Which rows have one of these classes, in any letter case."""
        wanted = {name.lower() for name in names}
        return np.isin(self.names, [name for name in set(self.names.tolist()) if name.lower() in wanted])

    def check_boxes(self) -> None:
        usable = (abs(self.boxes) < MAX_COORDINATE).all(axis=1) & np.isfinite(self.scores)
        if not usable.all():
            raise self.error(int(usable.argmin()), f"the box and its score must be finite, within {MAX_COORDINATE:g}")
        if len(flat := np.flatnonzero((self.boxes[:, 4:] <= 0).any(axis=1))):
            size = " x ".join(f"{side:g}" for side in self.boxes[flat[0], 4:])
            raise self.error(int(flat[0]), f"the box is {size} m, so it has no volume")
