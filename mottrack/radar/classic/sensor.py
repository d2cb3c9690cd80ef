"""The radar as the classic chain sees it: each cluster of points is one measurement."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import PAIR, Pairs, add_pair, gain_of, ratio_of
from mottrack.core.records import Record, whole
from mottrack.core.table import Table, begin_track
from mottrack.core.tracker import Associator
from mottrack.radar.classic.filters import Noise, correct_modes, expect, likelihood
from mottrack.radar.classic.motion import KF, start_modes
from mottrack.radar.cluster import CLUSTER_COLUMNS, COUNT, FIRST, SPREAD, STATIC_SHARE, find_clusters
from mottrack.radar.extended.existence import has_moved
from mottrack.radar.extended.ground_filter import quadratic, velocity_variance
from mottrack.radar.front import (
    COLUMNS,
    DOPPLER,
    HAS_DOPPLER,
    RCS,
    STATIC,
    X,
    Y,
    beam_to,
    position_noise,
    sensor_velocity,
)
from mottrack.radar.points import Points

TAKEN = 3  # the column after a measurement's three entries
_DETECTION = 0.9
_TENTATIVE_DOUBT = 0.02  # of a tentative track's likelihood, so that it takes no cluster from a confirmed one
_RCS_STD = 0.35  # of a cluster's RCS about its track's, as a share of |RCS| + 10: a few dB, or a factor when linear
_UNKNOWN_M2 = 1e4
_BODY_SIGMAS, _BODY_MPS = 3.3, 0.7  # the parts of one body lie this near in place and in Doppler


class ClusterSensor:
    """model: the preset's numbers and those of `ChainSettings`, as one record."""

    def __init__(self, model: np.ndarray, design: np.ndarray, points: Points, associator: Associator) -> None:
        self.points, self.associator = points, associator
        self._records = model, design, points.front
        self._clusters, self._measurements = np.zeros((0, CLUSTER_COLUMNS)), np.zeros((0, 4))
        self.count = 0

    def load(self, points: np.ndarray, scan_s: float) -> None:
        self.points.load(points, scan_s)
        if self.points.count > len(self._clusters):
            room = len(self.points.rows)
            self._clusters, self._measurements = np.zeros((room, CLUSTER_COLUMNS)), np.zeros((room, 4))

    def _arrays(self, table: Table) -> tuple[Any, ...]:
        """The arguments that every stage begins with."""
        return table.tracks, table.states, table.count, self._clusters, self._measurements, *self._records

    def gate(self, table: Table, pairs: Pairs) -> int:
        arrays = self._arrays(table)
        self.count = _measure.unchecked(*arrays, self.points.rows)
        return _gate.unchecked(*arrays, self.count, pairs.rows)

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        _correct.unchecked(*self._arrays(table), pairs.rows, pairs.count)
        return self.count

    def spawn(self, table: Table) -> int:
        return _spawn.unchecked(*self._arrays(table), self.count)

    def remembered(self) -> dict[str, np.ndarray]:
        return self.points.remembered()


@Stage
def _measure(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    models: np.ndarray,
    designs: np.ndarray,
    fronts: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Cluster the points that move, and the static ones on a track, which may have stopped or be crossing the beam."""
    model, front = models[0], fronts[0]
    count, reach = int(front.count), model.cluster_m / 2 + model.length_std
    grid, near = build_grid(rows, count, whole(X)), np.empty(count, np.int64)
    on_track = np.zeros(count)
    for row in range(track_count):
        if tracks[row].id:
            for point in near[: nearby(grid, states[row].mean[0], states[row].mean[1], reach, reach, near)]:
                on_track[point] = 1.0
    chosen, kept = np.empty((count, COLUMNS)), 0
    for point in range(count):
        if model.keep_static or on_track[point] or not rows[point, STATIC]:
            for column in range(COLUMNS):
                chosen[kept, column] = rows[point, column]
            kept += 1
    found = find_clusters(
        chosen, model.cluster_m, int(model.min_points), model.dbscan != 0, np.empty(kept, np.int64), clusters
    )
    for index in range(found):
        x, y, z = clusters[index, X], clusters[index, Y], measurements[index]
        beam_x, beam_y, distance = beam_to(front, x, y)
        z[0], z[1] = (x, y) if designs[0].filter == KF else (distance, math.atan2(beam_y, beam_x))
        z[2], z[TAKEN] = clusters[index, DOPPLER] if clusters[index, HAS_DOPPLER] else math.nan, 0.0
    return found


@kernel
def _cluster_noise(state: Record, model: Record, front: Record, polar: bool, has_doppler: bool) -> Noise:
    """Of a cluster's mean: the scatter of the returns over the body and the sensor's noise, less for many returns."""
    beam_x, beam_y, distance = beam_to(front, state.mean[0], state.mean[1])
    noise, share = position_noise(front, beam_x, beam_y, distance), 1 / math.sqrt(state.returns)
    spread = (share * (noise[0] + model.length_std**2), share * noise[1], share * (noise[2] + model.width_std**2))
    across = quadratic(spread, -beam_y, beam_x) / distance**2
    sweep = (state.mean[3] * beam_x - state.mean[2] * beam_y) ** 2 * across
    doppler = share * front.doppler_std**2 + state.doppler_spread + sweep if has_doppler else math.inf
    if not polar:
        return spread[0], spread[1], spread[2], doppler
    mixed = (spread[2] - spread[0]) * beam_x * beam_y + spread[1] * (beam_x**2 - beam_y**2)
    return quadratic(spread, beam_x, beam_y), mixed / distance, across, doppler


@kernel
def _resemblance(state: Record, model: Record, clusters: np.ndarray, index: int) -> float:
    """A likelihood ratio from size and RCS, bounded so that it only decides between likely matches."""
    misfit = 0.0
    if model.match_size:
        size = clusters[index, SPREAD] + clusters[index, SPREAD + 2] + model.width_std**2
        misfit += math.log(size / (state.extent[0] + state.extent[2] + model.width_std**2)) ** 2 - 1
    if model.match_rcs:
        misfit += ((clusters[index, RCS] - state.rcs) / (_RCS_STD * (abs(state.rcs) + 10))) ** 2 - 1
    return math.exp(-min(misfit, 9.0) / 2)


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    models: np.ndarray,
    designs: np.ndarray,
    fronts: np.ndarray,
    count: int,
    pairs: np.ndarray,
) -> int:
    model, design, front = models[0], designs[0], fronts[0]
    pair_count = whole(0)
    grid, near = build_grid(clusters, count, whole(X)), np.empty(count, np.int64)
    polar, has_doppler = design.filter != KF, False
    for index in range(count):
        has_doppler |= clusters[index, HAS_DOPPLER] > 0
    gate, clutter = model.gate, 2 * model.speed_x * model.clutter_density
    if has_doppler:
        gate, clutter = model.doppler_gate, model.clutter_density
    for row in range(track_count):
        state = states[row]
        expect(
            state,
            design,
            front.origin[0],
            front.origin[1],
            polar,
            _cluster_noise(state, model, front, polar, has_doppler),
        )
        distance = beam_to(front, state.mean[0], state.mean[1])[2]
        noise = model.length_std**2 + front.range_std**2 + (front.azimuth_std * distance) ** 2
        reach = 1.5 * math.sqrt(gate * (state.cov[0, 0] + state.cov[1, 1] + noise))
        odds = _DETECTION / (1 - _DETECTION) / clutter * (1.0 if polar else distance)
        odds *= 1.0 if tracks[row].id else _TENTATIVE_DOUBT
        for index in near[: nearby(grid, state.mean[0], state.mean[1], reach, reach, near)]:
            density, nearest = likelihood(state, design, measurements[index], polar)
            if nearest <= gate:
                ratio = odds * density * _resemblance(state, model, clusters, index)
                pair_count = add_pair(pairs, pair_count, row, index, gain_of(ratio) + 1e-12)
    return pair_count


@kernel
def _note_motion(state: Record, model: Record, front: Record) -> None:
    beam_x, beam_y, _ = beam_to(front, state.mean[0], state.mean[1])
    ego_x, ego_y = sensor_velocity(front)
    speed = beam_x * (state.mean[2] + ego_x) + beam_y * (state.mean[3] + ego_y)
    state.moved = has_moved(state, model, front, abs(speed) - 3 * math.sqrt(velocity_variance(state, beam_x, beam_y)))


@kernel
def _learn_shape(state: Record, model: Record, clusters: np.ndarray, index: int, rate: float) -> None:
    state.returns += rate * (clusters[index, COUNT] - state.returns)
    state.rcs += rate * (clusters[index, RCS] - state.rcs)
    for entry in range(3):
        least = 0.0 if entry == 1 else model.least_std**2 / 4
        state.extent[entry] += rate * (clusters[index, SPREAD + entry] + least - state.extent[entry])
    dense = min(max(state.returns / model.dense_returns - 0.5, 0.0), 1.0)  # dense clouds show the limbs
    state.doppler_spread = model.doppler_spread**2 + dense * (model.limb_spread) ** 2


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    models: np.ndarray,
    designs: np.ndarray,
    fronts: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
) -> None:
    model, design, front = models[0], designs[0], fronts[0]
    dt_s, stop = front.scan_s, 0
    for row in range(track_count):
        track, state, start, best, ratio = tracks[row], states[row], stop, stop, 1.0
        while stop < pair_count and pairs[stop].track == row:
            pair = pairs[stop]
            track.weight += pair.weight
            ratio += pair.weight * ratio_of(pair.gain)
            measurements[pair.detection, TAKEN] += pair.weight
            if pair.weight > pairs[best].weight:
                best = stop
            stop += 1
        if track.weight > 0:
            correct_modes(state, design, measurements, pairs[start:stop], design.filter != KF)
        if track.weight >= 0.5:
            _learn_shape(state, model, clusters, pairs[best].detection, max(1 / (track.hits + 1), 0.15))
            track.detection = int(clusters[pairs[best].detection, FIRST])
        track.hidden = dt_s == 0
        if dt_s:
            track.evidence = min(max(track.evidence + math.log((1 - _DETECTION) * ratio), -5.0), 5.0)
        for axis in range(2):
            state.birthplace[axis] -= front.ego[axis] * dt_s
        _note_motion(state, model, front)
        track.withheld = not state.moved


@Stage
def _spawn(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    models: np.ndarray,
    designs: np.ndarray,
    fronts: np.ndarray,
    count: int,
) -> int:
    """A free cluster starts a track, unless it is static, or another part of a body that has one."""
    model, design, front = models[0], designs[0], fronts[0]
    grid, near = build_grid(clusters, count, whole(X)), np.empty(count, np.int64)
    pair, z = np.empty(1, PAIR), np.empty((1, 4))
    pair[0].detection, pair[0].weight = 0, 1.0
    for index in range(count):
        x, y = clusters[index, X], clusters[index, Y]
        if measurements[index, TAKEN] >= 0.5 or (clusters[index, STATIC_SHARE] > 0.5 and not model.keep_static):
            continue
        is_part = False
        for other in near[: nearby(grid, x, y, _BODY_SIGMAS * model.length_std, _BODY_SIGMAS * model.width_std, near)]:
            is_alike = abs(clusters[other, DOPPLER] - clusters[index, DOPPLER]) < _BODY_MPS
            is_part |= is_alike and measurements[other, TAKEN] >= 0.5
        if is_part:
            continue
        track, state, polar = tracks[track_count], states[track_count], whole(0) > 0
        start_modes(state, design, x, y, _UNKNOWN_M2)
        state.returns = state.rcs = state.extent[0] = state.extent[1] = state.extent[2] = state.moved = 0.0
        _learn_shape(state, model, clusters, index, 1.0)
        z[0, 0], z[0, 1], z[0, 2], state.birthplace[0], state.birthplace[1] = x, y, measurements[index, 2], x, y
        noise = _cluster_noise(state, model, front, polar, clusters[index, HAS_DOPPLER] > 0)
        expect(state, design, front.origin[0], front.origin[1], polar, noise)
        correct_modes(state, design, z, pair, polar)
        begin_track(track, int(clusters[index, FIRST]), 0.5, 0.0)
        _note_motion(state, model, front)
        track.withheld = not state.moved
        measurements[index, TAKEN] = 1.0
        track_count += 1
    return track_count
