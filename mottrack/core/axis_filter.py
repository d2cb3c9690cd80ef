"""A Kalman filter whose axes are independent, as for image and 3D boxes: five numbers an axis, and no matrices.

`axes` is (n, 5), with the columns below. An axis without a velocity keeps that variance at 0.
"""

from __future__ import annotations

import numpy as np

from mottrack.compiled import kernel

VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)


@kernel
def start_axis(axes: np.ndarray, axis: int, value: float, variance: float, rate_variance: float) -> None:
    axes[axis, VALUE], axes[axis, RATE] = value, 0.0
    axes[axis, VARIANCE], axes[axis, COVARIANCE], axes[axis, RATE_VARIANCE] = variance, 0.0, rate_variance


@kernel
def predict_axis(axes: np.ndarray, axis: int, dt: float, acceleration: float, wander: float, kick: float) -> None:
    """Move one axis on at constant velocity, in place.

    acceleration: density of white acceleration, so that two half steps equal one whole step.
    wander, kick: densities of plain noise on the value and on the rate; for dt = 1, the diagonal of Q.
    """
    q = acceleration * dt
    pv, vv = axes[axis, COVARIANCE], axes[axis, RATE_VARIANCE]
    axes[axis, VALUE] += dt * axes[axis, RATE]
    axes[axis, VARIANCE] += dt * (2 * pv + dt * (vv + q / 3) + wander)
    axes[axis, COVARIANCE] += dt * (vv + q / 2)
    axes[axis, RATE_VARIANCE] += q + kick * dt


@kernel
def fade_rate(axes: np.ndarray, axis: int, share: float) -> None:
    """Keep this share of the axis's rate, in place."""
    axes[axis, RATE] *= share
    axes[axis, COVARIANCE] *= share
    axes[axis, RATE_VARIANCE] *= share * share


@kernel
def correct_axis(axes: np.ndarray, axis: int, residual: float, noise: float) -> None:
    """Absorb a measurement of the axis's value that has the variance `noise`, in place."""
    pp, pv = axes[axis, VARIANCE], axes[axis, COVARIANCE]
    precision = 1 / (pp + noise)
    axes[axis, VALUE] += pp * precision * residual
    axes[axis, RATE] += pv * precision * residual
    axes[axis, VARIANCE] = pp * noise * precision
    axes[axis, COVARIANCE] = pv * noise * precision
    axes[axis, RATE_VARIANCE] -= pv * pv * precision
