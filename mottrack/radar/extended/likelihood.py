"""How well a point fits an extended track, and how a track's share of the points corrects it.

Returns lie evenly along a line through the body, blurred by its width and the sensor's noise. Most have the body's
Doppler. The rest, from wheels or limbs, have anything from none to twice that.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.radar.extended.ground_filter import (
    Symmetric,
    absorb_pair,
    inverted,
    length_of,
    quadratic,
    velocity_variance,
)
from mottrack.radar.front import (
    BEAM_X,
    BEAM_Y,
    HAS_DOPPLER,
    OVER_GROUND,
    X,
    Y,
    beam_to,
    position_noise,
    sensor_velocity,
    wrapped,
)
from mottrack.radar.model import PX, PY, VX, VY

GATE = 20.0  # squared distance; beyond it a point's likelihood is nothing beside clutter's
SOFTNESS = 0.1  # of a body's length: the blur of its ends
_FOLDED_MPS = 0.3  # by which the Doppler may change between scans, while it is not tied to the velocity
_OUTRUN_STD = 4.0  # of the summed corrections, which neither chance nor braking reaches while the Doppler is right
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class View(NamedTuple):
    """What all the points of one track have in common."""

    noise: Symmetric  # of the sensor, there
    blur: Symmetric  # of a return about the body's line, with the doubt of the track's position
    precision: Symmetric  # the inverse of that
    peak: float  # of the density across the line
    along_std: float
    beam_x: float
    beam_y: float
    real_share: float  # of a return's offset across the beam; the rest is noise
    doppler_variance: float  # of a return of the body, without the doubt of the velocity


@kernel
def along_and_across(state: Record, along: float, across: float) -> Symmetric:
    """The covariance that has these variances along the heading and across it."""
    x, y = state.heading[0], state.heading[1]
    return across + (along - across) * x * x, (along - across) * x * y, across + (along - across) * y * y


@kernel
def body_spread(state: Record) -> Symmetric:
    """The covariance of the returns about their middle."""
    return along_and_across(state, state.reach[0] * state.reach[1] / 3, state.width**2 / 12)


@kernel
def summed(first: Symmetric, second: Symmetric) -> Symmetric:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@kernel
def position_doubt(state: Record) -> Symmetric:
    return state.cov[PX, PX], state.cov[PX, PY], state.cov[PY, PY]


@kernel
def view_of(state: Record, front: Record) -> View:
    beam_x, beam_y, distance = beam_to(front, state.mean[PX], state.mean[PY])
    noise, doubt = position_noise(front, beam_x, beam_y, distance), position_doubt(state)
    ends = (SOFTNESS * length_of(state)) ** 2
    blur = summed(summed(noise, doubt), along_and_across(state, ends, state.width**2 / 12))
    precision, determinant = inverted(blur)
    along_std = 1 / math.sqrt(quadratic(precision, state.heading[0], state.heading[1]))
    real_share = quadratic(summed(body_spread(state), doubt), -beam_y, beam_x)
    real_share /= real_share + quadratic(noise, -beam_y, beam_x)
    ego_x, ego_y = sensor_velocity(front)
    speed_across = (state.mean[VY] - ego_y) * beam_x - (state.mean[VX] - ego_x) * beam_y
    variance = front.doppler_std**2 + state.doppler_spread + real_share * (front.azimuth_std * speed_across) ** 2
    peak = along_std / (_ROOT_TWO_PI * math.sqrt(determinant))
    return View(noise, blur, precision, peak, along_std, beam_x, beam_y, real_share, variance)


@kernel
def _below(deviations: float) -> float:
    """The normal distribution function, to within a percent of its range."""
    if abs(deviations) > 3:
        tail = 0.00135 * math.exp((9 - deviations**2) / 2) if abs(deviations) < 6 else 0.0
        return 1 - tail if deviations > 0 else tail
    return 1 / (1 + math.exp(-deviations * (1.5976 + 0.0706 * deviations**2)))


@kernel
def fit_place(state: Record, view: View, x: float, y: float) -> tuple[float, float]:
    """The density of the track's returns at a place, for each m², and its squared distance from the body."""
    dx, dy, precision = x - state.mean[PX], y - state.mean[PY], view.precision
    pull_x, pull_y = precision[0] * dx + precision[1] * dy, precision[1] * dx + precision[2] * dy
    along = (pull_x * state.heading[0] + pull_y * state.heading[1]) * view.along_std  # in standard deviations
    across_squared = pull_x * dx + pull_y * dy - along**2
    behind, ahead = (1 - SOFTNESS) * state.reach[0], (1 - SOFTNESS) * state.reach[1]
    past_back, past_front = -along - behind / view.along_std, along - ahead / view.along_std
    distance = across_squared + max(past_back, past_front, 0.0) ** 2
    if distance > GATE:
        return 0.0, distance
    # The two parts balance about the middle, so the shorter holds more of the returns.
    middle = _below(along)
    line = behind / ahead * (middle - _below(past_front)) + ahead / behind * (_below(-past_back) - middle)
    return view.peak * math.exp(-across_squared / 2) * max(line, 0.0) / (behind + ahead), distance


@kernel
def doppler_residual(
    state: Record, view: View, front: Record, rows: np.ndarray, point: int
) -> tuple[float, float, float]:
    """A point's Doppler less the body's, and its likely true beam.

    The measured beam would bias the speed across it towards 0.
    """
    seen_x, seen_y = rows[point, BEAM_X], rows[point, BEAM_Y]
    noise = (1 - view.real_share) * (seen_y * view.beam_x - seen_x * view.beam_y)
    beam_x, beam_y = seen_x + noise * seen_y, seen_y - noise * seen_x
    ego_x, ego_y = sensor_velocity(front)
    over_ground = rows[point, OVER_GROUND] + ego_x * (beam_x - seen_x) + ego_y * (beam_y - seen_y)
    expected = beam_x * state.mean[VX] + beam_y * state.mean[VY] + state.doppler_offset
    return wrapped(front, over_ground - expected), beam_x, beam_y


@kernel
def fit_doppler(state: Record, view: View, front: Record, rows: np.ndarray, point: int) -> tuple[float, float]:
    """The density of a point's Doppler among the track's returns, for each m/s, and the body's share of that."""
    if not rows[point, HAS_DOPPLER]:
        return 1.0, 1.0
    residual, beam_x, beam_y = doppler_residual(state, view, front, rows, point)
    variance = view.doppler_variance + (_FOLDED_MPS**2 if state.folded else velocity_variance(state, beam_x, beam_y))
    body = 0.0
    if residual**2 < GATE * variance:
        body = (1 - state.limbs) * math.exp(-(residual**2) / variance / 2) / (_ROOT_TWO_PI * math.sqrt(variance))
    swing = abs(beam_x * state.mean[VX] + beam_y * state.mean[VY]) + 5 * math.sqrt(variance)
    if state.folded or 0 < front.span < 2 * swing:
        swing = front.span / 2 if front.span else max(swing, abs(state.doppler_offset))
    limbs = state.limbs / (2 * swing) if abs(residual) <= swing else 0.0
    return body + limbs, body / max(body + limbs, 1e-300)


@kernel
def correct_track(
    state: Record, model: Record, view: View, front: Record, rows: np.ndarray, pairs: np.ndarray, shares: np.ndarray
) -> float:
    """Absorb the points of `pairs`. shares: (n, 2) the track's share of each, and of that the body's.

    Returns the sum of the shares.
    """
    total = sum_x = sum_y = of_body = sum_residual = 0.0
    xx = xy = yy = pull_x = pull_y = 0.0
    for index in range(len(pairs)):
        point, share = pairs[index].detection, shares[index, 0]
        total, sum_x, sum_y = total + share, sum_x + share * rows[point, X], sum_y + share * rows[point, Y]
        if rows[point, HAS_DOPPLER]:
            residual, beam_x, beam_y = doppler_residual(state, view, front, rows, point)
            share *= shares[index, 1]
            xx, xy, yy = xx + share * beam_x**2, xy + share * beam_x * beam_y, yy + share * beam_y**2
            pull_x, pull_y = pull_x + share * beam_x * residual, pull_y + share * beam_y * residual
            of_body, sum_residual = of_body + share, sum_residual + share * residual
    if total < 1e-3:
        return total
    mean, size, discount = state.mean, int(model.dimensions), 1 / (1 + total / model.full_weight)
    speed_before = view.beam_x * mean[VX] + view.beam_y * mean[VY]
    if not (state.folded or state.held):
        scale = discount / view.doppler_variance
        absorb_pair(state, size, whole(VX), (scale * xx, scale * xy, scale * yy), scale * pull_x, scale * pull_y)
    xx, xy, yy = inverted(summed(body_spread(state), view.noise))[0]
    scale, dx, dy = discount * total, sum_x / total - mean[PX], sum_y / total - mean[PY]
    pull_x, pull_y = scale * (xx * dx + xy * dy), scale * (xy * dx + yy * dy)
    absorb_pair(state, size, whole(PX), (scale * xx, scale * xy, scale * yy), pull_x, pull_y)
    if state.folded:
        speed_change = view.beam_x * mean[VX] + view.beam_y * mean[VY] - speed_before
        state.doppler_offset += sum_residual / (of_body + 0.3) - speed_change
    return total


@kernel
def unfold(state: Record, view: View, front: Record) -> None:
    """Tie the Doppler to the velocity, once the displacement leaves only one count of wraps that fits."""
    doubt = math.sqrt(velocity_variance(state, view.beam_x, view.beam_y))
    misfit = abs(wrapped(front, state.doppler_offset))
    if not front.wraps or (6 * doubt < front.span and misfit < 2 * doubt + front.span / 10):
        state.folded = state.doppler_offset = 0.0


@kernel
def refold_if_outrun(state: Record, view: View, model: Record) -> None:
    """Untie them again if the position keeps needing correction along the beam: the count of wraps was wrong."""
    beam = (view.beam_x, view.beam_y)
    if abs(state.drift[0] * beam[0] + state.drift[1] * beam[1]) > _OUTRUN_STD:
        state.folded = 1.0
        for i in range(2):
            state.drift[i] = 0.0
            for j in range(2):
                state.cov[VX + i, VX + j] += model.speed_x**2 * beam[i] * beam[j]
