"""What a run's summary says of the radar: faults of its Doppler, and a preset that does not fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mottrack.recording import Recording

_ROOM_M, _RUNNING_MPS = 15.0, 4.0
_TRAFFIC_M, _TRAFFIC_MPS = 25.0, 7.0
_TELLING_POINTS = 100


class DopplerFindings(NamedTuple):
    """What the points' displacement has shown. max_doppler_mps: where it wraps, if it does and that is known."""

    is_reversed: bool
    wraps: bool
    max_doppler_mps: float | None


def describe_doppler(found: DopplerFindings) -> list[str]:
    if found.is_reversed:
        return ["The Doppler's sign is the opposite of the points' motion, and was turned; see --doppler-positive."]
    if found.wraps and found.max_doppler_mps:
        return [f"The Doppler wraps at {found.max_doppler_mps:.3g} m/s, and was unwrapped."]
    if found.wraps:
        return ["The Doppler wraps, so speeds come from displacement; --max-doppler-mps makes them more exact."]
    return []


def describe_preset(recording: Recording, preset: str) -> list[str]:
    """For a sensor at rest, whose moving points show what is before it."""
    speeds = abs(recording.points[:, 3])
    is_moving = speeds > 0.3
    if recording.ego_velocity is not None or np.count_nonzero(is_moving) < _TELLING_POINTS:
        return []
    ranges, speeds = recording.points[is_moving, 0], speeds[is_moving]
    if preset == "vehicles" and np.quantile(ranges, 0.9) < _ROOM_M and np.quantile(speeds, 0.9) < _RUNNING_MPS:
        return ["Nearly all that moves is near and slow, as people are; for them, give --preset people."]
    if preset == "people" and np.quantile(ranges, 0.75) > _TRAFFIC_M and np.median(speeds) > _TRAFFIC_MPS:
        return ["Most that moves is far and fast, as traffic is; for that, give --preset vehicles."]
    return []
