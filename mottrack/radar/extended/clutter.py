"""What the radar learns of its scene: where false returns come, where new tracks prove false, and what is usual.

False returns have an even part, and maps of the places where they come again and again. Still ones, as of posts and
walls, are mapped over the ground. Moving ones, as of fans and reflections, are mapped by their place before the
sensor and by their Doppler.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record
from mottrack.radar.front import (
    AZIMUTH,
    DOPPLER,
    HAS_DOPPLER,
    OVER_GROUND,
    RANGE,
    STATIC,
    X,
    Y,
    is_fixed,
    platform_step,
    still_doppler,
)

_CELLS = 1 << 15  # of a map; places far apart may share one
STILL, MOVING, FALSE_STARTS = range(3)
MEMORY = float_record(
    maps=(3, _CELLS),
    inflation=3,  # a map's counts are stored times this, which grows, so that no step has to visit every cell
    map_scans=3,  # for how many scans each map's counts stand
    sums=(2, 7),  # moving and static: the count, then the first and second moments of range, azimuth and Doppler
    unclaimed=2,  # of the points that no track had: all, and the static ones
    slow_points=2,  # with next to no Doppler, and with up to ten times that
    pose=4,  # of the platform over the ground: x, y, and the cosine and sine of its yaw
    is_grounded=1,  # whether velocities can be taken as over the ground
    sees_still=1,  # whether there is much that stands, as walls and rails do
    usual=7,  # means over the hits of confirmed tracks, by the indices below
    usual_scans=1,
    starts=2,  # tracks that looked real and lasted, and those that did not
    idle_s=1,  # since the last return of a confirmed track
    sees_standing=1,  # the share of scans in which a track with no speed along the beam has had returns with none
)
# Returns and their square; the width; the Doppler's spread; unexpected misses before a hit; vy squared; limbs' share.
RETURNS, RETURNS_SQUARED, WIDTH, DOPPLER_SPREAD, MISSES, SIDE_SPEED, LIMBS = range(7)
DENSITY, EVEN_SHARE, FREE, RIVALS, UNCLAIMED, NOTES = range(6)  # columns of what is worked out for each point
_MEMORY_S = (10.0, 4.0, 20.0)  # of each map
_CELL_SIZES = (1.0, 2.5, 6.0)  # in `cell_m`
_CROWD = 100  # points in a first scan, most of which are then taken to be false
_PRIOR_POINTS = 10.0  # that the preset's density counts for
_CHANCE_POINTS = 0.75  # so many in a cell may be even clutter
_PEAKINESS = 4.0  # a source fills only a part of its cell, and is shared among the cells around
ZERO_MPS = 0.05  # a Doppler that is as good as none
_GROUND_SHARE, _STILL_POINTS = 0.15, 3.0  # of the unclaimed points, that must be still to show that the sensor is
_DROPPED_RATIO = 40  # slow points for each still one; a sensor that keeps both has about 10


def new_memory(model: Record) -> np.ndarray:
    memory, returns = np.zeros(1, MEMORY), model["returns"]
    memory["inflation"], memory["pose"], memory["idle_s"] = 1, (0, 0, 1, 0), math.inf
    spread = model["doppler_spread"] ** 2
    memory["usual"] = returns, returns * (1 + returns), model["width"], spread, 0, 0, model["limbs"]
    return memory


@kernel
def _cell(column: int, line: int, layer: int) -> int:
    return (column * 181 + line + layer * 11_213) & (_CELLS - 1)


@kernel
def _on_map(memory: Record, model: Record, kind: int, x: float, y: float) -> tuple[float, float]:
    """In cells."""
    if kind == STILL:
        pose = memory.pose
        x, y = pose[0] + pose[2] * x - pose[3] * y, pose[1] + pose[3] * x + pose[2] * y
    size = _CELL_SIZES[kind] * model.cell_m
    return x / size, y / size


@kernel
def mapped(memory: Record, model: Record, kind: int, x: float, y: float, doppler: float) -> float:
    """The count in a place's cell."""
    column, line = _on_map(memory, model, kind, x, y)
    cell = _cell(math.floor(column + 0.5), math.floor(line + 0.5), math.floor(doppler / model.cell_mps + 0.5))
    return memory.maps[kind, cell] / memory.inflation[kind]


@kernel
def add_to_map(memory: Record, model: Record, kind: int, x: float, y: float, doppler: float, count: float) -> None:
    """Shared among the cells around the place, so that a cell's edge makes no step."""
    column, line = _on_map(memory, model, kind, x, y)
    layer = doppler / model.cell_mps
    for i in range(math.floor(column), math.floor(column) + 2):
        for j in range(math.floor(line), math.floor(line) + 2):
            for k in range(math.floor(layer), math.ceil(layer) + 1):
                share = (1 - abs(column - i)) * (1 - abs(line - j)) * (1 - abs(layer - k))
                memory.maps[kind, _cell(i, j, k)] += share * count * memory.inflation[kind]


@kernel
def _span(memory: Record, layer: int, moment: int, least: float) -> float:
    """The width of an even spread with the variance seen."""
    count = max(memory.sums[layer, 0], 1e-9)
    variance = memory.sums[layer, moment + 1] / count - (memory.sums[layer, moment] / count) ** 2
    return max(math.sqrt(12 * max(variance, 0.0)), least)


@kernel
def _even_densities(memory: Record, model: Record, front: Record) -> tuple[float, float, float]:
    """False returns for each m, rad and m/s, moving and static; and for each m and rad, where there is no Doppler."""
    scans, seen = max(memory.map_scans[STILL], 1.0), memory.sums[0, 0]
    speeds = _span(memory, 0, 5, model.speed_x + 3 * model.speed_y)
    area = _span(memory, 0, 1, 15 * model.cell_m) * _span(memory, 0, 3, 1.0)
    trust = max(seen, memory.map_scans[STILL]) / (max(seen, memory.map_scans[STILL]) + _PRIOR_POINTS)
    moving = (1 - trust) * model.clutter_density + trust * max(seen / scans / area / speeds, model.clutter_density / 5)
    area = _span(memory, 1, 1, 15 * model.cell_m) * _span(memory, 1, 3, 1.0)
    static = memory.sums[1, 0] / scans / area / (2 * still_doppler(front, 0.0, 0.0))
    return moving, moving if model.keep_static else max(moving, static), moving * speeds


@kernel
def densities(memory: Record, model: Record, front: Record, rows: np.ndarray, count: int, notes: np.ndarray) -> None:
    """Note each point's density of false returns, for each m² and m/s, and the even part's share of it."""
    moving, static, plain = _even_densities(memory, model, front)
    if memory.map_scans[STILL] == 0 and count > _CROWD:  # nothing is learned yet, and most of so many are likely false
        plain = count / (front.farthest * max(front.left - front.right, 1.0) + model.cell_m)
        moving = static = max(moving, plain / (model.speed_x + 3 * model.speed_y))
    for row in range(count):
        if rows[row, STATIC]:
            kind, even, width, doppler = STILL, static, 2 * still_doppler(front, 0.0, 0.0), 0.0
        else:
            kind, even, width, doppler = MOVING, moving, model.cell_mps, rows[row, OVER_GROUND]
        if not rows[row, HAS_DOPPLER]:
            kind, even, width = STILL, plain, 1.0
        even /= max(rows[row, RANGE], model.cell_m)
        excess = max(mapped(memory, model, kind, rows[row, X], rows[row, Y], doppler) - _CHANCE_POINTS, 0.0)
        volume = max(memory.map_scans[kind], 1.0) * (_CELL_SIZES[kind] * model.cell_m) ** 2 * width
        notes[row, DENSITY] = even + (0.0 if model.keep_static and kind == STILL else _PEAKINESS * excess / volume)
        notes[row, EVEN_SHARE] = even / notes[row, DENSITY]


@kernel
def fade(memory: Record, front: Record) -> None:
    """Age all that is remembered by one scan, and follow the platform."""
    dt_s, pose = min(front.scan_s, 1.0), memory.pose
    shift_x, shift_y, cos, sin = platform_step(front, dt_s)
    pose[0], pose[1] = pose[0] + pose[2] * shift_x - pose[3] * shift_y, pose[1] + pose[3] * shift_x + pose[2] * shift_y
    pose[2], pose[3] = pose[2] * cos - pose[3] * sin, pose[3] * cos + pose[2] * sin
    for kind in range(3):
        kept = math.exp(-dt_s / _MEMORY_S[kind])
        memory.inflation[kind] /= kept
        if memory.inflation[kind] > 1e12:
            for cell in range(_CELLS):
                count = memory.maps[kind, cell] / memory.inflation[kind]
                memory.maps[kind, cell] = count if count > 1e-3 else 0.0
            memory.inflation[kind] = 1.0
    kept = math.exp(-dt_s / _MEMORY_S[STILL])
    for layer in range(2):
        memory.unclaimed[layer] *= kept
        memory.starts[layer] *= math.exp(-dt_s / _MEMORY_S[FALSE_STARTS])
        for moment in range(7):
            memory.sums[layer, moment] *= kept
    memory.idle_s += front.scan_s


@kernel
def learn_clutter(memory: Record, model: Record, front: Record, rows: np.ndarray, notes: np.ndarray) -> None:
    for kind in range(3):
        memory.map_scans[kind] = memory.map_scans[kind] * math.exp(-min(front.scan_s, 1.0) / _MEMORY_S[kind]) + 1
    for row in range(int(front.count)):
        layer, unclaimed, doppler = int(rows[row, STATIC]), max(notes[row, UNCLAIMED], 0.0), rows[row, OVER_GROUND]
        memory.slow_points[0] += abs(doppler) < ZERO_MPS
        memory.slow_points[1] += abs(doppler) < 10 * ZERO_MPS
        if unclaimed < 0.02:
            continue
        if layer or not rows[row, HAS_DOPPLER]:
            add_to_map(memory, model, STILL, rows[row, X], rows[row, Y], 0.0, unclaimed)
        else:
            add_to_map(memory, model, MOVING, rows[row, X], rows[row, Y], doppler, unclaimed)
        memory.unclaimed[0] += unclaimed
        memory.unclaimed[1] += unclaimed * layer
        weight = unclaimed * notes[row, EVEN_SHARE]
        memory.sums[layer, 0] += weight
        for moment, value in ((1, rows[row, RANGE]), (3, rows[row, AZIMUTH]), (5, rows[row, DOPPLER])):
            memory.sums[layer, moment] += weight * value
            memory.sums[layer, moment + 1] += weight * value * value
    # A sensor at rest sees much that is still, unless it drops all of it.
    memory.sees_still = memory.unclaimed[1] > _GROUND_SHARE * memory.unclaimed[0] + _STILL_POINTS
    drops_still = memory.slow_points[1] > _DROPPED_RATIO * (1 + memory.slow_points[0])
    memory.is_grounded = not is_fixed(front) or memory.sees_still or drops_still or not model.drives
