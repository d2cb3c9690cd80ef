"""When each frame of a recording was taken."""

from __future__ import annotations

import bisect
from collections import Counter
from dataclasses import dataclass

import numpy as np

from mottrack.errors import SettingsError

_ROUNDING_S = 1e-6
_FEW_TIMES, _LARGEST_STRIDE = 4, 5
_EARLIEST_DATE_S = 1e8  # a time beyond three years is a date
LATE_STEPS = 10  # a time that goes back by more usual steps than this is a clock that wrapped, not a late one


def usual_step(values: np.ndarray) -> float:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(values[np.isfinite(values)])
    return float(np.quantile(steps[steps > 0], 0.5, method="lower")) if (steps > 0).any() else 0.0


def seem_frames(times: np.ndarray) -> bool:
    """Whether these count up from about 0 in small whole steps, as frames do and few clocks."""
    times = times[np.isfinite(times)]
    is_count = len(times) > _FEW_TIMES and not (times % 1).any() and times.min() < _EARLIEST_DATE_S
    return bool(is_count and 0 < usual_step(times) <= _LARGEST_STRIDE)


def steadied(times_s: np.ndarray, skipped: Counter[str]) -> np.ndarray:
    """Times in recorded order, going on where the clock wrapped, and NaN where one stands far from both neighbours."""
    times_s = np.where(np.isfinite(times_s), times_s, np.nan)
    step, known = usual_step(times_s), np.flatnonzero(np.isfinite(times_s))
    far = LATE_STEPS * step
    before, middle, after = times_s[known[:-2]], times_s[known[1:-1]], times_s[known[2:]]
    times_s[known[1:-1][(after >= before) & ((middle > after + far) | (middle < before - far))]] = np.nan
    known = np.flatnonzero(np.isfinite(times_s))
    steps = np.diff(times_s[known])
    wraps = steps < -far
    if wraps.any():
        times_s[known[1:]] += np.cumsum(np.where(wraps, step - steps, 0.0))
        skipped["backward jump of the clock"] += int(wraps.sum())
    return times_s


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

    def span_s(self, part: range) -> tuple[float, float]:
        """When these frames begin, and when the next would be."""
        return float(self.times_of(part.start)), float(self.times_of(part.stop))

    def frames_between(self, start_s: float | None, end_s: float | None) -> range:
        """The frames from `start_s` on and before `end_s`, both counted from the first frame."""
        frames, origin_s = range(self.frame_count), float(self.times_of(0))

        def first_from(time_s: float) -> int:
            return bisect.bisect_left(
                frames, origin_s + time_s - _ROUNDING_S, key=lambda frame: float(self.times_of(frame))
            )

        part = frames[first_from(start_s) if start_s else 0 : None if end_s is None else first_from(end_s)]
        if frames and not part:
            length_s = self.end_s - origin_s
            raise SettingsError(f"--start and --end leave no frame of the recording, which lasts {length_s:.1f} s")
        return part
