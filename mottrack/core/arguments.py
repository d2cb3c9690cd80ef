"""Checks of the arguments that every tracker takes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mottrack.errors import LimitError, MottrackError, SettingsError
from mottrack.limits import MAX_BOXES_PER_FRAME
from mottrack.settings import FRAME_RATES, in_range


def checked_fps(fps: Any) -> float:
    try:
        return in_range(float(fps), FRAME_RATES)
    except (TypeError, ValueError):
        raise SettingsError(f"fps is {fps!r}; it must be a number above 0") from None


def checked_time(time_s: Any) -> float:
    try:
        if math.isfinite(seconds := float(time_s)):
            return seconds
    except (TypeError, ValueError):
        pass
    raise MottrackError(f"time_s is {time_s!r}; it must be a finite number of seconds")


def frame_step(time_s: Any, last_s: float, frame_s: float) -> tuple[float, float]:
    """A frame's time, and the step to it. Without a time, it is one frame after the last."""
    if time_s is None:
        return last_s + frame_s if last_s > -math.inf else 0.0, frame_s
    if type(time_s) is float and -math.inf < last_s < time_s < math.inf:  # nearly always, and quicker than the checks
        return time_s, time_s - last_s
    return checked_step(time_s, last_s, frame_s)


def checked_step(time_s: Any, last_s: float, first_step_s: float, rounding_s: float = 0.0) -> tuple[float, float]:
    """The time as a float, and the step to it. A time within `rounding_s` of the last is the same moment."""
    time_s = checked_time(time_s)
    if time_s > last_s + rounding_s:
        return time_s, time_s - last_s if last_s > -math.inf else first_step_s
    if time_s < last_s - rounding_s:
        raise MottrackError(f"time_s is {time_s:.15g}; it must be finite, and not before the last, {last_s:.15g}")
    return last_s, 0.0


def room_for_boxes(count: int, columns: int) -> np.ndarray:
    """New rows for a frame that has outgrown a sensor's. They stop at the limit, so a larger frame comes here."""
    if count > MAX_BOXES_PER_FRAME:
        raise LimitError(f"a frame has {count:,} boxes; the limit is {MAX_BOXES_PER_FRAME:,}")
    return np.zeros((min(2 * count, MAX_BOXES_PER_FRAME), columns))
