"""New tracks, from the points that no track explains."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import PAIR
from mottrack.core.records import Record, whole
from mottrack.core.table import begin_track
from mottrack.radar.extended.clutter import (
    DENSITY,
    DOPPLER_SPREAD,
    EVEN_SHARE,
    FREE,
    LIMBS,
    RETURNS,
    RIVALS,
    SIDE_SPEED,
    STILL,
    WIDTH,
)
from mottrack.radar.extended.existence import plausible_returns
from mottrack.radar.extended.ground_filter import inverted, probability, quadratic, start_state
from mottrack.radar.extended.likelihood import body_spread, correct_track, summed, view_of
from mottrack.radar.extended.review import review_tracks
from mottrack.radar.extended.shape import bound_size, bulk, learn_shape
from mottrack.radar.front import (
    BEAM_X,
    BEAM_Y,
    HAS_DOPPLER,
    OVER_GROUND,
    RANGE,
    SOURCE,
    STATIC,
    X,
    Y,
    is_fixed,
    wrapped,
)
from mottrack.radar.model import FAINTEST, PX, PY, VY

_SEARCH_BUDGET = 30  # neighbours looked at for each point of a scan
_UNKNOWN_M2 = 1e4
_LEAST_BULK = 0.3  # what looks slow may be a car that crosses the beam
_GATE = 11.0  # squared distance of the points of one new track from their mean
_SEEN_SHARE = 0.7  # of a first scan's returns, expected of later ones; a lucky scan is likelier to start a track
_PRIOR_SHARE = 0.3  # of `shape_points`, that the usual shape counts for
_SURE_POINTS = 3  # fewer may be chance, and never confirm a track at once
_MOST_EVIDENCE, _DOUBTFUL = 3.0, -0.1  # of a first scan, with so many points and with fewer
_MAPPED_SCANS = 20  # after which a still point in an empty place is something new


@kernel
def is_seed(rows: np.ndarray, notes: np.ndarray, point: int, model: Record, front: Record, memory: Record) -> bool:
    """Whether a point may start a track. One that crosses the beam looks still, but is where nothing was."""
    is_new = is_fixed(front) and memory.map_scans[STILL] > _MAPPED_SCANS and notes[point, EVEN_SHARE] == 1
    return notes[point, FREE] > 0.5 and (not rows[point, STATIC] or model.keep_static != 0 or is_new)


@kernel
def _start(state: Record, model: Record, front: Record, memory: Record, x: float, y: float, speed: float) -> None:
    """A new state with the shape that is usual at this speed."""
    start_state(state, model, x, y, (1e-6, 0.0, 1e-6))
    share, growth = 1.0, memory.usual[WIDTH] / model.width
    if model.drives:
        state.top_speed = model.top_speed if front.wraps else abs(speed)
        share, growth = max(bulk(state, model, memory.is_grounded != 0), _LEAST_BULK), 1.0
    state.top_speed = 0.0 if front.wraps else abs(speed)
    state.reach[0] = state.reach[1] = (model.least_size + share * (growth * model.length - model.least_size)) / 2
    state.width = model.least_size + share * (growth * model.width - model.least_size)
    state.returns, state.limbs, state.radar_s = memory.usual[RETURNS], memory.usual[LIMBS], 0.0
    state.doppler_spread = memory.usual[DOPPLER_SPREAD]
    state.cov[VY, VY] += memory.usual[SIDE_SPEED]


@Stage
def spawn_tracks(
    tracks: np.ndarray,
    states: np.ndarray,
    numbers: np.ndarray,
    track_count: int,
    rows: np.ndarray,
    notes: np.ndarray,
    models: np.ndarray,
    fronts: np.ndarray,
    memories: np.ndarray,
) -> int:
    """Each seed gathers its free neighbours of like Doppler, and they start one track."""
    model, front, memory = models[0], fronts[0], memories[0]
    count = int(front.count)
    grid, near = build_grid(rows, count, whole(X)), np.empty(count, np.int64)
    members, shares = np.empty(count, PAIR), np.ones((count, 2))
    skip = 0
    for seed in range(count):
        if not is_seed(rows, notes, seed, model, front, memory):
            continue
        if skip:
            skip -= 1
            continue
        state, size = states[track_count], 0
        x, y, doppler = rows[seed, X], rows[seed, Y], rows[seed, OVER_GROUND]
        _start(state, model, front, memory, x, y, doppler)
        view = view_of(state, front)
        spread = summed(body_spread(state), view.noise)
        inverse, determinant = inverted(spread)
        reach_x, reach_y = math.sqrt(_GATE * 2 * spread[0]), math.sqrt(_GATE * 2 * spread[2])
        found = nearby(grid, x, y, 1.5 * reach_x, 1.5 * reach_y, near)
        # Along an object that moves across the beam, the Doppler changes with the bearing.
        sweep = (model.speed_x * rows[seed, BEAM_Y]) ** 2 + (model.speed_y * rows[seed, BEAM_X]) ** 2
        sweep *= quadratic(spread, -view.beam_y, view.beam_x) / rows[seed, RANGE] ** 2
        variance = view.doppler_variance + min(sweep, 1.0)
        for _ in range(2):  # the seed may lie at the object's edge, so gather again about the mean
            gate, size, sum_x, sum_y, sum_doppler = _GATE * (1 + 1 / max(size, 1)), 0, 0.0, 0.0, 0.0
            scatter = clutter = 0.0
            for point in near[:found]:
                gap = wrapped(front, rows[point, OVER_GROUND] - doppler)
                distance = quadratic(inverse, rows[point, X] - x, rows[point, Y] - y) + gap**2 / variance
                if notes[point, FREE] > 0.5 and (distance < gate or point == seed):
                    members[size].detection = point
                    sum_x, sum_y, size = sum_x + rows[point, X], sum_y + rows[point, Y], size + 1
                    sum_doppler, scatter = sum_doppler + gap, scatter + distance
                    clutter += math.log(notes[point, DENSITY] * notes[point, RIVALS])
            x, y, doppler = sum_x / size, sum_y / size, doppler + sum_doppler / size
        for index in range(size):
            notes[members[index].detection, FREE] = 0.0

        # One object with so many returns, anywhere that clutter can be, against all of them being clutter.
        returns = plausible_returns(max(model.returns, _SEEN_SHARE * size), True, model, memory)
        volume, usual_clutter = (2 * math.pi) ** 2 * determinant, model.clutter_density
        if rows[seed, HAS_DOPPLER]:
            volume *= 2 * math.pi * variance
        else:
            usual_clutter *= model.speed_x + 3 * model.speed_y
        evidence = model.birth + math.log(usual_clutter / max(rows[seed, RANGE], model.cell_m)) - clutter - scatter / 2
        evidence += size * math.log(returns) - returns - (size - 1) / 2 * math.log(volume) - 1.5 * math.log(size)
        # In thick clutter an object needs many points to stand out, and any one of them will do as its seed.
        skip = found // (_SEARCH_BUDGET * size) if evidence < 0 else 0
        if (evidence < FAINTEST + 1 and size < _SURE_POINTS) or (
            evidence < FAINTEST / 2 and found > 2 * _SEARCH_BUDGET
        ):
            continue
        _start(state, model, front, memory, x, y, doppler)
        state.folded = front.wraps * rows[seed, HAS_DOPPLER]
        state.doppler_offset = doppler * state.folded
        view = view_of(state, front)
        state.cov[PX, PX] = state.cov[PY, PY] = _UNKNOWN_M2
        correct_track(state, model, view, front, rows, members[:size], shares)
        state.returns, state.point = returns, rows[seed, SOURCE]
        limbs = state.limbs  # the gathering left those out
        learn_shape(state, model, view, front, rows, members[:size], shares, _PRIOR_SHARE * model.shape_points)
        state.limbs = limbs
        bound_size(state, model, memory.is_grounded != 0)
        evidence = min(max(evidence, FAINTEST + 1), _MOST_EVIDENCE if size >= _SURE_POINTS else _DOUBTFUL)
        state.support = max(evidence, 0.0)
        begin_track(tracks[track_count], int(rows[seed, SOURCE]), probability(evidence), evidence)
        track_count += 1
    review_tracks(tracks, states, numbers, track_count, model, front, memory)
    return track_count
