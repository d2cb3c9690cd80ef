"""The radar as a sensor of extended tracks: each point is shared among tracks and clutter, with no clustering."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import Pairs, add_pair, gain_of
from mottrack.core.records import Record, whole
from mottrack.core.soft_association import Shares, share_points
from mottrack.core.table import Table
from mottrack.radar.extended.births import DENSITY, EVEN_SHARE, FREE, NOTES, RIVALS, spawn_tracks
from mottrack.radar.extended.clutter import MISSES, densities, learn_clutter, new_memory
from mottrack.radar.extended.existence import (
    INDEPENDENT_S,
    PROVEN_STREAK,
    RECENT_S,
    hold_if_stopped,
    is_standing,
    miss_weight,
    plausible_returns,
    review_tracks,
)
from mottrack.radar.extended.ground_filter import inverted, probability
from mottrack.radar.extended.likelihood import GATE, correct_track, fit, learn_shape, predicted_spread, view_of
from mottrack.radar.model import PX, PY, VY
from mottrack.radar.points import SOURCE, STATIC, Points, X

_MOST_EVIDENCE = 12.0


class ExtendedSensor:
    def __init__(self, model: np.ndarray, points: Points) -> None:
        self.model, self.points = model, points
        self.associator = Shares()
        self.memory = new_memory(model[0])
        self.notes = np.zeros((0, NOTES))
        self.count = 0

    def load(self, points: np.ndarray, scan_s: float) -> None:
        """scan_s: since this sensor's last scan."""
        self.points.load(points, scan_s)
        self.count = self.points.count
        if self.count > len(self.notes):
            self.notes = np.zeros((len(self.points.rows), NOTES))

    def gate(self, table: Table, pairs: Pairs) -> int:
        return _gate.unchecked(
            table.tracks, table.states, table.count, self.points.rows, self.notes,
            self.model, self.points.front, self.memory, pairs.rows,
        )  # fmt: skip

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        return _correct.unchecked(
            table.tracks, table.states, table.numbers, table.count, self.points.rows, self.notes,
            self.model, self.points.front, self.memory, pairs.rows[: pairs.count],
        )  # fmt: skip

    def spawn(self, table: Table) -> int:
        return spawn_tracks.unchecked(
            table.tracks, table.states, table.numbers, table.count, self.points.rows, self.notes,
            self.model, self.points.front, self.memory,
        )  # fmt: skip

    def remembered(self) -> dict[str, np.ndarray]:
        return {"front": self.points.front, "radar_memory": self.memory}


@kernel
def _existence(track: Record, state: Record) -> float:
    return 0.3 if state.held else probability(track.evidence)


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    rows: np.ndarray,
    notes: np.ndarray,
    models: np.ndarray,
    fronts: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """A pair's likelihood ratio is the track's expected returns at the point, over clutter's."""
    model, front, pair_count = models[0], fronts[0], whole(0)
    count = int(front.count)
    densities(memories[0], model, front, rows, count, notes)
    grid, near = build_grid(rows, count, whole(X)), np.empty(count, np.int64)
    for row in range(track_count):
        state = states[row]
        view, existence = view_of(state, front), _existence(tracks[row], state)
        spread, jolt = predicted_spread(state, view), model.jolt if tracks[row].id else 0.0
        inverse, reach_x, reach_y = inverted(spread), math.sqrt(GATE * spread[0]), math.sqrt(GATE * spread[2])
        for place in range(nearby(grid, state.mean[PX], state.mean[PY], reach_x, reach_y, near)):
            ratio = fit(state, view, inverse, rows, near[place], jolt)[0] / notes[near[place], DENSITY]
            if ratio > 1e-3:
                pair_count = add_pair(pairs, pair_count, row, near[place], gain_of(existence * ratio))
    return pair_count


@kernel
def _given_existence(pairs: np.ndarray, existence: float, shares: np.ndarray) -> float:
    """Fill in one track's shares if it exists. Returns the log-likelihood ratio of its points, before their count."""
    product, total = 1.0, 0.0
    for index in range(len(pairs)):
        odds = pairs[index].weight / max(1 - pairs[index].weight, 1e-12) / existence
        shares[index], product = odds / (1 + odds), product * (1 + odds)
        if product > 1e200:
            product, total = 1.0, total + math.log(product)
    return total + math.log(product)


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    numbers: np.ndarray,
    track_count: int,
    rows: np.ndarray,
    notes: np.ndarray,
    models: np.ndarray,
    fronts: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Update once, share the points again by the updated tracks, and update anew. Returns the number of seeds."""
    model, front, memory = models[0], fronts[0], memories[0]
    count, pair_count, scan_s = int(front.count), len(pairs), front.scan_s
    memory.idle_s += scan_s
    starts, ratios, shares = np.empty(track_count + 1, np.int64), np.empty(track_count), np.empty(pair_count)
    index, trial, distances = 0, np.empty(track_count, states.dtype), np.empty(pair_count)
    for point in range(count):
        notes[point, RIVALS] = notes[point, FREE] = 1.0
    for row in range(track_count + 1):
        starts[row] = index
        while index < pair_count and pairs[index].track == row:
            index += 1
    for row in range(track_count):
        own, own_shares = pairs[starts[row] : starts[row + 1]], shares[starts[row] : starts[row + 1]]
        existence = _existence(tracks[row], states[row])
        ratios[row] = _given_existence(own, existence, own_shares)
        trial[row] = states[row]
        if len(own):
            state = trial[row]
            correct_track(state, model, view_of(state, front), rows, own, own_shares)
            view = view_of(state, front)
            inverse = inverted(predicted_spread(state, view))
            for index, pair in enumerate(own):
                expected, distances[starts[row] + index] = fit(state, view, inverse, rows, pair.detection, 0.0)
                pair.weight = existence * expected / notes[pair.detection, DENSITY]
                notes[pair.detection, RIVALS] += pair.weight
    share_points(pairs, pair_count, count)

    unexplained = np.ones(count)
    for row in range(track_count):
        track, state = tracks[row], states[row]
        own, own_shares = pairs[starts[row] : starts[row + 1]], shares[starts[row] : starts[row + 1]]
        _given_existence(own, _existence(track, state), own_shares)
        seen = _weigh_evidence(track, state, model, front, memory, ratios[row], count, scan_s)
        best, existence = -1.0, probability(track.evidence)
        for index, pair in enumerate(own):
            own_shares[index] *= seen
            claim = own_shares[index] * existence
            if distances[starts[row] + index] < model.outlying:
                notes[pair.detection, FREE] -= max(claim, pair.weight * seen)
            unexplained[pair.detection] -= 0.0 if track.withheld else claim
            if own_shares[index] > best:
                best, track.detection = own_shares[index], int(rows[pair.detection, SOURCE])
        view = view_of(trial[row], front)
        if track.weight >= 0.5 or not state.held:
            returns = correct_track(state, model, view, rows, own, own_shares)
            if track.weight >= 0.5:
                learn_shape(state, model, view, rows, own, own_shares, float(track.hits))
                state.point = track.detection
            if count or state.partner_s > RECENT_S:
                _count_returns(track, state, model, memory, returns, scan_s)

    seeds = 0
    for point in range(count):
        notes[point, FREE] = notes[point, FREE] > 0.5
        unexplained[point] = max(unexplained[point], 0.0)
        seeds += notes[point, FREE] != 0 and (model.keep_static != 0 or not rows[point, STATIC])
    learn_clutter(memory, model, front, rows, notes[:, EVEN_SHARE], unexplained)
    if not seeds:
        review_tracks(tracks, states, numbers, track_count, model, front, memory)
    return seeds


@kernel
def _weigh_evidence(
    track: Record, state: Record, model: Record, front: Record, memory: Record, ratio: float, points: int, scan_s: float
) -> float:
    """Update the track's existence, and mark a hit or a miss. Returns the chance that it was seen, if it exists."""
    chance = min(model.detection, 1 / (1 + max(memory.usual[MISSES] - 0.04, 0.0)))  # less what chance alone gives
    detected = chance * math.exp(min(ratio - state.returns, 50.0))
    likelihood = 1 - chance + detected
    seen = detected * -math.expm1(-ratio) / likelihood
    change = min(math.log(likelihood), _MOST_EVIDENCE) * min(scan_s / INDEPENDENT_S, 1.0)
    vouched = state.partner_s <= RECENT_S
    if seen < 0.5:
        if not vouched:
            hold_if_stopped(track, state, model, front)
        if state.held:
            change = 0.0
        elif vouched:
            change *= miss_weight(state, model, front, memory, points)
    if track.id and points and is_standing(state, front):
        memory.sees_standing += 0.05 * min(scan_s / INDEPENDENT_S, 1.0) * (seen - memory.sees_standing)
    if points:
        state.radar_share += 0.3 * (min(ratio / 12, 1.0) - state.radar_share)
    if state.radar_streak < PROVEN_STREAK and points:
        state.radar_streak = max(state.radar_streak + 2 * seen - 1, 0.0)
    track.evidence += change
    if track.id:
        track.evidence = max(track.evidence, model.lost)
    track.score = probability(track.evidence)
    track.weight = seen * track.score if track.id else seen
    if track.weight >= 0.5:
        state.radar_s = state.held = 0.0
        memory.idle_s = 0.0 if track.id else memory.idle_s
    else:
        state.point = -1.0
        track.hidden = vouched or state.held != 0 or scan_s == 0
    return seen


@kernel
def _count_returns(track: Record, state: Record, model: Record, memory: Record, returns: float, scan_s: float) -> None:
    """Follow the track's mean number of returns, and what confirmed tracks and sure births are usually like."""
    if state.bold and scan_s:
        for outcome in range(2):
            memory.bold_births[outcome] *= 0.97
        memory.bold_births[0 if track.weight >= 0.5 else 1] += 1
        state.bold = 0.0
    if track.evidence > 0 or track.id == 0:
        state.returns = plausible_returns(state.returns + model.returns_rate * (returns - state.returns), model, memory)
    if track.id and track.weight >= 0.5:
        memory.usual_scans = min(memory.usual_scans + 1, 500.0)
        size, misses = state.extent[0] + state.extent[2], min(track.misses, 3) - 1 / math.expm1(state.returns)
        for index, value in enumerate((returns, returns**2, size, state.doppler_spread, misses, state.mean[VY] ** 2)):
            memory.usual[index] += (value - memory.usual[index]) / (memory.usual_scans + 10)
