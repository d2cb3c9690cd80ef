"""Measurements that arrive out of order, put back in time order within a stated delay."""

from __future__ import annotations

import heapq
import math
from typing import Any

import numpy as np


class DelayLine:
    """Holds each item until one that is `max_delay_s` newer has come. `late` counts those that missed their turn."""

    def __init__(self, max_delay_s: float) -> None:
        self.max_delay_s = max_delay_s
        self.waiting: list[tuple[float, int, int, Any]] = []  # a heap of time, rank, order of arrival, item
        self.newest_s, self.arrived, self.late = -math.inf, 0, 0

    def push(self, time_s: float, rank: int, item: Any, done_s: float) -> None:
        """rank: of items with one time, the lower goes first. done_s: the time of the last item that was used."""
        if time_s < done_s:
            self.late += 1
            return
        self.newest_s, self.arrived = max(self.newest_s, time_s), self.arrived + 1
        heapq.heappush(self.waiting, (time_s, rank, self.arrived, item))

    def release(self, everything: bool = False) -> list[tuple[float, int, Any]]:
        """The time, rank and item of each whose wait is over, oldest first."""
        ready = []
        while self.waiting and (everything or self.waiting[0][0] + self.max_delay_s <= self.newest_s):
            time_s, rank, _, item = heapq.heappop(self.waiting)
            ready.append((time_s, rank, item))
        return ready

    def snapshot(self) -> dict[str, np.ndarray]:
        waiting = sorted(self.waiting)
        fields = {f"waiting.{place}": np.array(entry[3]) for place, entry in enumerate(waiting)}
        return fields | {
            "waiting.times_s": np.array([entry[0] for entry in waiting]),
            "waiting.ranks": np.array([entry[1] for entry in waiting]),
            "waiting.newest_s": np.array(self.newest_s),
            "waiting.late": np.array(self.late),
        }
