"""The sink that keeps a whole run, and gives each confirmed track the frames from before its confirmation."""

from __future__ import annotations

from array import array
from itertools import pairwise
from typing import Any

import numpy as np

from mottrack.core.wrapper import SensorTracker
from mottrack.results import CLASS, DETECTION, ID, SCORE, SERIAL, FrameResult, TrackLog
from mottrack.run.loop import Step

_ROWS_AT_ONCE = 10_000


class History:
    def __init__(self, tracker: SensorTracker[Any]) -> None:
        self._tracker = tracker
        self._rows, self._stamps = bytearray(), array("d")  # these grow in place, so no second copy is ever held

    def add(self, step: Step, tracks: FrameResult) -> None:
        """The rows may include tentative tracks, with the id 0."""
        rows = tracks.rows
        if count := len(rows):
            self._rows.extend(rows)
            self._stamps.extend((step.frame, step.time_s, count))

    def to_log(self) -> TrackLog:
        """The tracks that were ever confirmed, by frame and id. It empties the history."""
        latest = self._tracker.tracks()
        rows, shared = self._confirmed_rows(latest.rows.shape[1])
        own = type(latest)(rows, len(rows), latest.time_s, latest.class_names).own_fields()
        # Copies, so that the rows' memory is free for look-ahead.
        columns = {name: np.array(column) for name, column in own.items() if name != "extras"}
        extras = {name: np.array(column) for name, column in own.get("extras", {}).items()}
        return TrackLog(**shared, **columns, extras=extras, class_names=latest.class_names)

    def _confirmed_rows(self, width: int) -> tuple[np.ndarray, dict[str, Any]]:
        """Sorted in place, with the fields that every `TrackLog` has."""
        rows, stamps = np.frombuffer(self._rows).reshape(-1, width), np.frombuffer(self._stamps).reshape(-1, 3)
        self._rows, self._stamps = bytearray(), array("d")
        stamps = np.repeat(stamps[:, :2], stamps[:, 2].astype(np.int64), axis=0)
        serials, confirmed = np.unique(rows[:, SERIAL]), rows[:, ID] > 0
        tracks, id_of_track = serials.searchsorted(rows[:, SERIAL]), np.zeros(len(serials), np.int64)
        id_of_track[tracks[confirmed]] = rows[confirmed, ID]
        ids = id_of_track[tracks]
        order = np.lexsort((~confirmed, ids, stamps[:, 0]))
        order = order[ids[order] > 0]
        # With max_objects, a track's early frames can meet the last predictions of the one whose id it inherits.
        repeated = np.zeros(len(order), bool)
        repeated[1:] = (np.diff(ids[order]) == 0) & (np.diff(stamps[order, 0]) == 0)
        order = order[~repeated]
        frames = stamps[order, 0].astype(np.int64)
        for start, stop in pairwise([*frames.searchsorted(frames[::_ROWS_AT_ONCE]), len(order)]):  # whole frames
            rows[start:stop] = rows.take(order[start:stop], axis=0)
        rows = rows[: len(order)]
        return rows, {
            "frames": frames,
            "times_s": stamps[order, 1],
            "ids": ids[order],
            "scores": rows[:, SCORE].copy(),
            "classes": rows[:, CLASS].astype(np.int64),
            "detection_index": rows[:, DETECTION].astype(np.int64),
        }
