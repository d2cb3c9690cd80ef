"""The measurement step of the KF, the EKF and the UKF, for each mode of a classic track.

A measurement has three entries: range, azimuth and Doppler if it is polar, else x, y and Doppler. One without
Doppler has NaN there.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.radar.classic.motion import UKF, combine, sigma_points, size_of
from mottrack.radar.front import NEAREST_M

Triple = tuple[float, float, float]
Noise = tuple[float, float, float, float]  # the covariance xx, xy, yy of the first two entries, and Doppler's variance


@kernel
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@kernel
def _polar(x: np.ndarray, origin_x: float, origin_y: float) -> Triple:
    dx, dy = x[0] - origin_x, x[1] - origin_y
    distance, azimuth = math.hypot(dx, dy), math.atan2(dy, dx)
    return distance, azimuth, math.cos(azimuth) * x[2] + math.sin(azimuth) * x[3]


@kernel
def expect(state: Record, design: Record, origin_x: float, origin_y: float, polar: bool, noise: Noise) -> None:
    """Work out what each mode expects of the sensor. An infinite Doppler variance leaves Doppler out."""
    S, H = np.empty((3, 3)), np.zeros((3, 4))
    for mode in range(int(design.first_mode), int(design.end_mode)):
        mean, P, size = state.means[mode], state.covs[mode], size_of(mode)
        expected, cross = state.expected[mode], state.cross[mode]
        distance, azimuth, doppler = _polar(mean, origin_x, origin_y)
        expected[0], expected[1], expected[2] = (distance, azimuth, doppler) if polar else (mean[0], mean[1], doppler)
        for a in range(3):
            for i in range(6):
                cross[i, a] = S[a, i % 3] = 0.0
        if polar and design.filter == UKF:
            points = sigma_points(mean, P, design.offsets[mode], size)
            seen, shift = np.empty((len(points), 3)), np.zeros(3)  # relative to the centre, so that angles do not wrap
            for point in range(len(points)):
                one = _polar(points[point], origin_x, origin_y)
                seen[point, 0], seen[point, 1], seen[point, 2] = (
                    one[0] - distance,
                    _wrapped(one[1] - azimuth),
                    one[2] - doppler,
                )
                for a in range(3):
                    shift[a] += design.mean_weights[mode, point] * seen[point, a]
            for a in range(3):
                expected[a] += shift[a]
                for point in range(len(points)):
                    weighted = design.cov_weights[mode, point] * (seen[point, a] - shift[a])
                    for i in range(size):
                        cross[i, a] += weighted * (points[point, i] - mean[i])
                    for b in range(3):
                        S[a, b] += weighted * (seen[point, b] - shift[b])
        else:
            cos, sin, distance = math.cos(azimuth), math.sin(azimuth), max(distance, NEAREST_M)
            H[0, 0], H[1, 1], H[2, 2], H[2, 3] = 1.0, 1.0, cos, sin
            if polar:
                sweep = (cos * mean[3] - sin * mean[2]) / distance
                H[0, 0], H[0, 1], H[1, 0], H[1, 1] = cos, sin, -sin / distance, cos / distance
                H[2, 0], H[2, 1] = -sin * sweep, cos * sweep
            for a in range(3):
                for i in range(size):
                    for k in range(4):
                        cross[i, a] += P[i, k] * H[a, k]
                for b in range(3):
                    for k in range(4):
                        S[a, b] += cross[k, a] * H[b, k]
        state.peak[mode] = _invert(S, noise, state.precision[mode])


@kernel
def _invert(S: np.ndarray, noise: Noise, out: np.ndarray) -> float:
    """Put the inverse of S plus the noise in `out`, and return the peak of the normal density."""
    has_doppler = noise[3] < math.inf
    S[0, 0], S[0, 1], S[1, 0], S[1, 1] = S[0, 0] + noise[0], S[0, 1] + noise[1], S[0, 1] + noise[1], S[1, 1] + noise[2]
    S[2, 2] = S[2, 2] + noise[3] if has_doppler else 1 / (2 * math.pi)
    for a in range(2):
        S[a, 2] = S[2, a] = S[a, 2] * has_doppler
    for a in range(3):
        for b in range(3):
            a1, a2, b1, b2 = (a + 1) % 3, (a + 2) % 3, (b + 1) % 3, (b + 2) % 3
            out[a, b] = S[a1, b1] * S[a2, b2] - S[a1, b2] * S[a2, b1]
    determinant = S[0, 0] * out[0, 0] + S[0, 1] * out[0, 1] + S[0, 2] * out[0, 2]
    for a in range(3):
        for b in range(3):
            out[a, b] = out[a, b] / determinant if has_doppler or a + b < 4 else 0.0
    return 1 / math.sqrt((2 * math.pi) ** 3 * determinant)


@kernel
def _residual(state: Record, mode: int, z: np.ndarray, polar: bool) -> tuple[Triple, float]:
    """A measurement less what the mode expects, and its squared Mahalanobis distance."""
    expected, distance = state.expected[mode], 0.0
    second = _wrapped(z[1] - expected[1]) if polar else z[1] - expected[1]
    residual = (z[0] - expected[0], second, 0.0 if math.isnan(z[2]) else z[2] - expected[2])
    for a in range(3):
        for b in range(3):
            distance += residual[a] * state.precision[mode, a, b] * residual[b]
    return residual, distance


@kernel
def likelihood(state: Record, design: Record, z: np.ndarray, polar: bool) -> tuple[float, float]:
    """The density of a measurement over all modes, and its least squared distance from any."""
    density, nearest = 0.0, math.inf
    for mode in range(int(design.first_mode), int(design.end_mode)):
        distance = _residual(state, mode, z, polar)[1]
        density += state.chances[mode] * state.peak[mode] * math.exp(-min(distance, 600.0) / 2)
        nearest = min(nearest, distance)
    return density, nearest


@kernel
def correct_modes(state: Record, design: Record, measurements: np.ndarray, pairs: np.ndarray, polar: bool) -> None:
    """Absorb the measurements of `pairs`, each by its probability, after `expect`.

    With one weight of 1 this is the plain update. Else the spread of the innovations is added to the covariance.
    """
    overall, missed = np.empty(len(pairs)), 1.0
    for index, pair in enumerate(pairs):
        overall[index], missed = likelihood(state, design, measurements[pair.detection], polar)[0], missed - pair.weight
    K, inner, pull = np.empty((6, 3)), np.empty((3, 3)), np.empty(3)
    for mode in range(int(design.first_mode), int(design.end_mode)):
        mean, P, size, cross, detected = state.means[mode], state.covs[mode], size_of(mode), state.cross[mode], 0.0
        for a in range(3):
            pull[a] = inner[a, 0] = inner[a, 1] = inner[a, 2] = 0.0
        for index, pair in enumerate(pairs):
            residual, distance = _residual(state, mode, measurements[pair.detection], polar)
            weight = pair.weight * state.peak[mode] * math.exp(-min(distance, 600.0) / 2) / overall[index]
            detected += weight
            for a in range(3):
                pull[a] += weight * residual[a]
                for b in range(3):
                    inner[a, b] += weight * residual[a] * residual[b]
        total = max(missed, 0.0) + detected
        state.chances[mode] *= total
        for i in range(size):
            for a in range(3):
                K[i, a] = 0.0
                for b in range(3):
                    K[i, a] += cross[i, b] * state.precision[mode, b, a]
                mean[i] += K[i, a] * pull[a] / total
            for j in range(i + 1):
                for a in range(3):
                    P[i, j] -= detected / total * K[i, a] * cross[j, a]
                    for b in range(3):
                        P[i, j] += K[i, a] * (inner[a, b] / total - pull[a] * pull[b] / total**2) * K[j, b]
                P[j, i] = P[i, j]
    total = state.chances[0] + state.chances[1] + state.chances[2]
    for mode in range(3):
        state.chances[mode] /= total
    combine(state)
