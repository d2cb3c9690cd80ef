"""When each frame of a recording was taken."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


def usual_step(values: np.ndarray) -> float:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(values[np.isfinite(values)])
    return float(np.quantile(steps[steps > 0], 0.5, method="lower")) if (steps > 0).any() else 0.0


@dataclass(frozen=True, eq=False)
class Timing:
    """known_frames, known_times_s: frames whose times are recorded. Beyond them, frames follow at `fps`."""

    fps: float
    frame_count: int
    known_frames: np.ndarray
    known_times_s: np.ndarray

    @staticmethod
    def steady(fps: float, frame_count: int) -> Timing:
        return Timing(fps, frame_count, np.zeros(1, int), np.zeros(1))

    def times_of(self, frames: np.ndarray | int) -> np.ndarray:
        inside = np.clip(frames, self.known_frames[0], self.known_frames[-1])
        return np.interp(inside, self.known_frames, self.known_times_s) + (frames - inside) / self.fps

    @property
    def end_s(self) -> float:
        """When the frame after the last would be."""
        return float(self.times_of(self.frame_count))
