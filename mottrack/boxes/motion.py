"""The Kalman filter of a box, whose state is cx, cy, w, h, vx, vy. Noise scales with the box."""

from __future__ import annotations

import numpy as np

from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import VALUE, correct_axis, predict_axis, start_axis
from mottrack.core.records import Record
from mottrack.core.table import Table
from mottrack.geometry import Box


class BoxMotion:
    def __init__(self, model: np.ndarray) -> None:
        self.model = model

    def predict(self, table: Table, dt_s: float) -> None:
        predict_boxes.call(table.states, table.count, self.model, dt_s)


@Stage
def predict_boxes(states: np.ndarray, count: int, models: np.ndarray, dt_s: float) -> None:
    model = models[0]
    dt, fixed = 1.0 if model.per_frame else dt_s, model.process_variance_px
    for row in range(count):
        axes = states[row].axes
        area = axes[WIDTH, VALUE] * axes[HEIGHT, VALUE]
        for axis in (X, Y):
            predict_axis(axes, axis, dt, model.acceleration**2 * area, model.wander**2 * area + fixed, fixed)
        for axis in (WIDTH, HEIGHT):
            predict_axis(axes, axis, dt, 0.0, (model.resize * axes[axis, VALUE]) ** 2 + fixed, 0.0)


@kernel
def estimate(state: Record) -> Box:
    """cx, cy, w, h."""
    return state.axes[X, VALUE], state.axes[Y, VALUE], state.axes[WIDTH, VALUE], state.axes[HEIGHT, VALUE]


@kernel
def noise_variances(model: Record, width: float, height: float, strength: float) -> Box:
    """Of a detection's cx, cy, w and h."""
    scale, fixed = 1 + model.weak_noise * max(0.0, 1 - strength), model.noise_variance_px
    centre, size = scale * model.centre_noise**2, scale * model.size_noise**2
    return centre * width**2 + fixed, centre * height**2 + fixed, size * width**2 + fixed, size * height**2 + fixed


@kernel
def start_box(state: Record, model: Record, box: Box, strength: float) -> None:
    """box: cx, cy, w, h."""
    noise = noise_variances(model, box[WIDTH], box[HEIGHT], strength)
    speed_variance = model.first_speed**2 * box[WIDTH] * box[HEIGHT] + model.first_variance_px
    for axis in range(4):
        value = box[axis] if axis <= Y else max(box[axis], model.min_size_px)
        variance = model.first_variance_px or noise[axis]
        start_axis(state.axes, axis, value, variance, speed_variance if axis <= Y else 0.0)
        state.seen[axis] = box[axis]
    state.strength = strength


@kernel
def correct_box(state: Record, model: Record, box: Box, strength: float) -> None:
    """box: cx, cy, w, h."""
    axes = state.axes
    noise = noise_variances(model, axes[WIDTH, VALUE], axes[HEIGHT, VALUE], strength)
    for axis in range(4):
        correct_axis(axes, axis, box[axis] - axes[axis, VALUE], noise[axis])
        state.seen[axis] = box[axis]
    for axis in (WIDTH, HEIGHT):
        axes[axis, VALUE] = max(axes[axis, VALUE], model.min_size_px)
