"""The Kalman filter of a 3D box, whose state is x, y, z, yaw, l, w, h and the three velocities."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import RATE, VALUE, correct_axis, predict_axis, start_axis
from mottrack.core.records import Record
from mottrack.core.table import Table
from mottrack.geometry.boxes3d import HEIGHT, LENGTH, WIDTH, YAW, Box3D, X, Y, Z, wrapped

_SLOPE = 0.05  # vertical speed, as a share of that over the ground
_MEASURED_SPEED_NOISE = 1.5  # m/s
_FIRM_HEADING = 10


class Box3DMotion:
    def __init__(self, models: np.ndarray, memory: np.ndarray) -> None:
        self.models, self.memory = models, memory

    def predict(self, table: Table, dt_s: float) -> None:
        _predict.unchecked(table.states, table.count, self.models, self.memory, dt_s)


@Stage
def _predict(states: np.ndarray, count: int, models: np.ndarray, memories: np.ndarray, dt_s: float) -> None:
    for row in range(count):
        axes, model = states[row].axes, models[int(states[row].model)]
        acceleration = model.acceleration**2 + (0.0 if memories[0].posed else model.ego_acceleration**2)
        for axis in (X, Y):
            predict_axis(axes, axis, dt_s, acceleration, model.wander**2, 0.0)
        predict_axis(axes, Z, dt_s, _SLOPE**2 * acceleration, model.climb**2, 0.0)
        for axis in (YAW, LENGTH, WIDTH, HEIGHT):
            predict_axis(axes, axis, dt_s, 0.0, (model.turn if axis == YAW else model.resize) ** 2, 0.0)


@kernel
def estimate(state: Record) -> Box3D:
    axes = state.axes
    return (
        axes[X, VALUE], axes[Y, VALUE], axes[Z, VALUE], axes[YAW, VALUE],
        axes[LENGTH, VALUE], axes[WIDTH, VALUE], axes[HEIGHT, VALUE],
    )  # fmt: skip


@kernel
def noise_variances(model: Record, strength: float) -> Box3D:
    scale = 1 + 2 * model.weak_variance / (1 + math.exp(min(strength / 2, 50.0)))
    centre, size = scale * model.centre_noise**2, scale * model.size_noise**2
    return centre, centre, scale * model.height_noise**2, scale * model.yaw_noise**2, size, size, size


@kernel
def start_box(state: Record, model: Record, box: Box3D, strength: float, vx: float, vy: float, posed: float) -> None:
    """A velocity of exactly zero is a detector's way to give none."""
    noise = noise_variances(model, strength)
    speed = model.first_speed**2 + (0.0 if posed else model.ego_speed**2)
    speed = min(speed, _MEASURED_SPEED_NOISE**2) if vx or vy else speed
    rate_variances = speed, speed, speed * _SLOPE**2, 0.0, 0.0, 0.0, 0.0
    for axis in range(7):
        start_axis(state.axes, axis, box[axis], noise[axis], rate_variances[axis])
    state.axes[X, RATE], state.axes[Y, RATE] = vx, vy
    state.facing = 1.0
    state.strength = strength


@kernel
def correct_box(state: Record, model: Record, box: Box3D, strength: float) -> None:
    """Detectors confuse front and back, so a heading counts up to half a turn, and the majority says which is front."""
    axes, noise = state.axes, noise_variances(model, strength)
    turn = wrapped(box[YAW] - axes[YAW, VALUE], 2 * math.pi)
    for axis in range(7):
        correct_axis(axes, axis, wrapped(turn, math.pi) if axis == YAW else box[axis] - axes[axis, VALUE], noise[axis])
    state.facing = min(state.facing + (1 if abs(turn) <= math.pi / 2 else -1), _FIRM_HEADING)
    if state.facing < 0:
        state.facing, axes[YAW, VALUE] = 1.0, axes[YAW, VALUE] + math.pi
