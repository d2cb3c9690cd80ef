"""What a track learns of its object from the scatter of its returns: its size, and how much of it swings."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.radar.extended.ground_filter import length_of, quadratic, ramp, velocity_variance
from mottrack.radar.extended.likelihood import View, doppler_residual, position_doubt
from mottrack.radar.front import HAS_DOPPLER, X, Y, beam_to
from mottrack.radar.model import PX, PY

_WALKING_MPS, _DRIVING_MPS = 2.0, 7.0
_FEW_RETURNS, _MANY_RETURNS = 5.0, 8.0  # a scan, of a pedestrian at most and of a car nearby
_SPARSE_RETURNS, _DENSE_RETURNS = 3.0, 9.0  # of a person; a dense cloud takes in the limbs, and so is larger
_SEEN_LENGTH, _SEEN_WIDTH = 0.6, 0.7  # the least shares of a car that its returns cover
_WHOLE_SHARE, _FACE_SHARE = 0.8, 0.65  # of a usual length: that of a small car, and the least that a track is given
_SIDEDNESS_SCANS = 100
_LEAST_LIMBS, _MOST_LIMBS = 0.003, 0.6
CLASS_SLACK = 1.3  # by which an object may be larger than is usual for its class


@kernel
def bulk(state: Record, model: Record, is_grounded: bool) -> float:
    """From 0 for what has only ever walked and gives few returns, to 1 for what may be of any size."""
    if not model.drives:
        return ramp(state.returns, _SPARSE_RETURNS, _DENSE_RETURNS)
    if not is_grounded:  # a car that keeps pace with the sensor looks slow
        return 1.0
    return max(ramp(state.top_speed, _WALKING_MPS, _DRIVING_MPS), ramp(state.returns, _FEW_RETURNS, _MANY_RETURNS))


@kernel
def bound_size(state: Record, model: Record, is_grounded: bool) -> None:
    share = bulk(state, model, is_grounded)
    least_length = model.least_size + share * _SEEN_LENGTH * (model.length - model.least_size)
    least_width = model.least_size + share * _SEEN_WIDTH * (model.width - model.least_size)
    most_length = model.small_length + share * (model.most_length - model.small_length)
    most_width = model.small_width + share * (model.most_width - model.small_width)
    if state.kind_size[0]:
        most_length, most_width = CLASS_SLACK * state.kind_size[0], CLASS_SLACK * state.kind_size[1]
        least_length, least_width = state.kind_size[0] / 2, state.kind_size[1] / 2
    for end in range(2):
        state.reach[end] = max(state.reach[end], least_length / 2)
    shrink = min(most_length / length_of(state), 1.0)
    state.reach[0], state.reach[1] = shrink * state.reach[0], shrink * state.reach[1]
    state.width = min(max(state.width, least_width), most_width)


@kernel
def hidden_length(state: Record, model: Record) -> float:
    """How much of a vehicle lies behind its returns, where they are clearly too short for one."""
    usual = min(state.kind_size[0] or model.length * ramp(state.top_speed, _WALKING_MPS, _DRIVING_MPS), model.length)
    if not model.drives or usual <= length_of(state):
        return 0.0
    return usual / 2 * ramp(length_of(state) / usual, _WHOLE_SHARE, _FACE_SHARE)


@kernel
def away_share(state: Record, front: Record) -> float:
    """1 for a body that points away from the sensor, and -1 for one that faces it."""
    beam_x, beam_y, _ = beam_to(front, state.mean[PX], state.mean[PY])
    return beam_x * state.heading[0] + beam_y * state.heading[1]


@kernel
def learn_sidedness(state: Record, model: Record, front: Record) -> None:
    """Near faces leave a body short, or reaching further away from the sensor than towards it."""
    if model.drives and state.top_speed > _DRIVING_MPS:
        behind = (state.reach[1] - state.reach[0]) * away_share(state, front) + hidden_length(state, model)
        front.one_sided += (behind / length_of(state) - front.one_sided) / _SIDEDNESS_SCANS


@kernel
def learn_shape(
    state: Record,
    model: Record,
    view: View,
    front: Record,
    rows: np.ndarray,
    pairs: np.ndarray,
    shares: np.ndarray,
    known: float,
) -> None:
    """Move the shape towards this scan's. known: the returns that the shape so far counts for."""
    heading_x, heading_y = state.heading[0], state.heading[1]
    total = across = with_doppler = of_body = doppler = 0.0
    behind = behind_squares = ahead_squares = 0.0
    for index in range(len(pairs)):
        point, share = pairs[index].detection, shares[index, 0]
        dx, dy = rows[point, X] - state.mean[PX], rows[point, Y] - state.mean[PY]
        along = dx * heading_x + dy * heading_y
        total, across = total + share, across + share * (dy * heading_x - dx * heading_y) ** 2
        if along < 0:
            behind, behind_squares = behind + share, behind_squares + share * along**2
        else:
            ahead_squares += share * along**2
        if rows[point, HAS_DOPPLER]:
            with_doppler, of_body = with_doppler + share, of_body + share * shares[index, 1]
            doppler += share * shares[index, 1] * doppler_residual(state, view, front, rows, point)[0] ** 2
    if total < 0.5:
        return
    doubt = position_doubt(state)
    noise, unsure = quadratic(view.noise, heading_x, heading_y), quadratic(doubt, heading_x, heading_y)
    for end, count, squares in ((0, behind, behind_squares), (1, total - behind, ahead_squares)):
        variance = _towards(state.reach[end] ** 2 / 3, squares, count, noise - unsure, known / 2)
        state.reach[end] = math.sqrt(3 * variance)
    noise, unsure = quadratic(view.noise, -heading_y, heading_x), quadratic(doubt, -heading_y, heading_x)
    state.width = math.sqrt(12 * _towards(state.width**2 / 12, across, total, noise - unsure, known))
    if with_doppler:
        state.limbs += (with_doppler - of_body - with_doppler * state.limbs) / (with_doppler + 2 * known)
        state.limbs = min(max(state.limbs, _LEAST_LIMBS), _MOST_LIMBS)
        unsure = 0.0 if state.folded else velocity_variance(state, view.beam_x, view.beam_y)
        change = (doppler + of_body * (unsure - view.doppler_variance)) / (of_body + known)
        state.doppler_spread = min(max(state.doppler_spread + change, 0.0), model.most_doppler_spread**2)


@kernel
def _towards(variance: float, squares: float, count: float, noise: float, known: float) -> float:
    """A variance moved towards that of `count` offsets. Where noise is most of their scatter, they say little."""
    clarity = min(2 * variance / (variance + max(noise, 0.0)), 1.0) ** 2
    return max(variance + clarity * (squares - count * (variance + noise)) / (count + known), 1e-6)
