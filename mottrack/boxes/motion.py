"""The Kalman filter of a box: cx, cy, w, h, vx, vy, and by default a rate of growth. Noise scales with the box."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import (
    COVARIANCE,
    RATE,
    RATE_VARIANCE,
    VALUE,
    VARIANCE,
    correct_axis,
    predict_axis,
    start_axis,
)
from mottrack.core.records import Record
from mottrack.core.table import Table
from mottrack.geometry import Box

_GROWTH_MEMORY_S, _LOST_GROWTH_MEMORY_S = 5.0, 0.2
_MAX_STEPS = 1000  # of the textbook filter in one update


class BoxMotion:
    def __init__(self, model: np.ndarray, memory: np.ndarray) -> None:
        self.model, self.memory = model, memory

    def predict(self, table: Table, dt_s: float) -> None:
        predict_boxes.call(table.states, table.count, self.model, self.memory, dt_s)


@Stage
def predict_boxes(states: np.ndarray, count: int, models: np.ndarray, memories: np.ndarray, dt_s: float) -> None:
    model, memory, fixed = models[0], memories[0], models[0].process_variance_px
    steps, dt = (round(min(dt_s * model.steps_per_s, _MAX_STEPS)), 1.0) if model.steps_per_s else (1, dt_s)
    agility, fading = math.exp(model.lag_agility * memory.lag), math.exp(-dt_s / _GROWTH_MEMORY_S)
    along = min(1.0, 1 / memory.y_share), min(1.0, memory.y_share)
    for _ in range(steps):
        for row in range(count):
            axes = states[row].axes
            area = agility * axes[WIDTH, VALUE] * axes[HEIGHT, VALUE]
            for axis in (X, Y):
                acceleration = model.acceleration**2 * area * along[axis] + (model.swerve * axes[axis, RATE]) ** 2
                predict_axis(axes, axis, dt, acceleration, model.wander**2 * area + fixed, fixed)
            for axis in (WIDTH, HEIGHT):
                size = axes[axis, VALUE]
                _fade_rate(axes, axis, fading)
                predict_axis(
                    axes, axis, dt, (model.growth * size) ** 2, agility * (model.resize * size) ** 2 + fixed, 0.0
                )
                axes[axis, VALUE] = max(axes[axis, VALUE], size / 2)


@kernel
def _fade_rate(axes: np.ndarray, axis: int, share: float) -> None:
    axes[axis, RATE] *= share
    axes[axis, COVARIANCE] *= share
    axes[axis, RATE_VARIANCE] *= share * share


@kernel
def stop_growth(state: Record, dt_s: float) -> None:
    """A box that shrank as it went behind something must not go on shrinking while it is hidden."""
    for axis in (WIDTH, HEIGHT):
        state.axes[axis, RATE] *= _LOST_GROWTH_MEMORY_S / (_LOST_GROWTH_MEMORY_S + dt_s)


@kernel
def estimate(state: Record) -> Box:
    """cx, cy, w, h."""
    return state.axes[X, VALUE], state.axes[Y, VALUE], state.axes[WIDTH, VALUE], state.axes[HEIGHT, VALUE]


@kernel
def noise_variance(model: Record, size: float) -> float:
    """Of a usual detection's centre and size, along an axis on which the box has this size."""
    return (model.noise * size) ** 2 + model.noise_variance_px


@kernel
def noise_scale(model: Record, strength: float) -> float:
    return 1 + model.weak_noise * max(0.0, 1 - strength)


@kernel
def start_box(state: Record, model: Record, box: Box, strength: float) -> None:
    """box: cx, cy, w, h."""
    speed_variance = model.first_speed**2 * box[WIDTH] * box[HEIGHT] + model.first_variance_px
    for axis in range(4):
        size = max(box[WIDTH + axis % 2], model.min_size_px)
        variance = model.first_variance_px or noise_scale(model, strength) * noise_variance(model, size)
        if axis <= Y:
            start_axis(state.axes, axis, box[axis], variance, speed_variance)
        else:
            start_axis(state.axes, axis, size, variance, (model.first_growth * size) ** 2)
        state.seen[axis], state.surprise[axis] = box[axis], 0.0
    state.strength, state.rival, state.on_trial = strength, 0.0, 0.0


@kernel
def correct_box(state: Record, model: Record, box: Box, scale: float) -> None:
    """box: cx, cy, w, h. scale: of the usual noise variance."""
    axes = state.axes
    noise = scale * noise_variance(model, axes[WIDTH, VALUE]), scale * noise_variance(model, axes[HEIGHT, VALUE])
    for axis in range(4):
        residual = box[axis] - axes[axis, VALUE]
        state.surprise[axis] = min(max(residual / math.sqrt(axes[axis, VARIANCE] + noise[axis % 2]), -1.5), 1.5)
        correct_axis(axes, axis, residual, noise[axis % 2])
        state.seen[axis] = box[axis]
    for axis in (WIDTH, HEIGHT):
        axes[axis, VALUE] = max(axes[axis, VALUE], model.min_size_px)
