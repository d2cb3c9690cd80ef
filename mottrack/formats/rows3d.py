"""The 3D boxes of one sequence, whatever their layout."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mottrack.errors import MottrackError
from mottrack.limits import MAX_COORDINATE
from mottrack.results import TrackLog


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows3D:
    """One row a box, in the file's order. Frames count from 0, and ids are -1 on detections.

    boxes: (n, 7) x, y, z, yaw, l, w, h, with z up and at the centre. names: each row's class, as text.
    image_boxes: (n, 4) x1, y1, x2, y2 in px, and velocities: (n, 2); both NaN where unknown.
    hard: KITTI's truncated or unknowably occluded labels. points: nuScenes' count of returns, or -1.
    """

    error: Callable[[int, str], MottrackError] = field(repr=False)
    frames: np.ndarray
    ids: np.ndarray
    names: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    image_boxes: np.ndarray
    velocities: np.ndarray
    hard: np.ndarray
    points: np.ndarray

    @classmethod
    def of(cls, error: Callable[[int, str], MottrackError], frames: np.ndarray, **columns: np.ndarray) -> Self:
        """With defaults for the columns that a layout lacks."""
        count = len(frames)
        absent = {"ids": np.full(count, -1), "scores": np.ones(count), "points": np.full(count, -1)}
        absent |= {"image_boxes": np.full((count, 4), np.nan), "velocities": np.full((count, 2), np.nan)}
        return cls(error=error, frames=frames, **absent | {"hard": np.zeros(count, bool)} | columns)

    @classmethod
    def of_log(cls, log: TrackLog, role: str) -> Self:
        optional = {} if log.boxes is None else {"image_boxes": log.boxes}
        return cls.of(
            lambda row, cause: MottrackError(f"row {row} of the {role}: {cause}"),
            log.frames,
            ids=log.ids,
            names=log.labels().astype(str),
            boxes=boxes_of(log),
            scores=log.scores,
            **optional,
        )

    def __len__(self) -> int:
        return len(self.frames)

    def _arrays(self) -> Mapping[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if name != "error"}

    def take(self, rows: np.ndarray) -> Self:
        """The rows picked by an index array or a mask. Errors still name the right place."""
        picked, error = np.arange(len(self))[rows], self.error
        arrays = {name: value[picked] for name, value in self._arrays().items()}
        return dataclasses.replace(self, error=lambda row, cause: error(int(picked[row]), cause), **arrays)

    @staticmethod
    def concatenate(parts: Sequence[Rows3D]) -> Rows3D:
        starts = np.cumsum([0, *map(len, parts)])

        def error(row: int, cause: str) -> MottrackError:
            part = int(np.searchsorted(starts, row, side="right")) - 1
            return parts[part].error(row - int(starts[part]), cause)

        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()}
        return Rows3D(error=error, **arrays)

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


def boxes_of(log: TrackLog) -> np.ndarray:
    """(n, 7) x, y, z, yaw, l, w, h."""
    names = ("yaw", "l", "w", "h")
    if log.positions is None or log.positions.shape[1] != 3 or not set(names) <= set(log.extras):
        raise MottrackError("the log has no 3D boxes: positions with x, y and z, and the extras yaw, l, w and h")
    return np.column_stack([log.positions, *(log.extras[name] for name in names)])
