"""The radar as the classic chain sees it: each cluster of points is one measurement."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import PAIR, Pairs, add_pair
from mottrack.core.records import Record, whole
from mottrack.core.table import Table, begin_track
from mottrack.radar.cluster import CLUSTER_COLUMNS, COUNT, FIRST, SPREAD, STATIC_SHARE, find_clusters
from mottrack.radar.existence import note_motion
from mottrack.radar.filters import Noise, correct_modes, expect, likelihood
from mottrack.radar.ground_filter import quadratic
from mottrack.radar.motion import KF, start_modes
from mottrack.radar.points import COLUMNS, DOPPLER, HAS_DOPPLER, RCS, STATIC, Points, X, Y, beam_to, position_noise

TAKEN = 3  # the column after a measurement's three entries
_DETECTION = 0.9
_TENTATIVE_DOUBT = 0.02  # of a tentative track's likelihood, so that it takes no cluster from a confirmed one
_RCS_STD = 0.35  # of a cluster's RCS about its track's, as a share of |RCS| + 10: a few dB, or a factor when linear
_UNKNOWN_M2 = 1e4


class ClusterSensor:
    """chain: the numbers of `ChainSettings`, as a record."""

    def __init__(self, model: np.ndarray, design: np.ndarray, chain: np.ndarray, points: Points) -> None:
        self.points, self.count = points, 0
        self._records = model, design, chain, points.front
        self._clusters, self._measurements = np.zeros((0, CLUSTER_COLUMNS)), np.zeros((0, 4))

    def load(self, points: np.ndarray, scan_s: float) -> None:
        self.points.load(points)
        if self.points.count > len(self._clusters):
            room = len(self.points.rows)
            self._clusters, self._measurements = np.zeros((room, CLUSTER_COLUMNS)), np.zeros((room, 4))

    def gate(self, table: Table, pairs: Pairs) -> int:
        tracks = table.tracks, table.states, table.count
        self.count = _measure.call(
            *tracks, self._clusters, self._measurements, *self._records, self.points.rows, self.points.count
        )
        return _gate.call(*tracks, self._clusters, self._measurements, self.count, *self._records, pairs.rows)

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        return _correct.call(
            table.tracks, table.states, table.count, self._clusters, self._measurements, self.count, *self._records,
            pairs.rows, pairs.count, dt_s,
        )  # fmt: skip

    def spawn(self, table: Table) -> int:
        return _spawn.call(
            table.tracks, table.states, table.count, self._clusters, self._measurements, self.count, *self._records
        )

    def learned(self) -> dict[str, np.ndarray]:
        return {"front": self.points.front}


@Stage
def _measure(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    models: np.ndarray,
    designs: np.ndarray,
    chains: np.ndarray,
    fronts: np.ndarray,
    rows: np.ndarray,
    count: int,
) -> int:
    """Cluster the points that move, and the static ones on a track, which may have stopped or be crossing the beam."""
    chain, front, on_track = chains[0], fronts[0], np.zeros(count)
    grid, near, reach = (
        build_grid(rows, count, whole(X)),
        np.empty(count, np.int64),
        chain.cluster_m / 2 + models[0].length,
    )
    for row in range(track_count):
        if tracks[row].id:
            for point in near[: nearby(grid, states[row].mean[0], states[row].mean[1], reach, reach, near)]:
                on_track[point] = 1.0
    chosen, kept = np.empty((count, COLUMNS)), 0
    for point in range(count):
        if models[0].keep_static or on_track[point] or not rows[point, STATIC]:
            for column in range(COLUMNS):
                chosen[kept, column] = rows[point, column]
            kept += 1
    found = find_clusters(
        chosen, chain.cluster_m, int(chain.min_points), chain.dbscan != 0, np.empty(kept, np.int64), clusters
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
    spread = (share * (noise[0] + model.length**2), share * noise[1], share * (noise[2] + model.width**2))
    across = quadratic(spread, -beam_y, beam_x) / distance**2
    sweep = (state.mean[3] * beam_x - state.mean[2] * beam_y) ** 2 * across
    doppler = share * front.doppler_std**2 + state.doppler_spread + sweep if has_doppler else math.inf
    if not polar:
        return spread[0], spread[1], spread[2], doppler
    mixed = (spread[2] - spread[0]) * beam_x * beam_y + spread[1] * (beam_x**2 - beam_y**2)
    return quadratic(spread, beam_x, beam_y), mixed / distance, across, doppler


@kernel
def _resemblance(state: Record, model: Record, chain: Record, clusters: np.ndarray, index: int) -> float:
    """A likelihood ratio from size and RCS, bounded so that it only decides between likely matches."""
    misfit = 0.0
    if chain.match_size:
        size = clusters[index, SPREAD] + clusters[index, SPREAD + 2] + model.width**2
        misfit += math.log(size / (state.extent[0] + state.extent[2] + model.width**2)) ** 2 - 1
    if chain.match_rcs:
        misfit += ((clusters[index, RCS] - state.rcs) / (_RCS_STD * (abs(state.rcs) + 10))) ** 2 - 1
    return math.exp(-min(misfit, 9.0) / 2)


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    count: int,
    models: np.ndarray,
    designs: np.ndarray,
    chains: np.ndarray,
    fronts: np.ndarray,
    pairs: np.ndarray,
) -> int:
    model, design, chain, front, pair_count = models[0], designs[0], chains[0], fronts[0], whole(0)
    grid, near = build_grid(clusters, count, whole(X)), np.empty(count, np.int64)
    polar, has_doppler = design.filter != KF, False
    for index in range(count):
        has_doppler |= clusters[index, HAS_DOPPLER] > 0
    gate, clutter = chain.gate, 2 * model.speed_x * model.clutter_density
    if has_doppler:
        gate, clutter = chain.doppler_gate, model.clutter_density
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
        noise = model.length**2 + front.range_std**2 + (front.azimuth_std * distance) ** 2
        reach = 1.5 * math.sqrt(gate * (state.cov[0, 0] + state.cov[1, 1] + noise))
        odds = _DETECTION / (1 - _DETECTION) / clutter * (1.0 if polar else distance)
        odds *= 1.0 if tracks[row].id else _TENTATIVE_DOUBT
        for index in near[: nearby(grid, state.mean[0], state.mean[1], reach, reach, near)]:
            density, nearest = likelihood(state, design, measurements[index], polar)
            if nearest <= gate:
                ratio = odds * density * _resemblance(state, model, chain, clusters, index)
                pair_count = add_pair(pairs, pair_count, row, index, math.log1p(ratio) + 1e-12)
    return pair_count


@kernel
def _learn_looks(state: Record, model: Record, clusters: np.ndarray, index: int, rate: float) -> None:
    state.returns += rate * (clusters[index, COUNT] - state.returns)
    state.rcs += rate * (clusters[index, RCS] - state.rcs)
    for entry in range(3):
        least = 0.0 if entry == 1 else model.least_size**2 / 4
        state.extent[entry] += rate * (clusters[index, SPREAD + entry] + least - state.extent[entry])
    dense = min(max(state.returns / model.dense_returns - 0.5, 0.0), 1.0)  # dense clouds show the limbs
    state.doppler_spread = model.doppler_spread**2 + dense * (model.most_doppler_spread / 3) ** 2


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    count: int,
    models: np.ndarray,
    designs: np.ndarray,
    chains: np.ndarray,
    fronts: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
    dt_s: float,
) -> int:
    model, design, front, stop = models[0], designs[0], fronts[0], 0
    for row in range(track_count):
        track, state, start, best, ratio = tracks[row], states[row], stop, stop, 1.0
        while stop < pair_count and pairs[stop].track == row:
            pair = pairs[stop]
            track.weight, ratio = track.weight + pair.weight, ratio + pair.weight * math.expm1(pair.gain)
            measurements[pair.detection, TAKEN] += pair.weight
            best, stop = stop if pair.weight > pairs[best].weight else best, stop + 1
        if track.weight > 0:
            correct_modes(state, design, measurements, pairs[start:stop], design.filter != KF)
        if track.weight >= 0.5:
            _learn_looks(state, model, clusters, pairs[best].detection, max(1 / (track.hits + 1), 0.15))
            track.detection = int(clusters[pairs[best].detection, FIRST])
        track.hidden = dt_s == 0
        if dt_s:
            track.evidence = min(max(track.evidence + math.log((1 - _DETECTION) * ratio), -5.0), 5.0)
        for axis in range(2):
            state.birthplace[axis] -= front.ego[axis] * dt_s
        note_motion(state, model, front)
        track.withheld = not state.moved
    return count


@Stage
def _spawn(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    clusters: np.ndarray,
    measurements: np.ndarray,
    count: int,
    models: np.ndarray,
    designs: np.ndarray,
    chains: np.ndarray,
    fronts: np.ndarray,
) -> int:
    """A free cluster starts a track, unless it is static, or another part of a body that has one."""
    model, design, front = models[0], designs[0], fronts[0]
    grid, near = build_grid(clusters, count, whole(X)), np.empty(count, np.int64)
    pair, z = np.empty(1, PAIR), np.empty((1, 4))
    pair[0].detection, pair[0].weight = 0, 1.0
    for index in range(count):
        x, y = clusters[index, X], clusters[index, Y]
        skip = measurements[index, TAKEN] >= 0.5 or (clusters[index, STATIC_SHARE] > 0.5 and not model.keep_static)
        for other in near[: 0 if skip else nearby(grid, x, y, 3.3 * model.length, 3.3 * model.width, near)]:
            skip |= measurements[other, TAKEN] >= 0.5 and abs(clusters[other, DOPPLER] - clusters[index, DOPPLER]) < 0.7
        if skip:
            continue
        track, state, polar = tracks[track_count], states[track_count], whole(0) > 0
        start_modes(state, design, x, y, _UNKNOWN_M2)
        state.returns = state.rcs = state.extent[0] = state.extent[1] = state.extent[2] = state.moved = 0.0
        _learn_looks(state, model, clusters, index, 1.0)
        z[0, 0], z[0, 1], z[0, 2], state.birthplace[0], state.birthplace[1] = x, y, measurements[index, 2], x, y
        noise = _cluster_noise(state, model, front, polar, clusters[index, HAS_DOPPLER] > 0)
        expect(state, design, front.origin[0], front.origin[1], polar, noise)
        correct_modes(state, design, z, pair, polar)
        begin_track(track, int(clusters[index, FIRST]), 0.5, 0.0)
        note_motion(state, model, front)
        track.withheld, measurements[index, TAKEN] = not state.moved, 1.0
        track_count += 1
    return track_count
