"""New tracks, from the points that clutter explains best."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import PAIR
from mottrack.core.records import Record, whole
from mottrack.core.table import begin_track
from mottrack.radar.extended.clutter import DOPPLER_SPREAD, RETURNS, SIDE_SPEED, SIZE
from mottrack.radar.extended.existence import plausible_returns, review_tracks
from mottrack.radar.extended.ground_filter import inverted, probability, quadratic, start_state
from mottrack.radar.extended.likelihood import correct_track, learn_shape, set_extent, view_of
from mottrack.radar.model import FAINTEST, PX, PY, VY
from mottrack.radar.points import BEAM_X, BEAM_Y, DOPPLER, HAS_DOPPLER, RANGE, SOURCE, STATIC, X, Y

DENSITY, EVEN_SHARE, FREE, RIVALS, NOTES = range(5)  # columns of what the sensor works out for each point
_SEARCH_BUDGET = 30  # neighbours looked at for each point of a scan
_UNKNOWN_M2 = 1e4
_GATE = 11.0  # squared distance of the points of one new track from their mean


@kernel
def _start(state: Record, model: Record, memory: Record, x: float, y: float, variance: float) -> None:
    """A new state with the shape that confirmed tracks usually have."""
    start_state(state, model, x, y, (variance, 0.0, variance))
    growth = memory.usual[SIZE] / (model.length**2 + model.width**2)
    state.returns = memory.usual[RETURNS]
    set_extent(state, model, (growth * model.length**2, 0.0, growth * model.width**2))
    state.doppler_spread, state.radar_s = memory.usual[DOPPLER_SPREAD], 0.0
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
    """Each free point that moves gathers its free neighbours of like Doppler, and they start one track."""
    model, front, memory = models[0], fronts[0], memories[0]
    count = int(front.count)
    grid, near = build_grid(rows, count, whole(X)), np.empty(count, np.int64)
    members, shares = np.empty(count, PAIR), np.ones(count)
    boldest = math.log((memory.bold_births[0] + 2) / (memory.bold_births[1] + 0.1))
    skip = 0
    for seed in range(count):
        if not notes[seed, FREE] or (rows[seed, STATIC] and not model.keep_static):
            continue
        if skip:
            skip -= 1
            continue
        state, size = states[track_count], 0
        x, y, doppler = rows[seed, X], rows[seed, Y], rows[seed, DOPPLER]
        _start(state, model, memory, x, y, _UNKNOWN_M2)
        view = view_of(state, front)
        inverse, determinant = inverted(view[0])
        reach_x, reach_y = math.sqrt(_GATE * 2 * view[0][0]), math.sqrt(_GATE * 2 * view[0][2])
        found = nearby(grid, x, y, 1.5 * reach_x, 1.5 * reach_y, near)
        # Along an object that moves across the beam, the Doppler changes with the bearing.
        sweep = (model.speed_x * rows[seed, BEAM_Y]) ** 2 + (model.speed_y * rows[seed, BEAM_X]) ** 2
        variance = view[4] + min(sweep * quadratic(view[0], -view[2], view[1]) / rows[seed, RANGE] ** 2, 1.0)
        for _ in range(2):  # the seed may lie at the object's edge, so gather again about the mean
            gate, size, sum_x, sum_y, sum_doppler = _GATE * (1 + 1 / max(size, 1)), 0, 0.0, 0.0, 0.0
            scatter = clutter = 0.0
            for point in near[:found]:
                distance = quadratic(inverse, rows[point, X] - x, rows[point, Y] - y)
                distance += (rows[point, DOPPLER] - doppler) ** 2 / variance
                if notes[point, FREE] and (distance < gate or point == seed):
                    members[size].detection = point
                    sum_x, sum_y, size = sum_x + rows[point, X], sum_y + rows[point, Y], size + 1
                    sum_doppler, scatter = sum_doppler + rows[point, DOPPLER], scatter + distance
                    clutter += math.log(notes[point, DENSITY] * notes[point, RIVALS])
            x, y, doppler = sum_x / size, sum_y / size, sum_doppler / size
        for index in range(size):
            notes[members[index].detection, FREE] = 0.0

        # One object with so many returns, anywhere that clutter can be, against all of them being clutter.
        returns = plausible_returns(max(model.returns, 0.7 * size), model, memory)
        volume, usual_clutter = (2 * math.pi) ** 2 * determinant, model.clutter_density
        if rows[seed, HAS_DOPPLER]:
            volume *= 2 * math.pi * variance
        else:
            usual_clutter *= model.speed_x + 3 * model.speed_y
        evidence = model.birth + math.log(usual_clutter / max(rows[seed, RANGE], model.cell_m)) - clutter - scatter / 2
        evidence += size * math.log(returns) - returns - (size - 1) / 2 * math.log(volume) - 1.5 * math.log(size)
        # In thick clutter an object needs many points to stand out, and any one of them will do as its seed.
        skip = found // (_SEARCH_BUDGET * size) if evidence < 0 else 0
        if (evidence < FAINTEST + 1 and size < 3) or (evidence < FAINTEST / 2 and found > 2 * _SEARCH_BUDGET):
            continue
        _start(state, model, memory, x, y, quadratic(view[0], -view[2], view[1]) / size)
        view = view_of(state, front)
        state.cov[PX, PX] = state.cov[PY, PY] = _UNKNOWN_M2
        correct_track(state, model, view, rows, members[:size], shares)
        state.returns, state.bold, state.point = returns, evidence > 0, rows[seed, SOURCE]
        learn_shape(state, model, view, rows, members[:size], shares, 0.0)
        evidence = min(max(evidence, FAINTEST + 1), boldest)
        begin_track(tracks[track_count], int(rows[seed, SOURCE]), probability(evidence), evidence)
        track_count += 1
    review_tracks(tracks, states, numbers, track_count, model, front, memory)
    return track_count
