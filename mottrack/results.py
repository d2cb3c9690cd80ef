"""What trackers return: `Tracks` for one frame, and `TrackLog` for a whole run."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from mottrack.errors import MottrackError

if TYPE_CHECKING:
    import pandas as pd

Detections = TypeVar("Detections")

# Columns that the core fills for every sensor, in the array behind a frame's result. A tracker's own follow them.
ID, SERIAL, SCORE, CLASS, DETECTION, FIRST_OWN_COLUMN = range(6)
BOX = FIRST_OWN_COLUMN
BOX_VELOCITY = BOX + 4
BOX_COLUMNS = BOX_VELOCITY + 2
BOX3D_EXTRAS = ("yaw", "l", "w", "h")  # with the position, the extras of a log that make a 3D box

# The scale of a strength, which is a score as a share of the usual one, in tracking and in look-ahead alike.
MAX_STRENGTH = 1.15  # a score far above the usual one says no more
BELOW_LOWEST = 1.5  # where scores go negative, the lowest of them still has some strength


class FrameResult:
    """The confirmed tracks of one frame or scan. Fields are cut from one array on demand, so unused ones are free.

    table: a row for each of the tracker's tracks. The first `count` are the result, and the rest hold only an id.
    """

    __slots__ = ("_count", "_table", "class_names", "time_s")

    def __init__(self, table: np.ndarray, count: int, time_s: float, class_names: Mapping[int, str]) -> None:
        self._table = table
        self._count = count
        self.time_s = time_s
        self.class_names = class_names

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"{type(self).__name__}(time_s={self.time_s:g}, ids={self.ids.tolist()})"

    @property
    def rows(self) -> np.ndarray:
        return self._table[: self._count]

    @property
    def ids(self) -> np.ndarray:
        """(n,) integers from 1. An id is never given twice."""
        return self._table[: self._count, ID].astype(np.int64)

    @property
    def live_ids(self) -> set[int]:
        """The ids that can still appear: these tracks' and those of lost ones."""
        return set(self._table[:, ID].astype(np.int64).tolist()) - {0}

    @property
    def scores(self) -> np.ndarray:
        """(n,) confidence of each track."""
        return self._table[: self._count, SCORE]

    @property
    def classes(self) -> np.ndarray:
        """(n,) the class that each track was given most often, or -1 without classes."""
        return self._table[: self._count, CLASS].astype(np.int64)

    @property
    def detection_index(self) -> np.ndarray:
        """(n,) each track's row in the caller's array, or -1 where the track is predicted."""
        return self._table[: self._count, DETECTION].astype(np.int64)

    def own_fields(self) -> dict[str, Any]:
        """The fields of a `TrackLog` beyond those that every tracker has."""
        raise NotImplementedError

    def move_to(self, time_s: float) -> None:
        """Turn the tracks into predictions for another time, in place."""
        self.rows[:, DETECTION] = -1
        self.time_s = time_s

    def to_log(self, frame: int = 0) -> TrackLog:
        return TrackLog(
            frames=np.full(len(self), frame),
            times_s=np.full(len(self), self.time_s),
            ids=self.ids,
            scores=self.scores,
            classes=self.classes,
            detection_index=self.detection_index,
            class_names=self.class_names,
            **self.own_fields(),
        )

    def to_dataframe(self) -> pd.DataFrame:
        return self.to_log().to_dataframe().drop(columns="frame")


class Tracks(FrameResult):
    """The confirmed image tracks of one frame. A score is that of the track's latest detection."""

    __slots__ = ()

    @property
    def boxes(self) -> np.ndarray:
        """(n, 4) x1, y1, x2, y2 in pixels."""
        return self._table[: self._count, BOX:BOX_VELOCITY]

    @property
    def velocities(self) -> np.ndarray:
        """(n, 2) of the box centres, in pixels a second."""
        return self._table[: self._count, BOX_VELOCITY:]

    def own_fields(self) -> dict[str, Any]:
        return {"boxes": self.boxes, "velocities": self.velocities}

    def move_to(self, time_s: float) -> None:
        self.boxes[:] += np.tile(self.velocities * (time_s - self.time_s), 2)
        super().move_to(time_s)

    def to_supervision(self, detections: Detections) -> Detections:
        """The rows of supervision's `Detections` that a track took, with `tracker_id`. Masks and `data` stay.

        detections: those that `update` was given, or this frame's `KeyPoints`, which get the ids in their `data`.
        """
        given: Any = detections
        if not (hasattr(given, "tracker_id") or hasattr(given, "xy")):
            raise MottrackError(f"expected supervision's Detections or KeyPoints, not {type(given).__name__}")
        seen = np.flatnonzero(self.detection_index >= 0)
        seen = seen[np.argsort(self.detection_index[seen])]
        if len(seen) and self.detection_index[seen[-1]] >= len(given):
            raise MottrackError(f"these {len(given)} detections are not the ones that `update` was given")
        tracked = copy.copy(given[self.detection_index[seen]] if len(given) else given)
        if hasattr(tracked, "tracker_id"):
            tracked.tracker_id = self.ids[seen]
        else:
            tracked.data = {**tracked.data, "tracker_id": self.ids[seen]}
        return tracked


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrackLog:
    """The tracks of a whole run, from any sensor: one row for each track in each frame, in frame order.

    frames count from 0. classes are -1 where unknown. detection_index is the row among that frame's detections, or
    -1 where the row is predicted or filled. boxes: (n, 4) x1, y1, x2, y2 in px. positions: (n, 2 or 3) in m.
    velocities: (n, 2 or 3) of the positions where there are any, else of the box centres; per second.
    extras: further (n,) columns by name, which are carried along and written out.
    """

    frames: np.ndarray
    times_s: np.ndarray
    ids: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    detection_index: np.ndarray
    boxes: np.ndarray | None = None
    positions: np.ndarray | None = None
    velocities: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    class_names: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} rows, {self.track_count} tracks)"

    @property
    def observed(self) -> np.ndarray:
        """(n,) whether a sensor saw the track in that frame."""
        return self.detection_index >= 0

    @property
    def track_count(self) -> int:
        return len(np.unique(self.ids))

    @property
    def has_boxes3d(self) -> bool:
        return self.positions is not None and self.positions.shape[1] == 3 and set(BOX3D_EXTRAS) <= set(self.extras)

    @property
    def boxes3d(self) -> np.ndarray:
        """(n, 7) x, y, z, yaw, l, w, h."""
        if self.positions is None or not self.has_boxes3d:
            raise MottrackError("the log has no 3D boxes: positions with x, y and z, and the extras yaw, l, w and h")
        return np.column_stack([self.positions, *(self.extras[name] for name in BOX3D_EXTRAS)])

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows picked by an index array, a mask or a slice."""
        extras = {name: column[rows] for name, column in self.extras.items()}
        return self.replace(extras=extras, **{name: column[rows] for name, column in self._arrays().items()})

    @staticmethod
    def concatenate(logs: Sequence[TrackLog]) -> TrackLog:
        first = logs[0]
        extras = {name: np.concatenate([log.extras[name] for log in logs]) for name in first.extras}
        arrays = {name: np.concatenate([getattr(log, name) for log in logs]) for name in first._arrays()}
        names = {number: name for log in logs for number, name in log.class_names.items()}
        return first.replace(extras=extras, class_names=names, **arrays)

    def in_frame_order(self) -> Self:
        return self.take(np.lexsort((self.ids, self.frames)))

    def in_track_order(self) -> Self:
        return self.take(np.lexsort((self.frames, self.ids)))

    def at(self, frame: int) -> Self:
        """The rows of one frame."""
        start, stop = np.searchsorted(self.frames, (frame, frame + 1))
        return self.take(slice(start, stop))

    def by_track(self) -> Iterator[Self]:
        """Each track's rows, in order of id."""
        ordered = self.in_track_order()
        starts = np.unique(ordered.ids, return_index=True)[1]
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=False):
            yield ordered.take(slice(start, stop))

    def with_track_classes(self) -> Self:
        """With the class that each track has most often in all of its rows, for trackers that label frame by frame."""
        tracks = np.unique(self.ids, return_inverse=True)[1]
        classes, labels = np.unique(self.classes, return_inverse=True)
        ballots, votes = np.unique(tracks * len(classes) + labels, return_counts=True)
        voters, choices = np.divmod(ballots, max(len(classes), 1))
        order = np.argsort(np.where(classes[choices] >= 0, votes, 0), kind="stable")
        winners = np.zeros(tracks.max(initial=-1) + 1, np.int64)
        winners[voters[order]] = choices[order]  # the last write, with the most votes, stays
        return self.replace(classes=classes[winners[tracks]])

    def labels(self) -> np.ndarray:
        """(n,) each row's class as text: its name, else its number, and empty where there is none."""
        classes, inverse = np.unique(self.classes, return_inverse=True)
        names = [self.class_names.get(number, str(number)) if number >= 0 else "" for number in classes.tolist()]
        return np.array(names, dtype=object)[inverse]

    def columns(self) -> dict[str, np.ndarray]:
        """The log as the named columns of a CSV file. Frames count from 1 here."""
        columns = {"frame": self.frames + 1, "time_s": self.times_s, "id": self.ids}
        if self.positions is not None:
            columns.update(zip("xyz", self.positions.T, strict=False))
        elif self.boxes is not None:
            columns.update(_box_columns(self.boxes))
        if self.velocities is not None:
            columns.update(zip(("vx", "vy", "vz"), self.velocities.T, strict=False))
        if self.positions is not None and self.boxes is not None:
            columns.update(_box_columns(self.boxes))
        return columns | {"score": self.scores, "class": self.labels(), "observed": self.observed, **self.extras}

    def to_dataframe(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.columns())


def _box_columns(boxes: np.ndarray) -> dict[str, np.ndarray]:
    left, top, right, bottom = boxes.T
    return {"left": left, "top": top, "width": right - left, "height": bottom - top}
