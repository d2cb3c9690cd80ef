"""How well a point fits an extended track, and what a track learns from its share of the points."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.radar.extended.ground_filter import Symmetric, absorb_pair, inverted, principal_axes, quadratic
from mottrack.radar.model import PX, PY, VX, VY
from mottrack.radar.points import BEAM_X, BEAM_Y, DOPPLER, HAS_DOPPLER, X, Y, beam_to, position_noise

_JOLT_MPS = 1.2
GATE = 20.0  # squared distance; beyond it a point's likelihood is nothing beside clutter's

# What all points of one track have in common: the covariance of its returns about its centre; the beam to it;
# the share of a return's offset across the beam that is real, not noise; and the variance of a return's Doppler.
View = tuple[Symmetric, float, float, float, float]


@kernel
def view_of(state: Record, front: Record) -> View:
    beam_x, beam_y, distance = beam_to(front, state.mean[PX], state.mean[PY])
    extent, noise = (state.extent[0], state.extent[1], state.extent[2]), position_noise(front, beam_x, beam_y, distance)
    P = state.cov
    real = quadratic(extent, -beam_y, beam_x) + quadratic((P[PX, PX], P[PX, PY], P[PY, PY]), -beam_y, beam_x)
    real /= real + (front.azimuth_std * distance) ** 2
    speed_across = state.mean[VY] * beam_x - state.mean[VX] * beam_y
    variance = front.doppler_std**2 + state.doppler_spread + real * (front.azimuth_std * speed_across) ** 2
    return (extent[0] + noise[0], extent[1] + noise[1], extent[2] + noise[2]), beam_x, beam_y, real, variance


@kernel
def beam_of(view: View, rows: np.ndarray, point: int) -> tuple[float, float]:
    """The likely true beam of a point. Its measured one would bias the speed across the beam towards 0."""
    _, beam_x, beam_y, real, _ = view
    noise = (1 - real) * (rows[point, BEAM_Y] * beam_x - rows[point, BEAM_X] * beam_y)
    return rows[point, BEAM_X] + noise * rows[point, BEAM_Y], rows[point, BEAM_Y] - noise * rows[point, BEAM_X]


@kernel
def predicted_spread(state: Record, view: View) -> Symmetric:
    spread, P = view[0], state.cov
    return spread[0] + P[PX, PX], spread[1] + P[PX, PY], spread[2] + P[PY, PY]


@kernel
def fit(
    state: Record, view: View, inverse: tuple[Symmetric, float], rows: np.ndarray, point: int, jolt: float
) -> tuple[float, float]:
    """Expected returns at a point, for each m² and m/s, and its squared distance. inverse: of the spread."""
    mean, P = state.mean, state.cov
    distance = quadratic(inverse[0], rows[point, X] - mean[PX], rows[point, Y] - mean[PY])
    volume = (2 * math.pi) ** 2 * inverse[1]
    if rows[point, HAS_DOPPLER] and distance < GATE:
        beam_x, beam_y = beam_of(view, rows, point)
        variance = view[4] + quadratic((P[VX, VX], P[VX, VY], P[VY, VY]), beam_x, beam_y)
        squared = (rows[point, DOPPLER] - beam_x * mean[VX] - beam_y * mean[VY]) ** 2
        if jolt and squared > 10 * variance:
            distance += squared / _JOLT_MPS**2
            return jolt * state.returns * math.exp(-distance / 2) / math.sqrt(2 * math.pi * volume) / _JOLT_MPS, GATE
        distance += squared / variance
        volume *= 2 * math.pi * variance
    return state.returns * math.exp(-distance / 2) / math.sqrt(volume) if distance < GATE else 0.0, distance


@kernel
def correct_track(
    state: Record, model: Record, view: View, rows: np.ndarray, pairs: np.ndarray, shares: np.ndarray
) -> float:
    """Absorb the points of `pairs`, each by its share. Returns the sum of the shares."""
    mean, total, sum_x, sum_y = state.mean, 0.0, 0.0, 0.0
    xx = xy = yy = pull_x = pull_y = 0.0
    for index in range(len(pairs)):
        point, share = pairs[index].detection, shares[index]
        total, sum_x, sum_y = total + share, sum_x + share * rows[point, X], sum_y + share * rows[point, Y]
        if rows[point, HAS_DOPPLER]:
            beam_x, beam_y = beam_of(view, rows, point)
            xx, xy, yy = xx + share * beam_x**2, xy + share * beam_x * beam_y, yy + share * beam_y**2
            residual = share * (rows[point, DOPPLER] - beam_x * mean[VX] - beam_y * mean[VY])
            pull_x, pull_y = pull_x + beam_x * residual, pull_y + beam_y * residual
    if total > 1e-3:
        size, discount = int(model.dimensions), 1 / (1 + total / model.full_weight)
        scale = discount / view[4]
        absorb_pair(state, size, whole(VX), (scale * xx, scale * xy, scale * yy), scale * pull_x, scale * pull_y)
        xx, xy, yy = inverted(view[0])[0]
        scale, dx, dy = discount * total, sum_x / total - mean[PX], sum_y / total - mean[PY]
        pull_x, pull_y = scale * (xx * dx + xy * dy), scale * (xy * dx + yy * dy)
        absorb_pair(state, size, whole(PX), (scale * xx, scale * xy, scale * yy), pull_x, pull_y)
    return total


@kernel
def set_extent(state: Record, model: Record, extent: Symmetric) -> None:
    """Store an extent, with its axes brought within the preset's sizes."""
    greater, lesser, cos, sin = principal_axes(extent)
    growth = 1 + model.dense_growth * min(max(state.returns / model.dense_returns - 0.5, 0.0), 1.0)
    greater = min(max(greater, model.least_size**2), (growth * model.most_length) ** 2)
    lesser = min(max(lesser, model.least_size**2), (growth * model.most_width) ** 2)
    state.extent[0], state.extent[2] = lesser + (greater - lesser) * cos**2, lesser + (greater - lesser) * sin**2
    state.extent[1] = (greater - lesser) * cos * sin


@kernel
def learn_shape(
    state: Record, model: Record, view: View, rows: np.ndarray, pairs: np.ndarray, shares: np.ndarray, age: float
) -> None:
    """Move the extent and the Doppler spread towards the scatter of this scan's returns. age: in scans."""
    mean, P, total, xx, xy, yy, doppler, with_doppler = state.mean, state.cov, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(len(pairs)):
        point, share = pairs[index].detection, shares[index]
        dx, dy = rows[point, X] - mean[PX], rows[point, Y] - mean[PY]
        total, xx, xy, yy = total + share, xx + share * dx * dx, xy + share * dx * dy, yy + share * dy * dy
        if rows[point, HAS_DOPPLER]:
            beam_x, beam_y = beam_of(view, rows, point)
            doppler += share * (rows[point, DOPPLER] - beam_x * mean[VX] - beam_y * mean[VY]) ** 2
            with_doppler += share
    if total < 1:
        return
    spread, extent = view[0], state.extent
    # Where the sensor's noise is most of the scatter, the scatter says little of the extent.
    clarity = min(2 * (extent[0] + extent[2]) / (spread[0] + spread[2]), 1.0) ** 2
    known = model.shape_points * min(0.3 + 0.05 * age, 1.0)
    rate = clarity * total / (total + known)
    learned = (
        extent[0] + rate * (xx / total + P[PX, PX] - spread[0]),
        extent[1] + rate * (xy / total + P[PX, PY] - spread[1]),
        extent[2] + rate * (yy / total + P[PY, PY] - spread[2]),
    )
    set_extent(state, model, learned)
    if with_doppler >= 1:
        unsure = quadratic((P[VX, VX], P[VX, VY], P[VY, VY]), view[1], view[2])
        change = (doppler / with_doppler + unsure - view[4]) * with_doppler / (with_doppler + known)
        state.doppler_spread = min(max(state.doppler_spread + change, 0.0), model.most_doppler_spread**2)
