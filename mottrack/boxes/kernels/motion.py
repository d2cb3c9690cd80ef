"""The Kalman filter of a box: cx, cy, w, h and their rates. Its noises are its class's, and scale with the box.

The variances of x and y are those of the class's anchor, the steadiest point of its boxes, or of a cut box's free side.
"""

from __future__ import annotations

import numpy as np

from mottrack.boxes.kernels.learning import correct_probes, count_sample, learn_anchor, predict_probes
from mottrack.boxes.kernels.model import ACCELERATION, HEIGHT, NOISE, PROBES, WANDER, WIDTH, X, Y
from mottrack.boxes.kernels.textbook import NOISE_VARIANCE, predict_textbook
from mottrack.compiled import InPlaceStage, kernel
from mottrack.core.axis_filter import (
    COVARIANCE,
    RATE,
    RATE_VARIANCE,
    VALUE,
    VARIANCE,
    correct_axis,
    fade_rate,
    predict_axis,
    start_axis,
)
from mottrack.core.records import Record
from mottrack.core.table import Table
from mottrack.geometry.boxes import Box

Cuts = tuple[float, float]  # of x and y; see cuts.py

_UNSEEN_GROWTH_S = 0.2  # a box that shrank as it went behind something must not go on shrinking
_MAX_STEPS = 1000  # of the textbook filter in one update
_UNREST_RANGE = (0.3, 100.0)
_UNREST_RETURN = 0.1  # the share of the way back to its class's noise, in logarithm, that a track goes at each hit
_UNEXPECTED_SIGMAS = 4.0
_SHIFT_MEMORY = 50  # hits


class BoxMotion:
    def __init__(self, model: np.ndarray, scenes: np.ndarray) -> None:
        self.model, self.scenes = model, scenes

    def predict(self, table: Table, dt_s: float) -> None:
        _predict.unchecked(table.states, table.count, self.model, self.scenes, dt_s)


@InPlaceStage
def _predict(states: np.ndarray, count: int, models: np.ndarray, scenes: np.ndarray, dt_s: float) -> None:
    model = models[0]
    for row in range(count):
        state = states[row]
        if model.textbook:
            for _ in range(round(min(dt_s * model.fps, _MAX_STEPS))):
                predict_textbook(state, model.agility)
        else:
            for axis in (X, Y):
                _predict_along(state, model, scenes[int(state.scene)], axis, dt_s)


@kernel
def _predict_along(state: Record, model: Record, scene: Record, axis: int, dt_s: float) -> None:
    """The centre and the size on one axis."""
    axes, size_axis, pace = state.axes, WIDTH + axis, scene.pace
    size, unit = axes[size_axis, VALUE], state.unrest * axes[WIDTH, VALUE] * axes[HEIGHT, VALUE]
    acceleration = scene.variances[axis, ACCELERATION] * unit * pace**3
    wander = scene.variances[axis, WANDER] * unit * pace
    swerve = (model.swerve * axes[axis, RATE]) ** 2 * pace
    growth = scene.variances[size_axis, ACCELERATION] * size**2 * pace**3
    resize = scene.variances[size_axis, WANDER] * size**2 * pace
    fading = model.growth_memory_s / (model.growth_memory_s + dt_s * pace)
    fade_rate(axes, size_axis, fading)
    if state.probed:
        for probe in range(PROBES * size_axis, PROBES * (size_axis + 1)):
            fade_rate(state.probes, probe, fading)
        predict_probes(state, axis, dt_s, acceleration, swerve, wander)
        predict_probes(state, size_axis, dt_s, growth, 0.0, resize)
    predict_axis(axes, axis, dt_s, model.agility**2 * (acceleration + swerve), model.agility**2 * wander, 0.0)
    predict_axis(axes, size_axis, dt_s, growth, resize, 0.0)
    axes[size_axis, VALUE] = max(axes[size_axis, VALUE], size / 2)


@kernel
def slow_growth(state: Record, axis: int, dt_s: float) -> None:
    """For a time in which the size along this axis was not seen."""
    state.axes[WIDTH + axis, RATE] *= _UNSEEN_GROWTH_S / (_UNSEEN_GROWTH_S + dt_s)


@kernel
def _noise(model: Record, scene: Record, axis: int, size: float, strength: float) -> float:
    """The variance of a detection on this axis, without the user's `jitter`."""
    return scene.variances[axis, NOISE] * size**2 * (1 + model.weak_noise * max(0.0, 1 - strength))


@kernel
def _spread(state: Record, model: Record, scene: Record, axis: int) -> float:
    size = state.axes[WIDTH + axis % 2, VALUE]
    noise = NOISE_VARIANCE if model.textbook else _noise(model, scene, axis, size, 1.0)
    return state.axes[axis, VARIANCE] + model.jitter**2 * noise


@kernel
def spread_of(state: Record, model: Record, scene: Record) -> Box:
    """The variances of the innovations, for a usual box."""
    return (
        _spread(state, model, scene, X),
        _spread(state, model, scene, Y),
        _spread(state, model, scene, WIDTH),
        _spread(state, model, scene, HEIGHT),
    )


@kernel
def innovations_of(expected: Box, scene: Record, box: Box, cuts: Cuts) -> Box:
    """Of the anchor's x and y, and of the width and height."""
    wider, taller = box[WIDTH] - expected[WIDTH], box[HEIGHT] - expected[HEIGHT]
    anchor_x = -cuts[X] / 2 if cuts[X] else scene.anchor[X]
    anchor_y = -cuts[Y] / 2 if cuts[Y] else scene.anchor[Y]
    return box[X] - expected[X] + anchor_x * wider, box[Y] - expected[Y] + anchor_y * taller, wider, taller


@kernel
def is_unexpected(state: Record, model: Record, scene: Record, innovations: Box) -> bool:
    limit = _UNEXPECTED_SIGMAS**2
    return innovations[X] ** 2 > limit * _spread(state, model, scene, X) or innovations[Y] ** 2 > limit * _spread(
        state, model, scene, Y
    )


@kernel
def start_box(state: Record, model: Record, scene: Record, box: Box, strength: float) -> None:
    area = box[WIDTH] * box[HEIGHT]
    for axis in range(4):
        size = box[WIDTH + axis % 2]
        rate_variance = scene.speed_variances[axis] * area if axis <= Y else (model.first_growth * size) ** 2
        noise = model.jitter**2 * _noise(model, scene, axis, size, strength)
        start_axis(state.axes, axis, box[axis], noise, rate_variance * scene.pace**2)
    state.unrest = 1.0
    state.probed = 0.0


@kernel
def restart_from_two_boxes(state: Record, model: Record, scene: Record, box: Box, gap_s: float) -> None:
    """For a second box that is farther than any first speed allows: go on at the velocity that took it there."""
    start_box(state, model, scene, box, 1.0)
    for axis in (X, Y):
        noise = state.axes[axis, VARIANCE]
        state.axes[axis, RATE] = (box[axis] - state.seen[axis]) / gap_s
        state.axes[axis, COVARIANCE] = noise / gap_s
        state.axes[axis, RATE_VARIANCE] += 2 * noise / gap_s**2


@kernel
def correct_box(state: Record, model: Record, scene: Record, innovations: Box, cuts: Cuts, strength: float) -> None:
    if cuts[X] or cuts[Y]:
        state.probed = 0.0  # a cut box says nothing of how whole ones behave
    distance = 0.0
    for axis in (X, Y):
        distance += _correct_along(state, model, scene, axis, innovations, cuts[axis], strength) / 2
    excess = 2 * (state.unrest - 1) / (state.unrest + 1)  # near to its logarithm, and quicker
    unrest = state.unrest * (1 + model.unrest_rate * (distance - 1) - _UNREST_RETURN * excess)
    state.unrest = min(max(unrest, _UNREST_RANGE[0]), _UNREST_RANGE[1])
    if state.probed:
        count_sample(model, scene)


@kernel
def _correct_along(
    state: Record, model: Record, scene: Record, axis: int, innovations: Box, cut: float, strength: float
) -> float:
    """Correct the centre and the size on one axis. Returns the centre's squared innovation, in variances."""
    axes, size_axis, jitter = state.axes, WIDTH + axis, model.jitter**2
    innovation, size_innovation, size = innovations[axis], innovations[size_axis], axes[size_axis, VALUE]
    noise, size_noise = _noise(model, scene, axis, size, strength), _noise(model, scene, size_axis, size, strength)
    if cut:
        noise += size_noise / 4
    precision = 1 / (axes[axis, VARIANCE] + jitter * noise)
    distance = innovation**2 * precision

    shift = state.shift[axis]
    if shift:
        keep = 1 - 1 / _SHIFT_MEMORY
        state.shift_agreement = keep * state.shift_agreement + (innovation + shift) * shift * precision
        state.shift_power = keep * state.shift_power + shift**2 * precision
    if state.probed:
        size_spread = axes[size_axis, VARIANCE] + jitter * size_noise
        weight = 1 / (size_spread * (model.tails + distance) + size_innovation**2)
        learn_anchor(scene, axis, innovation, size_innovation, weight)
        correct_probes(state, model, scene, axis, innovation, noise)
        correct_probes(state, model, scene, size_axis, size_innovation, size_noise)

    correct_axis(axes, axis, innovation, jitter * noise)
    if cut:  # the object is at least as large as its part
        axes[size_axis, VALUE] += max(size_innovation, 0.0)
        axes[axis, VALUE] += cut * max(size_innovation, 0.0) / 2
        slow_growth(state, axis, state.gap_s * scene.pace)
    else:
        correct_axis(axes, size_axis, size_innovation, jitter * size_noise)
        axes[axis, VALUE] -= scene.anchor[axis] * (axes[size_axis, VALUE] - size)
    return distance
