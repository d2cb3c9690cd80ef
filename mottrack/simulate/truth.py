"""Where a scenario's targets really are."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Truth:
    """states: (times, targets, 4) x, y, vx, vy relative to the sensor, NaN while a target is absent.

    sizes: (targets, 3) length, width, height. rcs: (targets,) in dBsm. kinds: each target's class.
    """

    times_s: np.ndarray
    states: np.ndarray
    sizes: np.ndarray
    rcs: np.ndarray
    kinds: tuple[str, ...]

    def at(self, times_s: np.ndarray) -> Truth:
        """The same targets at other times."""
        series = self.states.reshape(len(self.states), -1).T
        columns = [np.interp(times_s, self.times_s, values, left=np.nan, right=np.nan) for values in series]
        states = np.reshape(np.transpose(columns), (len(times_s), *self.states.shape[1:]))
        return dataclasses.replace(self, times_s=times_s, states=states)

    def headings(self, ego_velocity: tuple[float, ...] = (0.0, 0.0)) -> np.ndarray:
        """(times, targets) the direction of travel over the ground, or 0 at rest."""
        return np.arctan2(self.states[..., 3] + ego_velocity[1], self.states[..., 2] + ego_velocity[0])

    def corners(self, ego_velocity: tuple[float, ...] = (0.0, 0.0)) -> np.ndarray:
        """(times, targets, 4) the corners of each footprint, as x + iy."""
        own = _CORNERS.real * self.sizes[:, :1] + 1j * _CORNERS.imag * self.sizes[:, 1:2]
        centres = self.states[..., 0] + 1j * self.states[..., 1]
        return centres[..., None] + np.exp(1j * self.headings(ego_velocity))[..., None] * own
