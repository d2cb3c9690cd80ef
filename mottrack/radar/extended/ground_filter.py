"""The Kalman filter of an extended track: constant velocity on the ground, corrected one scalar at a time."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.records import Record, whole
from mottrack.core.table import Table
from mottrack.radar.front import beam_to, is_fixed, platform_step
from mottrack.radar.model import PX, PY, VX, VY

Symmetric = tuple[float, float, float]  # xx, xy, yy
_DRIFT_S = 0.4  # over which corrections in one direction add up
_SLIDE = 1.5  # of `wander`, along a long body, where the faces in sight change
_WHOLE_SIDED, _FACE_SIDED = 0.03, 0.1  # chance alone gives up to the first
_CAR_LENGTHS, _LORRY_LENGTHS = 1.4, 2.0  # no wave passes under or through a lorry
_SENIORITY = 0.5  # what has lasted is likely to last: this share of its age is added to its lifetime
_COASTING_S = 0.2  # lost for longer, a track slows down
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
        state.mean[i] = state.partner_notes[i] = 0.0
        for j in range(6):
            state.cov[i, j] = 0.0
    state.mean[PX], state.mean[PY], state.birthplace[0], state.birthplace[1] = x, y, x, y
    state.cov[PX, PX], state.cov[PX, PY], state.cov[PY, PY] = spread
    state.cov[PY, PX], state.cov[VX, VX], state.cov[VY, VY] = spread[1], model.speed_x**2, model.speed_y**2
    state.heading[0], state.heading[1], state.width = 1.0, 0.0, model.width
    state.doppler_spread, state.limbs, state.returns = model.doppler_spread**2, model.limbs, model.returns
    state.moved = state.held = state.stirring = state.age_s = state.top_speed = 0.0
    state.waits = state.support = state.judged = state.image = 0.0
    state.folded = state.doppler_offset = state.radar_streak = state.radar_share = state.denied_s = 0.0
    state.point = state.partner_row = -1.0
    for axis in range(2):
        state.reach[axis], state.kind_size[axis] = model.length / 2, 0.0
        state.drift[axis] = state.predicted[axis, 0] = state.predicted[axis, 1] = 0.0
    state.radar_s = state.partner_s = math.inf


@kernel
def length_of(state: Record) -> float:
    return state.reach[0] + state.reach[1]


@kernel
def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@kernel
def one_sided_share(state: Record, model: Record, front: Record) -> float:
    """From 0 for a body that the sensor sees whole, to 1 for one of which it sees the near faces."""
    is_large = model.drives * ramp(length_of(state) / model.length, _CAR_LENGTHS, _LORRY_LENGTHS)
    return max(ramp(front.one_sided, _WHOLE_SIDED, _FACE_SIDED), is_large)


@kernel
def speed_of(state: Record) -> float:
    return math.sqrt(state.mean[VX] ** 2 + state.mean[VY] ** 2)


@kernel
def velocity_variance(state: Record, x: float, y: float) -> float:
    """Along the unit vector x, y."""
    return quadratic((state.cov[VX, VX], state.cov[VX, VY], state.cov[VY, VY]), x, y)


@kernel
def _manoeuvre(state: Record, model: Record, axis: int, dt: float) -> float:
    """A factor on the acceleration's standard deviation: above 1 while the filter trails the object on this axis."""
    keep, learned = math.exp(-dt / _DRIFT_S), state.predicted[axis, 1] - state.cov[axis, axis]
    correction = (state.mean[axis] - state.predicted[axis, 0]) / math.sqrt(learned) if learned > 1e-12 else 0.0
    state.drift[axis] = keep * state.drift[axis] + math.sqrt(1 - keep**2) * min(max(correction, -3.0), 3.0)
    return math.sqrt(1 + model.alertness * max(state.drift[axis] ** 2 - 1, 0.0) ** 2)


@kernel
def _turn_heading(state: Record, dt: float) -> None:
    """A body swings into line with its path over about half its length, as a trailer does."""
    speed, heading = speed_of(state), state.heading
    if speed == 0:
        return
    way_x, way_y = state.mean[VX] / speed, state.mean[VY] / speed
    if speed <= 2 * math.sqrt(velocity_variance(state, way_x, way_y)):
        return
    state.top_speed = max(state.top_speed, speed)
    if way_x * heading[0] + way_y * heading[1] < 0:
        heading[0], heading[1] = -heading[0], -heading[1]
        state.reach[0], state.reach[1] = state.reach[1], state.reach[0]
    sureness = speed**2 / (speed**2 + 4 * velocity_variance(state, -way_y, way_x))
    rate = sureness * min(2 * speed * dt / length_of(state), 1.0)
    x, y = heading[0] + rate * (way_x - heading[0]), heading[1] + rate * (way_y - heading[1])
    norm = math.sqrt(x * x + y * y)
    heading[0], heading[1] = x / norm, y / norm


@kernel
def _move_on(state: Record, model: Record, front: Record, dt: float) -> None:
    mean, P, size = state.mean, state.cov, int(model.dimensions)
    boost = _manoeuvre(state, model, whole(PX), dt), _manoeuvre(state, model, whole(PY), dt)
    for axis in range(2):
        mean[axis] += dt * mean[2 + axis]
        for i in range(size):
            P[axis, i] += dt * P[2 + axis, i]
        for i in range(size):
            P[i, axis] += dt * P[i, 2 + axis]
    beam_x, beam_y, distance = beam_to(front, mean[PX], mean[PY])
    across, sway = (-beam_y, beam_x), model.sway * distance**2
    along, length = (state.heading[0], state.heading[1]), length_of(state)
    slide = model.wander * dt * max(length**2 - state.width**2, 0.0) * _SLIDE * one_sided_share(state, model, front)
    for i in range(2):
        P[i, i] += model.wander * dt * state.width**2
        for j in range(2):
            q = dt * boost[i] * boost[j] * (sway * across[i] * across[j] + (model.acceleration if i == j else 0.0))
            P[i, j] += q * dt * dt / 3 + slide * along[i] * along[j]
            P[i, 2 + j] += q * dt / 2
            P[2 + i, j] += q * dt / 2
            P[2 + i, 2 + j] += q


@kernel
def _follow_platform(state: Record, size: int, front: Record, dt: float) -> None:
    """Into the platform's new axes."""
    shift_x, shift_y, cos, sin = platform_step(front, dt)
    for place in (state.mean[PX : PY + 1], state.birthplace[:]):
        x, y = place[0] - shift_x, place[1] - shift_y
        place[0], place[1] = cos * x + sin * y, cos * y - sin * x
    if sin == 0:
        return
    for vector in (state.mean[VX : VY + 1], state.heading[:]):
        vector[0], vector[1] = cos * vector[0] + sin * vector[1], cos * vector[1] - sin * vector[0]
    P = state.cov
    for x in (PX, VX):
        for i in range(size):
            P[x, i], P[x + 1, i] = cos * P[x, i] + sin * P[x + 1, i], cos * P[x + 1, i] - sin * P[x, i]
        for i in range(size):
            P[i, x], P[i, x + 1] = cos * P[i, x] + sin * P[i, x + 1], cos * P[i, x + 1] - sin * P[i, x]


@Stage
def _predict(
    tracks: np.ndarray, states: np.ndarray, count: int, models: np.ndarray, fronts: np.ndarray, dt_s: float
) -> None:
    model, front, dt = models[0], fronts[0], min(dt_s, LONGEST_STEP_S)
    size, slowing = int(model.dimensions), math.exp(-dt * model.braking)
    for row in range(count):
        track, state = tracks[row], states[row]
        mean, P = state.mean, state.cov
        state.age_s += dt_s
        state.radar_s += dt_s
        state.partner_s += dt_s
        if not state.held:
            lifetime_s = model.lifetime_s + _SENIORITY * track.seen_s
            exists = max(math.exp(-dt / lifetime_s) * probability(track.evidence), 1e-9)
            track.evidence = math.log(exists / max(1 - exists, 1e-9))
            if track.lost_s > _COASTING_S:
                mean[VX], mean[VY] = mean[VX] * slowing, mean[VY] * slowing
            _turn_heading(state, dt)
            _move_on(state, model, front, dt)
        if not is_fixed(front):
            _follow_platform(state, size, front, dt)
        for axis in range(2):
            state.predicted[axis, 0], state.predicted[axis, 1] = mean[axis], P[axis, axis]
        for i in range(size):  # rounding must not let the two triangles drift apart
            for j in range(i):
                P[i, j] = P[j, i]
