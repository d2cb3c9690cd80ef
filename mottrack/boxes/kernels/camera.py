"""Move every track with the camera: by a known transform, or by the shift that the boxes themselves show."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.detections import CX, CY, STRENGTH, detected
from mottrack.boxes.kernels.model import HEIGHT, NOISE, WIDTH, X, Y, estimate
from mottrack.boxes.kernels.scene import MAX_VOTERS
from mottrack.compiled import kernel
from mottrack.core.axis_filter import COVARIANCE, RATE, VALUE, VARIANCE
from mottrack.core.grid import Grid, nearby
from mottrack.core.ordering import median
from mottrack.core.records import Record
from mottrack.geometry.boxes import Box, padded_iou

Shift = tuple[float, float]  # px

_HARMLESS_SIZES, _FITTING_OVERLAP = 0.15, 0.6  # a smaller shift loses no box; a track with this IoU has its own
_CALM_WIDTHS = 0.04  # an innovation within the least noise
_FELT_WIDTHS = 0.01  # a smaller shift is lost in a box's noise
_YOUNG_HITS = 5
_SHIFT_MEMORY = 30  # frames
_USUAL_SPREAD = 0.05  # sizes; of an innovation
_LEAST_VOTERS = 3  # fewer have no majority
_VOTE_STRENGTH, _VOTE_OVERLAP = 0.4, 0.2  # what a box needs to stand for a track
_SIGMAS_PER_MEDIAN = 1.5  # of the absolute deviations of a normal sample
_CHANCE_VARIANCES = 3.0  # a shift counts half when its square is this many times what chance gives
_PRIOR_AGREEMENT = 3.0  # squared standard deviations; a new track is taken to move with the camera


@kernel
def warp_tracks(states: np.ndarray, count: int, matrix: np.ndarray) -> None:
    """matrix: 2x3, from the last frame's pixels to this one's."""
    a, b, c, d = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1]
    zoom = math.sqrt(abs(a * d - b * c))
    for row in range(count):
        state = states[row]
        for axis in (X, Y):
            state.birthplace[axis] -= state.axes[axis, VALUE]
        for values, moved in ((state.axes[:, VALUE], 1.0), (state.axes[:, RATE], 0.0)):
            x, y = values[X], values[Y]
            values[X], values[Y] = a * x + b * y + moved * matrix[0, 2], c * x + d * y + moved * matrix[1, 2]
            values[WIDTH], values[HEIGHT] = zoom * values[WIDTH], zoom * values[HEIGHT]
        x, y = state.seen[X], state.seen[Y]
        for axis in (X, Y):
            state.birthplace[axis] += state.axes[axis, VALUE]
            state.seen[axis] = matrix[axis, X] * x + matrix[axis, Y] * y + matrix[axis, 2]
            state.seen[WIDTH + axis] *= zoom


@kernel
def _best_box(
    expected: Box, found: np.ndarray, grid: Grid, near: np.ndarray, least_strength: float
) -> tuple[int, float]:
    """The box that overlaps most, and its IoU, with both widened by half for a pan."""
    x, y, width, height = expected
    best, most = 0, 0.0
    for place in range(nearby(grid, x, y, 1.2 * width, 0.7 * height, near)):  # as far as `_VOTE_OVERLAP` allows
        box = detected(found, near[place])
        overlap = padded_iou((x, y, 1.5 * width, height), (box[X], box[Y], 1.5 * box[WIDTH], box[HEIGHT]), 0.0, 0.0)
        if overlap > most and found[near[place], STRENGTH] >= least_strength:
            best, most = near[place], overlap
    return best, most


@kernel
def follow_camera(
    tracks: np.ndarray,
    states: np.ndarray,
    found: np.ndarray,
    grid: Grid,
    near: np.ndarray,
    model: Record,
    memory: Record,
    scenes: np.ndarray,
) -> None:
    shift, doubt = _common_shift(tracks, states, found, grid, near, memory)
    amount = math.sqrt(shift[X] ** 2 + shift[Y] ** 2 + doubt[X] + doubt[Y])
    if amount == 0:
        return
    for row in range(len(tracks)):
        state = states[row]
        is_felt = amount > _FELT_WIDTHS * state.axes[WIDTH, VALUE]
        if is_felt and not _refutes_shift(tracks[row], state, shift, found, grid, near):
            _follow_shift(state, model, scenes[int(state.scene)], shift, doubt)


@kernel
def _common_shift(
    tracks: np.ndarray, states: np.ndarray, found: np.ndarray, grid: Grid, near: np.ndarray, memory: Record
) -> tuple[Shift, Shift]:
    """The innovation that most tracks share, as far as it stands out from their scatter, and its variance.

    Where the vote fails, the camera may have moved as much as it usually does.
    """
    innovations, voters, calm = memory.shift_votes, 0, 0
    for row in range(0, len(tracks), 1 + len(tracks) // (3 * MAX_VOTERS)):
        if voters == MAX_VOTERS:
            break
        if tracks[row].id == 0 or states[row].overdue:
            continue
        expected = estimate(states[row])
        column, overlap = _best_box(expected, found, grid, near, _VOTE_STRENGTH)
        if overlap > _VOTE_OVERLAP:
            innovations[X, voters] = found[column, CX] - expected[X]
            innovations[Y, voters] = found[column, CY] - expected[Y]
            calm += max(abs(innovations[X, voters]), abs(innovations[Y, voters])) < _CALM_WIDTHS * expected[WIDTH]
            voters += 1
            if calm == _LEAST_VOTERS and voters <= _LEAST_VOTERS + 1:  # the camera is still, so spare the rest
                return _learn_shift(memory, (0.0, 0.0), (0.0, 0.0))
    if voters < _LEAST_VOTERS:
        return _learn_shift(memory, (0.0, 0.0), (math.inf, math.inf))
    x, chance_x = _clear_median(innovations[X, :voters])
    y, chance_y = _clear_median(innovations[Y, :voters])
    return _learn_shift(memory, (x, y), (chance_x, chance_y))


@kernel
def _learn_shift(memory: Record, shift: Shift, by_chance: Shift) -> tuple[Shift, Shift]:
    usual = memory.shift_variances
    for axis in (X, Y):
        usual[axis] += (shift[axis] ** 2 - usual[axis]) / _SHIFT_MEMORY
    return shift, (min(_CHANCE_VARIANCES * by_chance[X], usual[X]), min(_CHANCE_VARIANCES * by_chance[Y], usual[Y]))


@kernel
def _clear_median(values: np.ndarray) -> tuple[float, float]:
    """The median, shrunk where chance could have given it, and its variance by chance. It overwrites the values."""
    common = median(values)
    for index in range(len(values)):
        values[index] = abs(values[index] - common)
    by_chance = (_SIGMAS_PER_MEDIAN * median(values)) ** 2 / len(values)
    return common**3 / (common**2 + _CHANCE_VARIANCES * by_chance + 1e-30), by_chance


@kernel
def _refutes_shift(track: Record, state: Record, shift: Shift, found: np.ndarray, grid: Grid, near: np.ndarray) -> bool:
    """Whether a large shift would take a track off a box that it fits, which then counts against later ones too.

    A young track, which has yet to show that it moves with the camera, needs a box that bears the shift out.
    """
    x, y, width, height = estimate(state)
    is_harmless = abs(shift[X]) * height + abs(shift[Y]) * width < _HARMLESS_SIZES * width * height
    is_young = track.hits < _YOUNG_HITS
    if is_harmless or (state.overdue and not is_young):
        return False
    unshifted = _best_box((x, y, width, height), found, grid, near, 0.0)[1]
    shifted = _best_box((x + shift[X], y + shift[Y], width, height), found, grid, near, 0.0)[1]
    if unshifted < max(_FITTING_OVERLAP, shifted + _HARMLESS_SIZES):
        return is_young and shifted <= unshifted
    state.shift_power += (shift[X] / width) ** 2 / _USUAL_SPREAD**2 + (shift[Y] / height) ** 2 / _USUAL_SPREAD**2
    return True


@kernel
def _follow_shift(state: Record, model: Record, scene: Record, shift: Shift, doubt: Shift) -> None:
    """Move a track by as much of the shift as its own boxes have borne out, so a group elsewhere cannot drag it."""
    agreement = (state.shift_agreement + _PRIOR_AGREEMENT) / (state.shift_power + _PRIOR_AGREEMENT)
    trust = model.shift_share * min(max(agreement, 0.0), 1.0)
    for axis in (X, Y):
        noise = scene.variances[axis, NOISE] * state.axes[WIDTH + axis, VALUE] ** 2
        moved = state.shift[axis] = trust * shift[axis]
        state.axes[axis, VALUE] += moved
        state.axes[axis, RATE] += moved * state.axes[axis, COVARIANCE] / (state.axes[axis, VARIANCE] + noise)
        state.birthplace[axis] += moved
        state.axes[axis, VARIANCE] += trust**2 * doubt[axis]
