"""The density of false returns, learned from the points that no moving track explains.

One part is even in range, azimuth and Doppler. The other is a map of places that return again and again: posts,
walls, fans, trees and standing echoes.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record
from mottrack.radar.points import AZIMUTH, DOPPLER, HAS_DOPPLER, RANGE, STATIC, X, Y

_SIDE = 256  # cells; the map wraps around
MEMORY = float_record(
    places=(_SIDE * _SIDE, 2),  # the map: moving and static returns in each cell
    scans=1,  # these are sums that fade together
    sums=(2, 7),  # moving and static: the count, then the first and second moments of range, azimuth and Doppler
    inflation=1,  # the map's counts are stored times this, which grows, so that no step has to visit every cell
    travelled=2,  # by the platform; the map is fixed to the ground
    usual=6,  # means over the hits of confirmed tracks, by the indices below
    usual_scans=1,
    idle_s=1,  # since the last return of a confirmed track
    sees_standing=1,  # the share of scans with returns of a track that stands still
    bold_births=2,  # that the next scan bore out, and that it did not
)
# Returns and their square; the variances of their positions and Doppler; unexpected misses before a hit; vy squared.
RETURNS, RETURNS_SQUARED, SIZE, DOPPLER_SPREAD, MISSES, SIDE_SPEED = range(6)
_MEMORY_S = 10.0
_CROWD = 100
_PRIOR_POINTS = 10.0
_CHANCE_POINTS = 1.5  # so many in a cell may be even clutter
_MOVING_WIDTH_MPS = 2.0


def new_memory(model: Record) -> np.ndarray:
    memory, returns = np.zeros(1, MEMORY), model["returns"]
    size = model["length"] ** 2 + model["width"] ** 2
    memory["inflation"] = 1
    memory["usual"] = returns, returns * (1 + returns), size, model["doppler_spread"] ** 2, 0, 0
    memory["idle_s"] = math.inf
    return memory


@kernel
def _cell(memory: Record, model: Record, rows: np.ndarray, row: int) -> int:
    column = math.floor((rows[row, X] + memory.travelled[0]) / model.cell_m)
    line = math.floor((rows[row, Y] + memory.travelled[1]) / model.cell_m)
    return ((column + _SIDE // 2) & (_SIDE - 1)) * _SIDE + ((line + _SIDE // 2) & (_SIDE - 1))


@kernel
def _span(memory: Record, layer: int, moment: int, least: float) -> float:
    """The width of an even spread with the variance seen."""
    count = max(memory.sums[layer, 0], 1e-9)
    variance = memory.sums[layer, moment + 1] / count - (memory.sums[layer, moment] / count) ** 2
    return max(math.sqrt(12 * max(variance, 0.0)), least)


@kernel
def even_densities(memory: Record, model: Record, front: Record) -> tuple[float, float, float]:
    """False returns for each m, rad and m/s, moving and static; and for each m and rad, where there is no Doppler."""
    scans, seen = max(memory.scans, 1.0), memory.sums[0, 0]
    speeds = _span(memory, 0, 5, model.speed_x + 3 * model.speed_y)
    area = _span(memory, 0, 1, 15 * model.cell_m) * _span(memory, 0, 3, 1.0)
    trust = max(seen, memory.scans) / (max(seen, memory.scans) + _PRIOR_POINTS)
    moving = (1 - trust) * model.clutter_density + trust * max(seen / scans / area / speeds, model.clutter_density / 5)
    area = _span(memory, 1, 1, 15 * model.cell_m) * _span(memory, 1, 3, 1.0)
    static = memory.sums[1, 0] / scans / area / (2 * front.static_mps)
    return moving, moving if model.keep_static else max(moving, static), moving * speeds


@kernel
def densities(memory: Record, model: Record, front: Record, rows: np.ndarray, count: int, out: np.ndarray) -> None:
    """out: (count, 2) each point's density of false returns, for each m² and m/s, and the even part's share of it."""
    moving, static, plain = even_densities(memory, model, front)
    if memory.scans == 0 and count > _CROWD:  # nothing is learned yet, and most of so many points are likely false
        plain = count / (front.farthest * max(front.left - front.right, 1.0) + model.cell_m)
        moving = static = max(moving, plain / (model.speed_x + 3 * model.speed_y))
    to_density = 0.0 if model.keep_static else 1 / (max(memory.scans, 1.0) * model.cell_m**2)
    for row in range(count):
        layer = int(rows[row, STATIC])
        even, width = (static, 2 * front.static_mps) if layer else (moving, _MOVING_WIDTH_MPS)
        if not rows[row, HAS_DOPPLER]:
            even, width = plain, 1.0
        even /= max(rows[row, RANGE], model.cell_m)
        stored = memory.places[_cell(memory, model, rows, row), layer] / memory.inflation
        out[row, 0] = even + max(stored - _CHANCE_POINTS, 0.0) * to_density / width
        out[row, 1] = even / out[row, 0]


@kernel
def learn_clutter(
    memory: Record,
    model: Record,
    front: Record,
    rows: np.ndarray,
    even_shares: np.ndarray,
    unexplained: np.ndarray,
) -> None:
    """unexplained: for each point, the share that no moving track has."""
    places, dt_s = memory.places, front.scan_s
    fade = math.exp(-min(dt_s, 1.0) / _MEMORY_S)
    memory.scans, memory.inflation = fade * memory.scans + 1, memory.inflation / fade
    for layer in range(2):
        memory.travelled[layer] = (memory.travelled[layer] + front.ego[layer] * dt_s) % (_SIDE * model.cell_m)
        for moment in range(7):
            memory.sums[layer, moment] *= fade
    if memory.inflation > 1e12:
        for cell in range(len(places)):
            for layer in range(2):
                kept = places[cell, layer] / memory.inflation
                places[cell, layer] = kept if kept > 1e-3 else 0.0
        memory.inflation = 1.0
    for row in range(len(unexplained)):
        layer, weight = int(rows[row, STATIC]), unexplained[row] * even_shares[row]
        places[_cell(memory, model, rows, row), layer] += unexplained[row] * memory.inflation
        memory.sums[layer, 0] += weight
        for moment, value in ((1, rows[row, RANGE]), (3, rows[row, AZIMUTH]), (5, rows[row, DOPPLER])):
            memory.sums[layer, moment] += weight * value
            memory.sums[layer, moment + 1] += weight * value * value
