"""Collect a run's frames, and give each confirmed track the frames from before its confirmation."""

from __future__ import annotations

from array import array
from itertools import pairwise
from typing import Any

import numpy as np

from mottrack.results import CLASS, DETECTION, ID, SCORE, SERIAL, FrameResult

_ROWS_AT_ONCE = 10_000


class History:
    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._rows, self._stamps = bytearray(), array("d")  # these grow in place, so no second copy is ever held

    def add(self, frame: int, result: FrameResult) -> None:
        """Keep the next frame's rows, which may include tentative tracks with the id 0."""
        if count := len(result.rows):
            self._rows += result.rows.data
            self._stamps.extend((frame, result.time_s, count))

    def finish(self) -> tuple[np.ndarray, dict[str, Any]]:
        """The rows of tracks that were ever confirmed, by frame and id, and the fields that every `TrackLog` has.

        They are sorted in place, so call it once.
        """
        rows, stamps = np.frombuffer(self._rows).reshape(-1, self._columns), np.frombuffer(self._stamps).reshape(-1, 3)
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
            "scores": rows[:, SCORE],
            "classes": rows[:, CLASS].astype(np.int64),
            "detection_index": rows[:, DETECTION].astype(np.int64),
        }
