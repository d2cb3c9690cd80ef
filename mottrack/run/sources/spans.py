"""A file's rows, frame by frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mottrack.formats.timing import Timing

_BLOCK = 4096  # frames whose times and rows are looked up at once
_LONG_GAP = 10_000  # empty frames, after which the tracker takes the rest of a gap in one step


def frame_spans(
    frame_of_row: np.ndarray, timing: Timing, part: range, tracker: Callable[[], Any] | None = None, lead: int = 2
) -> Iterator[tuple[int, float, int, int]]:
    """Each frame of the part, with its time and its range of rows, which are in frame order.

    tracker: gives the running one. With it, long stretches in which nothing can happen are left out, up to `lead`
    frames before the next row.
    """
    frame, count, empty = part.start, part.stop, 0
    while frame < count:
        block = np.arange(frame, min(frame + _BLOCK, count) + 1)
        edges = np.searchsorted(frame_of_row, block).tolist()
        yield from zip(block.tolist(), timing.times_of(block[:-1]).tolist(), edges, edges[1:], strict=False)
        frame = int(block[-1])
        empty = empty + _BLOCK if edges[0] == edges[-1] else 0
        if tracker is not None and _may_skip(tracker(), empty):
            next_row = int(frame_of_row[edges[-1]]) if edges[-1] < len(frame_of_row) else count
            frame = max(frame, min(next_row, count) - lead)


def _may_skip(tracker: Any, empty: int) -> bool:
    ages_by_time = tracker.settings.lifecycle.max_age is None
    return tracker.idle or (ages_by_time and empty > _LONG_GAP)
