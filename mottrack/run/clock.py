"""The one rule by which a source follows a saved run."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

_MOMENT_S = 1e-6


class Position(NamedTuple):
    """Where a saved run had got to. frames: of all its files. next_s: when the next is due, on the tracker's clock.

    origin: the latitude, longitude and altitude from which its poses count. wall_s: the date of a live run's `next_s`.
    """

    frames: int = 0
    next_s: float | None = None
    origin: tuple[float, float, float] | None = None
    wall_s: float | None = None

    def after_pause(self) -> Position:
        """For a live sensor, whose scene has gone on while no run was watching."""
        if self.next_s is None or self.wall_s is None:
            return self
        return self._replace(next_s=self.next_s + max(time.time() - self.wall_s, 0.0))

    def first_frame(self, first_row: int | None) -> int:
        """Where a file begins: after the saved frames if all its rows lie there, and else at its own start."""
        return self.frames if first_row is not None and first_row >= self.frames > 0 else 0


class Clock:
    """Takes a source's times to the tracker's. Times that go on stay; times that start again follow the saved ones.

    last_s: the tracker's time. first, first_s: the source's first frame, and its time. step_s: between its frames.
    lead_s: by how much another sensor's first measurement comes before that frame.
    """

    def __init__(
        self, saved: Position, last_s: float, first_s: float, step_s: float, *, first: int = 0, lead_s: float = 0.0
    ) -> None:
        self.first, self.first_s = first, first_s
        self._frames_before = saved.frames - first
        self.offset_s = 0.0
        if first_s - lead_s <= last_s:
            due_s = last_s + step_s if saved.next_s is None else saved.next_s
            self.offset_s = float(max(due_s, last_s + lead_s + _MOMENT_S) - first_s)

    @staticmethod
    def unshifted() -> Clock:
        return Clock(Position(), -math.inf, 0.0, 0.0)

    def position(self, frame_count: int, end_s: float) -> Position:
        """After a source with so many frames. end_s: when its next would be."""
        return Position(self._frames_before + frame_count, float(end_s + self.offset_s))
