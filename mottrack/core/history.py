"""Collect a run's frames, and give each confirmed track the frames from before its confirmation."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.core.table import grown
from mottrack.results import CLASS, DETECTION, ID, SCORE, SERIAL, FrameResult


class History:
    def __init__(self, columns: int) -> None:
        self._rows = np.zeros((1024, columns))
        self._stamps = np.zeros((1024, 2))
        self._count = 0

    def add(self, frame: int, result: FrameResult) -> None:
        """Keep one frame's rows, which may include tentative tracks with the id 0."""
        start, self._count = self._count, self._count + len(result.rows)
        if self._count > len(self._rows):
            self._rows, self._stamps = grown(self._rows, self._count), grown(self._stamps, self._count)
        self._rows[start : self._count] = result.rows
        self._stamps[start : self._count] = frame, result.time_s

    def finish(self) -> tuple[np.ndarray, dict[str, Any]]:
        """The rows of tracks that were ever confirmed, by frame and id, and the fields that every `TrackLog` has."""
        rows, stamps = self._rows[: self._count], self._stamps[: self._count]
        serials, confirmed = rows[:, SERIAL].astype(np.int64), rows[:, ID] > 0
        id_of_serial = np.zeros(serials.max(initial=0) + 1, np.int64)
        id_of_serial[serials[confirmed]] = rows[confirmed, ID]
        ids = id_of_serial[serials]
        order = np.lexsort((~confirmed, ids, stamps[:, 0]))
        order = order[ids[order] > 0]
        # With max_objects, a track's early frames can meet the last predictions of the one whose id it inherits.
        repeated = np.zeros(len(order), bool)
        repeated[1:] = (np.diff(ids[order]) == 0) & (np.diff(stamps[order, 0]) == 0)
        order = order[~repeated]
        rows = rows[order]
        return rows, {
            "frames": stamps[order, 0].astype(np.int64),
            "times_s": stamps[order, 1],
            "ids": ids[order],
            "scores": rows[:, SCORE],
            "classes": rows[:, CLASS].astype(np.int64),
            "detection_index": rows[:, DETECTION].astype(np.int64),
        }
