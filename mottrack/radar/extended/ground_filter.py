"""The Kalman filter of an extended track: constant velocity on the ground, corrected one scalar at a time."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.records import Record, whole
from mottrack.core.table import Table
from mottrack.radar.model import PX, PY, VX, VY
from mottrack.radar.points import beam_to

Symmetric = tuple[float, float, float]  # xx, xy, yy
_DRIFT_S = 0.4
LONGEST_STEP_S = 1e4  # the variance after a longer one would swamp the precision of a float


class GroundMotion:
    def __init__(self, model: np.ndarray, front: np.ndarray) -> None:
        self.model, self.front = model, front

    def predict(self, table: Table, dt_s: float) -> None:
        if dt_s:
            _predict.unchecked(table.tracks, table.states, table.count, self.model, self.front, dt_s)


@kernel
def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@kernel
def inverted(matrix: Symmetric) -> tuple[Symmetric, float]:
    """The inverse, and the determinant."""
    xx, xy, yy = matrix
    determinant = xx * yy - xy * xy
    return (yy / determinant, -xy / determinant, xx / determinant), determinant


@kernel
def quadratic(matrix: Symmetric, x: float, y: float) -> float:
    return matrix[0] * x * x + 2 * matrix[1] * x * y + matrix[2] * y * y


@kernel
def principal_axes(matrix: Symmetric) -> tuple[float, float, float, float]:
    """The greater and the lesser eigenvalue, and the unit vector of the greater."""
    xx, xy, yy = matrix
    half = (xx - yy) / 2
    radius = math.sqrt(half * half + xy * xy)
    cos_double = half / radius if radius > 1e-12 else 1.0
    cos, sin = math.sqrt(max(1 + cos_double, 0.0) / 2), math.sqrt(max(1 - cos_double, 0.0) / 2)
    return (xx + yy) / 2 + radius, (xx + yy) / 2 - radius, cos, sin if xy >= 0 else -sin


@kernel
def absorb(state: Record, size: int, row: tuple[float, ...], pull: float, weight: float) -> float:
    """Correct the first `size` states with one measurement, whose row of H has all six entries.

    weight: 1 / its variance, which may be 0. pull: weight times its residual. Returns S / R.
    """
    mean, P = state.mean, state.cov
    h0, h1, h2, h3, h4, h5 = row
    cross = (
        P[0, 0] * h0 + P[0, 1] * h1 + P[0, 2] * h2 + P[0, 3] * h3 + P[0, 4] * h4 + P[0, 5] * h5,
        P[1, 0] * h0 + P[1, 1] * h1 + P[1, 2] * h2 + P[1, 3] * h3 + P[1, 4] * h4 + P[1, 5] * h5,
        P[2, 0] * h0 + P[2, 1] * h1 + P[2, 2] * h2 + P[2, 3] * h3 + P[2, 4] * h4 + P[2, 5] * h5,
        P[3, 0] * h0 + P[3, 1] * h1 + P[3, 2] * h2 + P[3, 3] * h3 + P[3, 4] * h4 + P[3, 5] * h5,
        P[4, 0] * h0 + P[4, 1] * h1 + P[4, 2] * h2 + P[4, 3] * h3 + P[4, 4] * h4 + P[4, 5] * h5,
        P[5, 0] * h0 + P[5, 1] * h1 + P[5, 2] * h2 + P[5, 3] * h3 + P[5, 4] * h4 + P[5, 5] * h5,
    )
    ratio = 1 + weight * (cross[0] * h0 + cross[1] * h1 + cross[2] * h2 + cross[3] * h3 + cross[4] * h4 + cross[5] * h5)
    pull, weight = pull / ratio, weight / ratio
    for i in range(size):
        mean[i] += cross[i] * pull
        for j in range(size):
            P[i, j] -= cross[i] * cross[j] * weight
    return ratio


@kernel
def absorb_pair(state: Record, size: int, first: int, information: Symmetric, pull_x: float, pull_y: float) -> float:
    """Correct with measurements of the position (first = PX) or the velocity (VX), summed in information form.

    information: Σ Hᵀ R⁻¹ H. pull: Σ Hᵀ R⁻¹ residual. Returns |P before| / |P after|.
    """
    greater, lesser, cos, sin = principal_axes(information)
    start_x, start_y, ratio = state.mean[first], state.mean[first + 1], 1.0
    for weight, x, y in ((greater, cos, sin), (max(lesser, 0.0), -sin, cos)):
        done = x * (state.mean[first] - start_x) + y * (state.mean[first + 1] - start_y)
        row = (x, y, 0.0, 0.0, 0.0, 0.0) if first == PX else (0.0, 0.0, x, y, 0.0, 0.0)
        ratio *= absorb(state, size, row, x * pull_x + y * pull_y - weight * done, weight)
    return ratio


@kernel
def start_state(state: Record, model: Record, x: float, y: float, spread: Symmetric) -> None:
    """A track at x, y with the preset's shape, of unknown velocity, that no sensor has seen yet."""
    for i in range(6):
        state.mean[i] = 0.0
        for j in range(6):
            state.cov[i, j] = 0.0
    for i in range(len(state.partner_notes)):
        state.partner_notes[i] = 0.0
    state.mean[PX], state.mean[PY], state.birthplace[0], state.birthplace[1] = x, y, x, y
    state.cov[PX, PX], state.cov[PX, PY], state.cov[PY, PY] = spread
    state.cov[PY, PX], state.cov[VX, VX], state.cov[VY, VY] = spread[1], model.speed_x**2, model.speed_y**2
    state.extent[0], state.extent[1], state.extent[2] = model.length**2, 0.0, model.width**2
    state.doppler_spread, state.returns = model.doppler_spread**2, model.returns
    state.moved = state.held = state.bold = state.age_s = state.likely_s = state.radar_streak = state.radar_share = 0.0
    state.point = state.partner_row = -1.0
    for axis in range(2):
        state.drift[axis] = state.predicted[axis, 0] = state.predicted[axis, 1] = 0.0
    state.radar_s = state.partner_s = math.inf


@kernel
def _manoeuvre(state: Record, model: Record, axis: int, dt: float) -> float:
    """A factor on the acceleration's standard deviation: above 1 while the filter trails the object on this axis."""
    keep, learned = math.exp(-dt / _DRIFT_S), state.predicted[axis, 1] - state.cov[axis, axis]
    correction = (state.mean[axis] - state.predicted[axis, 0]) / math.sqrt(learned) if learned > 1e-12 else 0.0
    state.drift[axis] = keep * state.drift[axis] + math.sqrt(1 - keep**2) * min(max(correction, -3.0), 3.0)
    return math.sqrt(1 + model.alertness * max(state.drift[axis] ** 2 - 1, 0.0) ** 2)


@Stage
def _predict(
    tracks: np.ndarray, states: np.ndarray, count: int, models: np.ndarray, fronts: np.ndarray, dt_s: float
) -> None:
    model, front, dt = models[0], fronts[0], min(dt_s, LONGEST_STEP_S)
    size, survival, slowing = int(model.dimensions), math.exp(-dt / model.lifetime_s), math.exp(-dt * model.braking)
    for row in range(count):
        track, state = tracks[row], states[row]
        mean, P = state.mean, state.cov
        state.age_s += dt_s
        state.radar_s += dt_s
        state.partner_s += dt_s
        state.birthplace[0] -= front.ego[0] * dt
        state.birthplace[1] -= front.ego[1] * dt
        state.likely_s = state.likely_s + dt_s if track.evidence > 0 else 0.0
        if state.held:
            continue
        exists = max(survival * probability(track.evidence), 1e-9)
        track.evidence = math.log(exists / max(1 - exists, 1e-9))
        boost = _manoeuvre(state, model, whole(PX), dt), _manoeuvre(state, model, whole(PY), dt)
        if track.lost_s > 0.2:
            mean[VX], mean[VY] = mean[VX] * slowing, mean[VY] * slowing
        for axis in range(2):
            mean[axis] += dt * mean[2 + axis]
            for i in range(size):
                P[axis, i] += dt * P[2 + axis, i]
            for i in range(size):
                P[i, axis] += dt * P[i, 2 + axis]
        beam_x, beam_y, distance = beam_to(front, mean[PX], mean[PY])
        across, sway = (-beam_y, beam_x), model.sway * distance**2
        for i in range(2):
            P[i, i] += model.wander * dt
            for j in range(2):
                q = dt * boost[i] * boost[j] * (sway * across[i] * across[j] + (model.acceleration if i == j else 0.0))
                P[i, j] += q * dt * dt / 3
                P[i, 2 + j] += q * dt / 2
                P[2 + i, j] += q * dt / 2
                P[2 + i, 2 + j] += q
        for axis in range(2):
            state.predicted[axis, 0], state.predicted[axis, 1] = mean[axis], P[axis, axis]
        for i in range(size):  # rounding must not let the two triangles drift apart
            for j in range(i):
                P[i, j] = P[j, i]
