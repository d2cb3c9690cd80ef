"""When each frame of a live source was taken: by its own stamps while they are credible, and else by its arrival."""

from __future__ import annotations

from typing import NamedTuple

_LEAST_STEP_S = 1e-3
_MOST_LEAP_S = 5.0  # by which stamps may outrun the wait for their frame, before they are taken to have jumped
_WINDOW_S, _WINDOW_FRAMES = 2.0, 10  # over which the two clocks are compared, at the least
_AWAITED_SHARE = 0.8  # of those frames; with fewer they come in bursts, or we lag, and arrivals say nothing
_RATE_SLACK = 0.2


class Arrival(NamedTuple):
    """stamp_s: None where the source has no clock. was_awaited: it did not lie ready in a buffer."""

    stamp_s: float | None
    at_s: float
    was_awaited: bool


class StreamClock:
    """Times count from the first frame, never go back, and run on across a dropped connection.

    speed: how fast the stamps ran, once that has proved false. Relays stamp a camera without a clock at 25 fps.
    """

    def __init__(self) -> None:
        self.speed: float | None = None
        self._time_s = 0.0
        self._last: Arrival | None = None
        self._window: list[Arrival] = []

    def restart(self) -> None:
        """The next stamp has nothing to do with the last."""
        self._last = self._last and self._last._replace(stamp_s=None)

    def time_of(self, arrival: Arrival) -> float:
        last, self._last = self._last, arrival
        if last is None:
            return 0.0
        step_s = arrival.at_s - last.at_s
        if self.speed is None and arrival.stamp_s is not None and last.stamp_s is not None:
            stamped_s = arrival.stamp_s - last.stamp_s
            if 0 < stamped_s < step_s + _MOST_LEAP_S:
                self._compare(arrival)
                self._time_s += stamped_s
                return self._time_s
        self._window.clear()
        self._time_s += max(step_s, _LEAST_STEP_S)
        return self._time_s

    def _compare(self, arrival: Arrival) -> None:
        window = self._window
        window.append(arrival)
        if len(window) < _WINDOW_FRAMES or arrival.at_s - window[0].at_s < _WINDOW_S:
            return
        speeds = sorted(
            (after.stamp_s - before.stamp_s) / (after.at_s - before.at_s)
            for before, after in zip(window, window[len(window) // 4 :], strict=False)
            if before.stamp_s is not None and after.stamp_s is not None and after.at_s > before.at_s
        )
        is_paced = sum(each.was_awaited for each in window) >= _AWAITED_SHARE * len(window)
        # A stall slows some of these stretches, and a false clock all of them.
        if is_paced and speeds and (speeds[-1] < 1 - _RATE_SLACK or speeds[0] > 1 + _RATE_SLACK):
            self.speed = speeds[len(speeds) // 2]
        window.clear()
