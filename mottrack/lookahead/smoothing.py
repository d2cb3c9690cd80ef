"""A Rauch-Tung-Striebel smoother over the core's axis filter."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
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
from mottrack.lookahead.series import Series, class_slots
from mottrack.lookahead.style import Style

_FIRST_SPEED = 30.0  # sizes a second: all but unknown, so that a track's first rows are not pulled back
_USUAL_JITTER, _USUAL_BEND = 0.03, 0.06
_LEAST_JITTER, _LEAST_BEND = 0.0032, 0.01  # sizes
_BEND_S = 0.3
_TOTAL, _COUNT = range(2)
_PRIOR_SAMPLES = 10  # of the usual jitter and bend, which hold a class with few rows


def fit_noise(series: Series, style: Style) -> None:
    """Set each row's noise variance, in sizes squared, and the factor on the style's motion that its class shows."""
    slots = class_slots(series.classes)
    jitters, bends = (
        np.full((slots.max() + 1, 2), (usual**2, 1.0)) * _PRIOR_SAMPLES for usual in (_USUAL_JITTER, _USUAL_BEND)
    )
    _measure_jitter(series.ids, slots, series.frames, series.values, series.sizes, jitters)
    _measure_bend(series.ids, slots, series.times_s, series.values, series.sizes, bends)
    jitter = np.sqrt(np.maximum(jitters[:, _TOTAL] / jitters[:, _COUNT], _LEAST_JITTER**2))
    bend = bends[:, _TOTAL] / bends[:, _COUNT]
    bend = np.sqrt(np.maximum(bend - 6 * jitter**2, _LEAST_BEND**2))  # a second difference has six times the noise
    noise = style.noise * (jitter / _USUAL_JITTER) ** style.noise_learning
    series.noise = noise[slots] ** 2 * (1 + style.weak_noise * np.maximum(0, 1 - series.strengths))
    agility = (bend / _USUAL_BEND) ** style.agility_learning
    if style.step_learning:  # where frames are far apart or the motion is very quick, bends over `_BEND_S` miss it
        steps = np.zeros((len(agility), 2))
        _measure_steps(
            series.ids, slots, series.times_s, series.values, series.sizes, style.acceleration, style.wander, steps
        )
        agility = np.maximum(
            agility, np.sqrt(style.step_learning * steps[:, _TOTAL].clip(0) / (steps[:, _COUNT] + 1e-30))
        )
    series.agility = agility.astype(np.float32)[slots]


def smooth(series: Series, starts: np.ndarray, style: Style, axes: int) -> np.ndarray:
    """(n, axes, 2) the value and rate of the first `axes` columns. starts: the rows at which the filter begins anew."""
    wander = np.array([style.wander, style.wander, style.resize, style.resize])
    return _smooth(
        starts,
        series.times_s,
        series.values,
        series.sizes,
        series.noise,
        series.agility,
        style.acceleration,
        wander,
        axes,
    )


@kernel
def _measure_jitter(
    ids: np.ndarray, slots: np.ndarray, frames: np.ndarray, values: np.ndarray, sizes: np.ndarray, sums: np.ndarray
) -> None:
    """White noise of variance r makes neighbouring second differences covary by -4 r. Smooth motion does not."""
    for row in range(3, len(ids)):
        if ids[row] == ids[row - 3] and frames[row] - frames[row - 1] == frames[row - 2] - frames[row - 3]:
            most = 0.3 * math.sqrt(sizes[row, 0] * sizes[row, 1])
            for axis in range(values.shape[1]):
                step = values[row - 1, axis] - values[row - 2, axis]
                later = min(max(values[row, axis] - values[row - 1, axis] - step, -most), most)
                earlier = min(max(step - values[row - 2, axis] + values[row - 3, axis], -most), most)
                sums[slots[row], _TOTAL] -= later * earlier / (4 * sizes[row, 0] * sizes[row, 1])
                sums[slots[row], _COUNT] += 1


@kernel
def _measure_bend(
    ids: np.ndarray, slots: np.ndarray, times_s: np.ndarray, values: np.ndarray, sizes: np.ndarray, sums: np.ndarray
) -> None:
    """The mean squared second difference over steps of about `_BEND_S`, which is mostly real motion."""
    middle = 0
    for first in range(0, len(ids), 2):
        while middle < len(ids) - 1 and (
            middle <= first or (ids[middle] == ids[first] and times_s[middle] - times_s[first] < _BEND_S - 1e-3)
        ):
            middle += 1
        last = min(2 * middle - first, len(ids) - 1)
        step_s = times_s[middle] - times_s[first]
        if ids[last] == ids[first] and step_s > 0 and abs(times_s[last] - times_s[middle] - step_s) < 0.1 * step_s:
            for axis in range(values.shape[1]):
                bend = (values[last, axis] - 2 * values[middle, axis] + values[first, axis]) * _BEND_S / step_s
                sums[slots[first], _TOTAL] += min(bend**2 / (sizes[middle, 0] * sizes[middle, 1]), 0.25)
                sums[slots[first], _COUNT] += 1


@kernel
def _measure_steps(
    ids: np.ndarray,
    slots: np.ndarray,
    times_s: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    acceleration: float,
    wander: float,
    sums: np.ndarray,
) -> None:
    """Sum what successive second differences of the centre show of motion, and what the style expects of it.

    Their variance plus 1.5 times their covariance is free of white noise.
    """
    for row in range(3, len(ids)):
        step_s = times_s[row] - times_s[row - 1]
        if ids[row] != ids[row - 3] or abs(times_s[row] - times_s[row - 3] - 3 * step_s) > 0.1 * step_s:
            continue
        size = math.sqrt(sizes[row, 0] * sizes[row, 1])
        for axis in range(2):
            step = values[row - 1, axis] - values[row - 2, axis]
            later = min(max((values[row, axis] - values[row - 1, axis] - step) / size, -1.0), 1.0)
            earlier = min(max((step - values[row - 2, axis] + values[row - 3, axis]) / size, -1.0), 1.0)
            sums[slots[row], _TOTAL] += (later**2 + earlier**2) / 2 + 1.5 * later * earlier
            sums[slots[row], _COUNT] += wander**2 * step_s / 2 + 11 / 12 * acceleration**2 * step_s**3


@kernel
def _smooth(
    starts: np.ndarray,
    times_s: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    noise: np.ndarray,
    agility: np.ndarray,
    acceleration: float,
    wander: np.ndarray,
    axis_count: int,
) -> np.ndarray:
    count, longest, first = len(starts), 0, 0
    for row in range(count):
        first = row if starts[row] else first
        longest = max(longest, row - first + 1)
    result, axes = np.empty((count, axis_count, 2)), np.empty((axis_count, 5))
    gains = np.empty((longest, axis_count, 4))  # of the smoother, from each row back to the one before
    for row in range(count):
        first = row if starts[row] else first
        area, dt = sizes[row, 0] * sizes[row, 1], times_s[row] - times_s[row - 1]
        unit = area * agility[row] ** 2
        for axis in range(axis_count):
            if starts[row]:
                start_axis(axes, axis, values[row, axis], noise[row] * area, _FIRST_SPEED**2 * area)
            else:
                pp, pv, vv = axes[axis, VARIANCE], axes[axis, COVARIANCE], axes[axis, RATE_VARIANCE]
                predict_axis(axes, axis, dt, acceleration**2 * unit, wander[axis] ** 2 * unit, 0.0)
                PP, PV, VV = axes[axis, VARIANCE], axes[axis, COVARIANCE], axes[axis, RATE_VARIANCE]
                a, b, scale = pp + dt * pv, pv + dt * vv, 1 / (PP * VV - PV * PV)  # P F' is [[a, pv], [b, vv]]
                gain = gains[row - first, axis]
                gain[0], gain[1] = (a * VV - pv * PV) * scale, (pv * PP - a * PV) * scale
                gain[2], gain[3] = (b * VV - vv * PV) * scale, (vv * PP - b * PV) * scale
                correct_axis(axes, axis, values[row, axis] - axes[axis, VALUE], noise[row] * area)
            result[row, axis, VALUE], result[row, axis, RATE] = axes[axis, VALUE], axes[axis, RATE]
        if row + 1 < count and not starts[row + 1]:
            continue
        for later in range(row, first, -1):  # back through the track that has just ended
            dt = times_s[later] - times_s[later - 1]
            for axis in range(axis_count):
                value, rate = result[later - 1, axis, VALUE], result[later - 1, axis, RATE]
                moved, sped = result[later, axis, VALUE] - value - dt * rate, result[later, axis, RATE] - rate
                gain = gains[later - first, axis]
                result[later - 1, axis, VALUE] = value + gain[0] * moved + gain[1] * sped
                result[later - 1, axis, RATE] = rate + gain[2] * moved + gain[3] * sped
    return result
