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
from mottrack.radar.extended.births import is_seed, spawn_tracks
from mottrack.radar.extended.clutter import (
    DENSITY,
    FREE,
    NOTES,
    RIVALS,
    UNCLAIMED,
    densities,
    fade,
    learn_clutter,
    new_memory,
)
from mottrack.radar.extended.existence import is_dense, plausible_returns, weigh_evidence
from mottrack.radar.extended.ground_filter import probability
from mottrack.radar.extended.likelihood import (
    GATE,
    correct_track,
    fit_doppler,
    fit_place,
    refold_if_outrun,
    unfold,
    view_of,
)
from mottrack.radar.extended.review import review_tracks
from mottrack.radar.extended.shape import bound_size, learn_shape, learn_sidedness
from mottrack.radar.extended.standing import learn_standing, release_if_stirring
from mottrack.radar.front import SOURCE, X, Y
from mottrack.radar.model import PX, PY, RECENT_S, VY
from mottrack.radar.points import Points

_HELD_EXISTENCE = 0.5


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
        return self.points.remembered() | {"radar_memory": self.memory}


@kernel
def _existence(track: Record, state: Record) -> float:
    return _HELD_EXISTENCE if state.held else probability(track.evidence)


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
        reach = max(state.reach[0], state.reach[1])
        reach_x = math.sqrt(GATE * view.blur[0]) + reach * abs(state.heading[0])
        reach_y = math.sqrt(GATE * view.blur[2]) + reach * abs(state.heading[1])
        for point in near[: nearby(grid, state.mean[PX], state.mean[PY], reach_x, reach_y, near)]:
            density = fit_place(state, view, rows[point, X], rows[point, Y])[0]
            if density:
                density *= fit_doppler(state, view, front, rows, point)[0]
                ratio = state.returns * density / notes[point, DENSITY]
                if ratio > 1e-3:
                    pair_count = add_pair(pairs, pair_count, row, point, gain_of(existence * ratio))
    return pair_count


@kernel
def _given_existence(pairs: np.ndarray, existence: float, shares: np.ndarray) -> float:
    """Fill in one track's shares if it exists. Returns the log-likelihood ratio of its points, before their count."""
    product, total = 1.0, 0.0
    for index in range(len(pairs)):
        odds = pairs[index].weight / max(1 - pairs[index].weight, 1e-12) / existence
        shares[index, 0], product = odds / (1 + odds), product * (1 + odds)
        if product > 1e200:
            product, total = 1.0, total + math.log(product)
    return total + math.log(product)


@kernel
def _try_out(
    state: Record,
    existence: float,
    model: Record,
    front: Record,
    rows: np.ndarray,
    notes: np.ndarray,
    pairs: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Correct a copy of a track, and weigh its pairs again by that."""
    view = view_of(state, front)
    for index, pair in enumerate(pairs):
        shares[index, 1] = fit_doppler(state, view, front, rows, pair.detection)[1]
    correct_track(state, model, view, front, rows, pairs, shares)
    view = view_of(state, front)
    for index, pair in enumerate(pairs):
        point = pair.detection
        density, shares[index, 2] = fit_place(state, view, rows[point, X], rows[point, Y])
        doppler_density, shares[index, 1] = fit_doppler(state, view, front, rows, point)
        pair.weight = existence * state.returns * density * doppler_density / notes[point, DENSITY]
        notes[point, RIVALS] += pair.weight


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
    count, pair_count = int(front.count), len(pairs)
    starts, ratios, shares = np.empty(track_count + 1, np.int64), np.empty(track_count), np.empty((pair_count, 3))
    index, trial = 0, np.empty(track_count, states.dtype)
    for point in range(count):
        notes[point, RIVALS] = notes[point, FREE] = notes[point, UNCLAIMED] = 1.0
    for row in range(track_count + 1):
        starts[row] = index
        while index < pair_count and pairs[index].track == row:
            index += 1
    for row in range(track_count):
        own, own_shares = pairs[starts[row] : starts[row + 1]], shares[starts[row] : starts[row + 1]]
        existence = _existence(tracks[row], states[row])
        ratios[row] = _given_existence(own, existence, own_shares)
        if len(own):
            trial[row] = states[row]
            _try_out(trial[row], existence, model, front, rows, notes, own, own_shares)
    share_points(pairs, pair_count, count)

    outlying = model.outlying * (2 if is_dense(model, memory) else 1)  # arms and legs reach far
    for row in range(track_count):
        track, state = tracks[row], states[row]
        own, own_shares = pairs[starts[row] : starts[row + 1]], shares[starts[row] : starts[row + 1]]
        _given_existence(own, _existence(track, state), own_shares)
        seen = weigh_evidence(track, state, model, front, memory, ratios[row])
        _claim(track, state, outlying, rows, notes, own, own_shares, seen)
        learn_standing(track, state, front, memory, rows, own, own_shares)
        if state.held:
            release_if_stirring(state, front, rows, own, own_shares)
        returns = 0.0
        if len(own):
            view = view_of(trial[row], front)
            returns = correct_track(state, model, view, front, rows, own, own_shares)
            if track.weight >= 0.5:
                known = model.shape_points * min(0.3 + 0.05 * track.hits, 1.0)
                learn_shape(state, model, view, front, rows, own, own_shares, known)
                bound_size(state, model, memory.is_grounded != 0)
                state.point = track.detection
                if track.id:
                    learn_sidedness(state, model, front)
            if state.folded:
                unfold(state, view, front)
            elif front.wraps:
                refold_if_outrun(state, view, model)
        if (count or state.partner_s > RECENT_S) and not state.held:
            _count_returns(track, state, model, memory, returns)

    seeds = 0
    for point in range(count):
        seeds += is_seed(rows, notes, point, model, front, memory)
    fade(memory, front)
    learn_clutter(memory, model, front, rows, notes)
    if not seeds:
        review_tracks(tracks, states, numbers, track_count, model, front, memory)
    return seeds


@kernel
def _claim(
    track: Record,
    state: Record,
    outlying: float,
    rows: np.ndarray,
    notes: np.ndarray,
    pairs: np.ndarray,
    shares: np.ndarray,
    seen: float,
) -> None:
    """Take the track's points from those that may start another, and from clutter."""
    best, existence = -1.0, probability(track.evidence)
    for index, pair in enumerate(pairs):
        shares[index, 0] *= seen
        claim = shares[index, 0] * existence
        if shares[index, 2] < outlying:
            notes[pair.detection, FREE] -= max(claim, pair.weight * seen)
        notes[pair.detection, UNCLAIMED] -= 0.0 if track.id == 0 and (state.image > 0.5 or not state.moved) else claim
        if shares[index, 0] > best:
            best, track.detection = shares[index, 0], int(rows[pair.detection, SOURCE])


@kernel
def _count_returns(track: Record, state: Record, model: Record, memory: Record, returns: float) -> None:
    """Follow the track's mean number of returns, and what confirmed tracks are usually like."""
    if track.evidence > 0 or track.id == 0:
        rate = max(model.returns_rate, 1 / (track.hits + 3))
        state.returns = plausible_returns(
            state.returns + rate * (returns - state.returns), track.id == 0, model, memory
        )
    if track.id and track.weight >= 0.5:
        memory.usual_scans = min(memory.usual_scans + 1, 500.0)
        misses = min(track.misses, 3) - 1 / math.expm1(state.returns)
        values = returns, returns**2, state.width, state.doppler_spread, misses, state.mean[VY] ** 2, state.limbs
        for index, value in enumerate(values):
            memory.usual[index] += (value - memory.usual[index]) / (memory.usual_scans + 10)
