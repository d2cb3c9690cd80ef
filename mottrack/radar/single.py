"""`TargetFilter`: the classic chain's filter for one target, without association."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mottrack.compiled import Stage
from mottrack.core.pairs import PAIR
from mottrack.errors import MottrackError
from mottrack.radar.classic.filters import correct_modes, expect
from mottrack.radar.classic.motion import KF, STATE, new_design, predict_states
from mottrack.radar.settings import ChainSettings


class TargetFilter:
    """One target's x, y, vx, vy, seen from the origin.

    state, std: where it starts, and how sure that is. motion: cv, ca, ctrv or imm. filter: kf, ekf or ukf.
    acceleration, jerk, turning: densities of white noise, in m²/s³, m²/s⁵ and rad²/s³.
    """

    def __init__(
        self,
        state: Sequence[float],
        std: Sequence[float],
        *,
        motion: Any = "cv",
        filter: Any = "ekf",
        acceleration: float = 1.0,
        jerk: float = 2.0,
        turning: float = 0.05,
    ) -> None:
        chosen = ChainSettings(motion=motion, filter=filter)
        numbers = np.array([*state, *std, acceleration, jerk, turning], dtype=float)
        if len(state) != 4 or len(std) != 4 or not np.isfinite(numbers).all() or (numbers[4:] <= 0).any():
            raise MottrackError("state and std must be finite x, y, vx, vy, and std and the noises above 0")
        self._design = new_design(str(chosen.motion), str(chosen.filter), acceleration, jerk, turning, (0, 0))
        self._states = np.zeros(1, STATE)
        design, own = self._design[0], self._states[0]
        variances, modes = design["first_variances"].copy(), slice(int(design["first_mode"]), int(design["end_mode"]))
        own["mean"] = own["means"][:, :4] = state
        variances[:, :4] = np.square(std)
        own["cov"], own["covs"] = np.diag(np.square(std)), variances[:, :, None] * np.eye(6)
        own["chances"][modes] = 1 / (modes.stop - modes.start)

    @property
    def x(self) -> np.ndarray:
        """x, y, vx, vy."""
        return self._states["mean"][0].copy()

    @property
    def P(self) -> np.ndarray:
        return self._states["cov"][0].copy()

    @property
    def mode_chances(self) -> np.ndarray:
        """The probabilities of cv, ca and ctrv."""
        return self._states["chances"][0].copy()

    def predict(self, dt_s: float) -> None:
        if not 0 <= dt_s < math.inf:
            raise MottrackError(f"dt_s is {dt_s:g}; it must be finite, and at least 0")
        if dt_s:
            predict_states.unchecked(self._states, 1, self._design, dt_s)

    def update(self, measurement: Sequence[float], std: Sequence[float]) -> None:
        """Absorb range, azimuth and optionally Doppler, with the standard deviation of each."""
        z, variances = _checked(measurement, std)
        polar = self._design["filter"][0] != KF
        noise = np.diag(variances[:2])
        if not polar:
            cos, sin = math.cos(z[1]), math.sin(z[1])
            jacobian = np.array([[cos, -z[0] * sin], [sin, z[0] * cos]])
            z[:2], noise = (z[0] * cos, z[0] * sin), jacobian @ noise @ jacobian.T
        _update.unchecked(
            self._states, self._design, z[None], polar, noise[0, 0], noise[0, 1], noise[1, 1], variances[2]
        )

    def update_position(self, position: Sequence[float], std: float) -> None:
        """Absorb x and y, as a lidar gives them."""
        z, variances = _checked(position, (std, std))
        _update.unchecked(self._states, self._design, z[None], False, variances[0], 0.0, variances[1], math.inf)


def _checked(measurement: Sequence[float], std: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    if not (2 <= len(measurement) == len(std) <= 3 and np.isfinite([measurement, std]).all() and min(std) > 0):
        raise MottrackError("a measurement must be two or three finite numbers, with a std above 0 for each")
    return np.array([*measurement, math.nan][:3], dtype=float), np.square([*std, math.inf][:3], dtype=float)


@Stage
def _update(
    states: np.ndarray, designs: np.ndarray, z: np.ndarray, polar: bool, xx: float, xy: float, yy: float, doppler: float
) -> None:
    pairs = np.empty(1, PAIR)
    pairs[0].detection, pairs[0].weight = 0, 1.0
    expect(states[0], designs[0], 0.0, 0.0, polar, (xx, xy, yy, doppler))
    correct_modes(states[0], designs[0], z, pairs, polar)
