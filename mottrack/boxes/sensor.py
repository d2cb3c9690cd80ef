"""The camera as a sensor: matched boxes correct their tracks, and the others start new ones."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.appearance import remember_looks, weigh_looks
from mottrack.boxes.detections import (
    COLUMNS,
    CX,
    GROUP,
    LABEL,
    SCORE,
    SOURCE,
    STRENGTH,
    TAKEN,
    detected,
    load_detections,
)
from mottrack.boxes.gating import LEAP_GAIN, gate_boxes
from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.boxes.motion import correct_box, estimate, noise_scale, start_box, stop_growth
from mottrack.boxes.scene import begin_trial, learn_from_frame, observe_hit
from mottrack.compiled import Stage, kernel
from mottrack.core.arguments import room_for_boxes
from mottrack.core.axis_filter import RATE, VALUE, VARIANCE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.pairs import Pairs
from mottrack.core.records import Record
from mottrack.core.table import Table, begin_track, vote
from mottrack.geometry import Box, padded_iou


class BoxSensor:
    def __init__(self, model: np.ndarray, groups: np.ndarray, memory: np.ndarray) -> None:
        self.model, self.groups, self.memory = model, groups, memory
        self.found, self.count = np.zeros((64, COLUMNS)), 0
        self.looks: np.ndarray | None = None

    def load(self, detections: np.ndarray, looks: np.ndarray | None) -> None:
        """looks: a float32 unit vector for each detection, or zeros where its look is unknown."""
        if len(detections) > len(self.found):
            self.found = room_for_boxes(len(detections), COLUMNS)
        self.count = load_detections.call(detections, self.found, self.groups, self.model, self.memory)
        self.looks = looks

    def gate(self, table: Table, pairs: Pairs) -> int:
        count: int = gate_boxes.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory, pairs.rows
        )
        if self.looks is None or count > len(pairs.rows):
            return count
        return weigh_looks(
            table.tracks[: table.count], table.states, table.descriptors, self.found[: self.count], self.looks,
            self.model, self.memory, pairs.rows, count,
        )  # fmt: skip

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        unclaimed: int = _correct.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory,
            pairs.rows, pairs.count, dt_s,
        )  # fmt: skip
        if self.looks is not None:
            tracks = table.tracks[: table.count]
            remember_looks(tracks, table.descriptors, self.looks, self.model, self.memory, dt_s)
        return unclaimed

    def spawn(self, table: Table) -> int:
        count: int = _spawn.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory
        )
        if table.descriptors.size:
            born = slice(table.count, count)
            table.descriptors[born] = 0 if self.looks is None else self.looks[table.tracks["detection"][born]]
        return count


@kernel
def _has_left(model: Record, state: Record) -> bool:
    """Whether the predicted box is wholly outside the image."""
    x, y, width, height = estimate(state)
    return abs(2 * x - model.image_width) > model.image_width + width or (
        abs(2 * y - model.image_height) > model.image_height + height
    )


@kernel
def _is_elsewhere(state: Record, box: Box) -> bool:
    """Whether a lost track's new box has nothing to do with its prediction, as after a return."""
    x, y, width, height = estimate(state)
    beyond_x = abs(box[X] - x) - width - 4 * math.sqrt(state.axes[X, VARIANCE])
    return beyond_x > 0 or abs(box[Y] - y) > height + 4 * math.sqrt(state.axes[Y, VARIANCE])


@Stage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
    dt_s: float,
) -> int:
    """Returns the number of unmatched detections that are strong enough to start a track."""
    model, memory, scores, matches = models[0], memories[0], 0.0, 0
    smoothing, trust = 1 - math.exp(-dt_s / model.strength_memory_s), math.exp(-model.lag_trust * memory.lag)
    for index in range(pair_count):
        pair = pairs[index]
        if pair.weight == 0:
            continue
        track, state, column = tracks[pair.track], states[pair.track], pair.detection
        box, strength = detected(found, column), found[column, STRENGTH]
        surplus = strength - model.sure_strength + model.patience * track.seen_s
        if track.hits == 1 and pair.gain <= LEAP_GAIN:
            for axis in (X, Y):
                state.axes[axis, RATE] = (box[axis] - state.seen[axis]) / max(dt_s, 1e-9)
                state.axes[axis, VALUE] = box[axis]
            surplus = 0.0  # two boxes always make a line, so a leap is no evidence until a third follows it
        elif track.hits == 1 and track.misses:
            surplus = min(surplus, 0.0)  # nor is a second box after a gap, which stray boxes often supply
        if track.id and track.misses and _is_elsewhere(state, box):
            start_box(state, model, box, strength)
        else:
            before = state.surprise[X], state.surprise[Y], state.surprise[WIDTH], state.surprise[HEIGHT]
            correct_box(state, model, box, noise_scale(model, strength) * (1 + model.rival_noise * state.rival) * trust)
            observe_hit(memory, track, state, before, dt_s)
        state.strength += smoothing * (strength - state.strength)
        state.group = max(state.group, found[column, GROUP])
        track.weight, track.detection, track.score = 1.0, int(found[column, SOURCE]), found[column, SCORE]
        track.evidence += surplus
        vote(track, int(found[column, LABEL]), max(strength, 0.01))
        found[column, TAKEN] = 1.0
        if track.id:
            scores, matches = scores + found[column, SCORE], matches + 1
    learn_from_frame(model, memory, scores, matches, dt_s)

    for row in range(track_count):
        track, state = tracks[row], states[row]
        if track.weight == 0:
            # A frame without any box may be one that the detector skipped, which says nothing against a new track.
            track.hidden = count == 0 and track.id == 0
            # With telling appearance, a track that has left can be known again, so it waits out its age.
            track.ended = model.end_at_exit and not memory.knows_returns and _has_left(model, state)
            stop_growth(state, dt_s)
    unclaimed = 0
    for column in range(count):
        unclaimed += found[column, TAKEN] == 0 and found[column, STRENGTH] >= model.birth_strength
    return unclaimed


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
    """Start tracks from the best score down, except on top of a box that a track has just taken."""
    model, memory = models[0], memories[0]
    grid, near = build_grid(found, count, CX), np.empty(count, np.int64)
    free, free_count = np.empty(count, np.int64), 0
    for column in range(count):
        if found[column, TAKEN] == 0 and found[column, STRENGTH] >= model.birth_strength:
            free[free_count] = column
            free_count += 1
    sort_rows(found, free, 0, free_count)
    for column in free[:free_count]:
        box, strength, overlap = detected(found, column), found[column, STRENGTH], 0.0
        if model.birth_overlap < 1:
            for place in range(nearby(grid, box[X], box[Y], box[WIDTH], box[HEIGHT], near)):
                if found[near[place], TAKEN] and found[near[place], GROUP] == found[column, GROUP]:
                    overlap = max(overlap, padded_iou(box, detected(found, near[place]), 0.0, 0.0))
                    if overlap > model.birth_overlap:
                        break
        if overlap <= model.birth_overlap:
            track, state = tracks[track_count], states[track_count]
            start_box(state, model, box, strength)
            evidence = strength - model.sure_strength + begin_trial(model, memory, state)
            begin_track(track, int(found[column, SOURCE]), found[column, SCORE], evidence)
            vote(track, int(found[column, LABEL]), max(strength, 0.01))
            state.group, found[column, TAKEN] = found[column, GROUP], 1.0
            track_count += 1
    return track_count
