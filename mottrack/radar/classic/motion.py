"""The classic motion models: constant velocity, constant acceleration, constant turn rate, and their mixture (IMM).

Each mode's state is x, y, vx, vy, followed by ax, ay or by the turn rate in rad/s. `mean` and `cov` combine the modes.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.records import Record, float_record
from mottrack.core.table import Table
from mottrack.geometry.projection import rotation

CV, CA, CTRV = range(3)
KF, EKF, UKF = range(3)
MOTIONS, FILTERS = ("cv", "ca", "ctrv"), ("kf", "ekf", "ukf")
_SIZES = (4, 6, 5)
STATE = float_record(
    mean=4,
    cov=(4, 4),
    means=(3, 6),
    covs=(3, 6, 6),
    chances=3,
    # What each mode expects of the coming measurement: its value, S⁻¹, 1 / √|2πS|, and its covariance with the state.
    expected=(3, 3),
    precision=(3, 3, 3),
    peak=3,
    cross=(3, 6, 3),
    extent=3,
    returns=1,
    rcs=1,
    doppler_spread=1,
    birthplace=2,
    moved=1,
)
DESIGN = float_record(
    **dict.fromkeys(("filter", "first_mode", "end_mode", "acceleration", "jerk", "turning", "stay_s"), 1),
    first_variances=(3, 6),
    second_order=(2, 2),  # the process noise of one axis for a step of 1 s and a density of 1
    third_order=(3, 3),
    offsets=(3, 13, 6),  # sigma points of a standard normal, and their weights
    mean_weights=(3, 13),
    cov_weights=(3, 13),
)
_SIDESLIP = 0.05  # of the acceleration noise, across a turning object's heading
_CALM = 0.1  # in a mixture the other modes take the manoeuvres, so constant velocity keeps this share of its noise


def new_design(
    motion: str, kind: str, acceleration: float, jerk: float, turning: float, speed_std: tuple[float, float]
) -> np.ndarray:
    """A (1,) record of all that the filter's kernels need. The three noises are densities, in SI units."""
    from filterpy.common import Q_continuous_white_noise
    from filterpy.kalman import MerweScaledSigmaPoints

    designs = np.zeros(1, DESIGN)
    design = designs[0]
    modes = (CV, CTRV + 1) if motion == "imm" else (MOTIONS.index(motion), MOTIONS.index(motion) + 1)
    design["filter"], (design["first_mode"], design["end_mode"]) = FILTERS.index(kind), modes
    design["acceleration"], design["jerk"], design["turning"], design["stay_s"] = acceleration, jerk, turning, 4.0
    design["second_order"], design["third_order"] = (Q_continuous_white_noise(order, 1.0, 1.0) for order in (2, 3))
    design["first_variances"][:, 2:4] = np.square(speed_std)
    design["first_variances"][CA, 4:], design["first_variances"][CTRV, 4] = jerk, turning
    for mode, size in enumerate(_SIZES):
        points = MerweScaledSigmaPoints(
            size, alpha=1.0, beta=2.0, kappa=0.0
        )  # no weight is negative, so P stays positive
        design["offsets"][mode, : 2 * size + 1, :size] = points.sigma_points(np.zeros(size), np.eye(size))
        design["mean_weights"][mode, : 2 * size + 1], design["cov_weights"][mode, : 2 * size + 1] = points.Wm, points.Wc
    return designs


class ClassicMotion:
    def __init__(self, design: np.ndarray, front: np.ndarray) -> None:
        self.design, self.front = design, front

    def predict(self, table: Table, dt_s: float) -> None:
        if dt_s:
            predict_states.unchecked(table.states, table.count, self.design, dt_s)
            if yaw_rate := self.front["yaw_rate"][0]:
                _turn_axes(table.states[: table.count], yaw_rate * dt_s)


def _turn_axes(states: np.ndarray, angle_rad: float) -> None:
    """Follow a turning platform. Velocities stay relative to it."""
    turn = np.eye(6)
    turn[:4, :4] = np.kron(np.eye(2), rotation(-angle_rad)[:2, :2])
    for means, covs, size in (("mean", "cov", 4), ("means", "covs", 6)):
        part = turn[:size, :size]
        states[means], states[covs] = states[means] @ part.T, part @ states[covs] @ part.T
    states["birthplace"] = states["birthplace"] @ turn[:2, :2].T


@kernel
def size_of(mode: int) -> int:
    return _SIZES[mode]


@kernel
def start_modes(state: Record, design: Record, x: float, y: float, variance: float) -> None:
    for mode in range(3):
        state.chances[mode] = (design.first_mode <= mode < design.end_mode) / (design.end_mode - design.first_mode)
        for i in range(6):
            state.means[mode, i] = x if i == 0 else y if i == 1 else 0.0
            for j in range(6):
                state.covs[mode, i, j] = 0.0
            state.covs[mode, i, i] = variance if i < 2 else design.first_variances[mode, i]
    combine(state)


@kernel
def _blend(means: np.ndarray, covs: np.ndarray, weights: np.ndarray, mean: np.ndarray, cov: np.ndarray) -> None:
    """The mean and covariance of x, y, vx, vy under a mixture of the modes."""
    for i in range(4):
        mean[i] = weights[0] * means[0, i] + weights[1] * means[1, i] + weights[2] * means[2, i]
    for i in range(4):
        for j in range(4):
            cov[i, j] = 0.0
            for mode in range(3):
                cov[i, j] += weights[mode] * (
                    covs[mode, i, j] + (means[mode, i] - mean[i]) * (means[mode, j] - mean[j])
                )


@kernel
def combine(state: Record) -> None:
    _blend(state.means, state.covs, state.chances, state.mean, state.cov)


@kernel
def _mix(state: Record, design: Record, dt: float) -> None:
    """IMM's interaction. A mode's acceleration or turn rate is its own, so it is kept, and loosened from the rest."""
    switch = (1 - math.exp(-1.5 * dt / design.stay_s)) / 3  # to each other mode
    means, covs, chances, weights = state.means.copy(), state.covs.copy(), state.chances.copy(), np.empty(3)
    for mode in range(3):
        state.chances[mode] = switch + (1 - 3 * switch) * chances[mode]
        for source in range(3):
            weights[source] = chances[source] * (1 - 2 * switch if source == mode else switch) / state.chances[mode]
        _blend(means, covs, weights, state.means[mode], state.covs[mode])
        for i in range(4):
            for j in range(4, 6):
                state.covs[mode, i, j] = state.covs[mode, j, i] = weights[mode] * covs[mode, i, j]


@kernel
def _move(mode: int, x: np.ndarray, dt: float, F: np.ndarray) -> None:
    """Move the state `x` on in place, and put the Jacobian in `F`."""
    for i in range(6):
        for j in range(6):
            F[i, j] = i == j
    if mode != CTRV:
        for axis in range(2):
            F[axis, 2 + axis] = dt
            x[axis] += dt * x[2 + axis]
            if mode == CA:
                F[axis, 4 + axis], F[2 + axis, 4 + axis] = dt * dt / 2, dt
                x[axis], x[2 + axis] = x[axis] + dt * dt / 2 * x[4 + axis], x[2 + axis] + dt * x[4 + axis]
        return
    vx, vy, rate = x[2], x[3], x[4]
    cos, sin = math.cos(rate * dt), math.sin(rate * dt)
    if abs(rate * dt) > 1e-4:
        along, across = sin / rate, (1 - cos) / rate
        along_slope, across_slope = (dt * cos - along) / rate, (dt * sin - across) / rate
    else:
        along, across, along_slope, across_slope = dt, rate * dt * dt / 2, -rate * dt**3 / 3, dt * dt / 2
    x[0], x[1] = x[0] + along * vx - across * vy, x[1] + across * vx + along * vy
    x[2], x[3] = cos * vx - sin * vy, sin * vx + cos * vy
    F[0, 2], F[0, 3], F[0, 4] = along, -across, along_slope * vx - across_slope * vy
    F[1, 2], F[1, 3], F[1, 4] = across, along, across_slope * vx + along_slope * vy
    F[2, 2], F[2, 3], F[2, 4] = cos, -sin, -dt * x[3]
    F[3, 2], F[3, 3], F[3, 4] = sin, cos, dt * x[2]


@kernel
def sigma_points(mean: np.ndarray, P: np.ndarray, offsets: np.ndarray, size: int) -> np.ndarray:
    """(2 size + 1, 6): the mean plus the Cholesky factor times each offset."""
    root, points = np.zeros((6, 6)), np.zeros((2 * size + 1, 6))
    for i in range(size):
        for j in range(i + 1):
            rest = P[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = math.sqrt(max(rest, 1e-18)) if i == j else rest / root[j, j]
        for point in range(len(points)):
            points[point, i] = mean[i]
            for j in range(i + 1):
                points[point, i] += root[i, j] * offsets[point, j]
    return points


@kernel
def _add_process_noise(P: np.ndarray, mean: np.ndarray, mode: int, design: Record, dt: float) -> None:
    """Continuous white noise, so that two half steps equal one whole step, and a step of 0 adds nothing."""
    speed = math.hypot(mean[2], mean[3])
    heading = (mean[2] / speed, mean[3] / speed) if speed > 1e-9 else (1.0, 0.0)
    sideways = (-mean[3], mean[2])
    calm = _CALM if mode == CV and design.end_mode > CV + 1 else 1.0
    slip = _SIDESLIP + (1 - _SIDESLIP) / (1 + speed**2) if mode == CTRV else 1.0  # at rest there is no heading
    for i in range(size_of(mode)):
        for j in range(size_of(mode)):
            first, second, same = i // 2, j // 2, i % 2 == j % 2
            third_order = design.third_order[first, second] * dt ** (5 - first - second)
            if mode == CA:
                P[i, j] += design.jerk * third_order * same
                continue
            if i < 4 and j < 4:
                shape = slip * same + (1 - slip) * heading[i % 2] * heading[j % 2]
                P[i, j] += (
                    calm * design.acceleration * shape * design.second_order[first, second] * dt ** (3 - first - second)
                )
            if mode == CTRV:  # noise on the turn rate, integrated into sideways speed and position
                P[i, j] += (
                    design.turning
                    * third_order
                    * (sideways[i % 2] if i < 4 else 1.0)
                    * (sideways[j % 2] if j < 4 else 1.0)
                )


@Stage
def predict_states(states: np.ndarray, count: int, designs: np.ndarray, dt_s: float) -> None:
    design, F, product, dt = designs[0], np.empty((6, 6)), np.empty((6, 6)), min(dt_s, 100.0)
    for row in range(count):
        state = states[row]
        if design.end_mode > design.first_mode + 1:
            _mix(state, design, dt)
        for mode in range(int(design.first_mode), int(design.end_mode)):
            mean, P, size = state.means[mode], state.covs[mode], size_of(mode)
            if design.filter == UKF and mode == CTRV:  # the other modes are linear, where sigma points change nothing
                points = sigma_points(mean, P, design.offsets[mode], size)
                for point in range(len(points)):
                    _move(mode, points[point], dt, F)
                for i in range(size):
                    mean[i] = 0.0
                    for point in range(len(points)):
                        mean[i] += design.mean_weights[mode, point] * points[point, i]
                    for j in range(i + 1):
                        total = 0.0
                        for point in range(len(points)):
                            total += (
                                design.cov_weights[mode, point]
                                * (points[point, i] - mean[i])
                                * (points[point, j] - mean[j])
                            )
                        P[i, j] = P[j, i] = total
            else:
                _move(mode, mean, dt, F)
                for i in range(size):
                    for j in range(size):
                        product[i, j] = 0.0
                        for k in range(size):
                            product[i, j] += F[i, k] * P[k, j]
                for i in range(size):
                    for j in range(i + 1):
                        total = 0.0
                        for k in range(size):
                            total += product[i, k] * F[j, k]
                        P[i, j] = P[j, i] = total
            _add_process_noise(P, mean, mode, design, dt)
        combine(state)
