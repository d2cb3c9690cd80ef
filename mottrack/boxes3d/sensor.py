"""A 3D detector as a sensor: matched boxes correct their tracks, and the others start new ones."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes3d.detections import (
    BOX,
    COLUMNS,
    LABEL,
    MODEL,
    SCORE,
    SOURCE,
    STRENGTH,
    TAKEN,
    VX,
    VY,
    load_detections,
)
from mottrack.boxes3d.model import DISTANCE, IOU, LIKELIHOOD
from mottrack.boxes3d.motion import correct_box, estimate, noise_variances, start_box
from mottrack.compiled import Stage, kernel
from mottrack.core.arguments import room_for_boxes
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import RATE, VARIANCE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.pairs import Pairs, add_pair
from mottrack.core.records import Record
from mottrack.core.table import Table, begin_track, vote
from mottrack.geometry.boxes3d import HEIGHT, LENGTH, WIDTH, YAW, Box3D, X, Y, Z, box_at, giou_3d, iou_3d
from mottrack.limits import MAX_PAIRS_PER_FRAME

_MATCH_GAIN, _LANE_VARIANCE = 6.5, 0.25
_STRENGTH_MEMORY_S = 0.15
_EVIDENCE_PER_S = 10.0  # the least that steady hits earn, however weak: a faint track is confirmed late, not lost


class Box3DSensor:
    def __init__(self, models: np.ndarray, labels: np.ndarray, memory: np.ndarray) -> None:
        self.models, self.labels, self.memory = models, labels, memory
        self.associator = GlobalNearest()
        self.found, self.count = np.zeros((64, COLUMNS)), 0

    def load(self, detections: np.ndarray, pose: np.ndarray, posed: bool) -> None:
        if len(detections) > len(self.found):
            self.found = room_for_boxes(len(detections), COLUMNS)
        self.count = load_detections.unchecked(detections, pose, posed, self.found, self.labels, self.memory)

    def gate(self, table: Table, pairs: Pairs) -> int:
        return _gate.unchecked(
            table.tracks, table.states, table.count, self.found, self.count, self.models, self.memory, pairs.rows
        )

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        arguments = table.tracks, table.states, self.found, self.models, self.memory, pairs.rows, pairs.count, dt_s
        return self.count - _correct.unchecked(*arguments)

    def spawn(self, table: Table) -> int:
        return _spawn.unchecked(
            table.tracks, table.states, table.count, self.found, self.count, self.models, self.memory
        )


@kernel
def _likelihood_gain(state: Record, model: Record, box: Box3D, strength: float) -> float:
    """The log-likelihood of the box, with heavy tails, against that of a stray one. A vague track gains less."""
    expected, spread = estimate(state), state.axes[X, VARIANCE] + noise_variances(model, strength)[X]
    dx, dy, dz = box[X] - expected[X], box[Y] - expected[Y], box[Z] - expected[Z]
    distance = (dx * dx + dy * dy) / spread
    too_high = abs(dz) - 3 * math.sqrt(state.axes[Z, VARIANCE]) > (box[HEIGHT] + expected[HEIGHT]) / 2
    if distance > model.gate**2 or too_high:
        return 0.0
    # At a low frame rate the next parked car is as near as the right one. Heading and shape tell them apart.
    narrow = min(spread, max(spread * model.sideways, _LANE_VARIANCE))
    distance += (math.cos(expected[YAW]) * dy - math.sin(expected[YAW]) * dx) ** 2 * (1 / narrow - 1 / spread)
    unlike = ((box[LENGTH] - expected[LENGTH]) ** 2 + dz * dz + 9 * (box[HEIGHT] - expected[HEIGHT]) ** 2) / 0.3**2
    return _MATCH_GAIN - 3 * math.log1p(distance / 4) - 0.5 * math.log(spread * narrow * (1 + unlike))


@kernel
def _geometric_gain(model: Record, expected: Box3D, box: Box3D) -> float:
    if model.affinity == DISTANCE:
        gap = math.sqrt((box[X] - expected[X]) ** 2 + (box[Y] - expected[Y]) ** 2 + (box[Z] - expected[Z]) ** 2)
        return 2 - gap / model.gate if gap <= model.gate else 0.0
    if model.affinity == IOU:
        overlap = iou_3d(expected, box)
        return overlap if overlap >= model.gate else 0.0
    overlap = giou_3d(expected, box)
    return 1 + overlap if overlap >= model.gate else 0.0


@Stage
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
) -> int:
    grid, near, pair_count = build_grid(found, count, BOX), np.empty(count, np.int64), 0
    for row in range(track_count):
        track, state = tracks[row], states[row]
        model, expected = models[int(state.model)], estimate(state)
        if model.affinity == LIKELIHOOD:
            reach = model.gate * math.sqrt(state.axes[X, VARIANCE] + noise_variances(model, -math.inf)[X])
        elif model.affinity == DISTANCE:
            reach = model.gate
        else:  # apart, the union fills less and less of the hull
            reach = (math.hypot(expected[LENGTH], expected[WIDTH]) + memories[0].longest) / 2
            reach *= 1.0 if model.affinity == IOU else 2 / (1 + min(model.gate, 0.0))
        for place in range(nearby(grid, expected[X], expected[Y], reach, reach, near)):
            column = near[place]
            if found[column, LABEL] != track.label and min(found[column, LABEL], track.label) >= 0:
                continue
            box = box_at(found, column, BOX)
            if model.affinity == LIKELIHOOD:
                gain = _likelihood_gain(state, model, box, found[column, STRENGTH])
            else:
                gain = _geometric_gain(model, expected, box)
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, column, gain)
        if pair_count > MAX_PAIRS_PER_FRAME:
            break
    return pair_count


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    found: np.ndarray,
    models: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
    dt_s: float,
) -> int:
    """Returns the number of matches."""
    matches, memories[0].least_evidence = 0, _EVIDENCE_PER_S * dt_s
    for index in range(pair_count):
        if pairs[index].weight:
            track, state, column = tracks[pairs[index].track], states[pairs[index].track], pairs[index].detection
            model, strength = models[int(state.model)], found[column, STRENGTH]
            correct_box(state, model, box_at(found, column, BOX), strength)
            state.strength -= model.gap_doubt * track.unseen_s
            share = max(1 - math.exp(-dt_s / _STRENGTH_MEMORY_S), 1 / (track.hits + 1))
            state.strength += share * (strength - state.strength)
            track.weight, track.detection, track.score = 1.0, int(found[column, SOURCE]), found[column, SCORE]
            track.evidence += max(strength, memories[0].least_evidence)
            vote(track, int(found[column, LABEL]), 1.0)
            found[column, TAKEN], matches = 1.0, matches + 1
    return matches


@Stage
def _spawn(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
) -> int:
    """Start tracks from the best score down, so that ids do not depend on the order of the detections."""
    free, free_count = np.empty(count, np.int64), 0
    for column in range(count):
        if not found[column, TAKEN]:
            free[free_count] = column
            free_count += 1
    # Without poses the sensor's own speed is in every velocity, so the other tracks' mean is the best first guess.
    vx, vy, voters = 0.0, 0.0, 0.5
    if not memories[0].posed:
        for row in range(track_count):
            if tracks[row].weight and models[int(states[row].model)].ego_speed:
                vx, vy = vx + states[row].axes[X, RATE], vy + states[row].axes[Y, RATE]
                voters += 1
    sort_rows(found, free, 0, free_count)
    for column in free[:free_count]:
        track, state, strength = tracks[track_count], states[track_count], found[column, STRENGTH]
        begin_track(track, int(found[column, SOURCE]), found[column, SCORE], max(strength, memories[0].least_evidence))
        vote(track, int(found[column, LABEL]), 1.0)
        state.model = found[column, MODEL]
        box, model = box_at(found, column, BOX), models[int(state.model)]
        start_box(state, model, box, strength, found[column, VX], found[column, VY], memories[0].posed)
        if not (found[column, VX] or found[column, VY]):
            state.axes[X, RATE], state.axes[Y, RATE] = vx / voters, vy / voters
        track_count += 1
    return track_count
