"""The camera as a sensor: matched boxes correct their tracks, and the others start new ones."""

from __future__ import annotations

import math

import numpy as np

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
    learn_usual_score,
    load_detections,
    new_memory,
)
from mottrack.boxes.gating import LEAP_GAIN, gate_boxes, padded_iou
from mottrack.boxes.model import HEIGHT, WIDTH, X, Y
from mottrack.boxes.motion import correct_box, estimate, start_box
from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.pairs import Pairs
from mottrack.core.records import Record
from mottrack.core.table import Table, begin_track, vote
from mottrack.errors import LimitError
from mottrack.limits import MAX_BOXES_PER_FRAME


class BoxSensor:
    def __init__(self, model: np.ndarray, groups: np.ndarray) -> None:
        self.model, self.groups, self.memory = model, groups, new_memory()
        self.found, self.count = np.zeros((64, COLUMNS)), 0

    def load(self, detections: np.ndarray) -> None:
        if len(detections) > len(self.found):
            if len(detections) > MAX_BOXES_PER_FRAME:
                raise LimitError(f"a frame has {len(detections):,} boxes; the limit is {MAX_BOXES_PER_FRAME:,}")
            self.found = np.zeros((min(2 * len(detections), MAX_BOXES_PER_FRAME), COLUMNS))
        self.count = load_detections.call(detections, self.found, self.groups, self.model, self.memory)

    def gate(self, table: Table, pairs: Pairs) -> int:
        return gate_boxes.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory, pairs.rows
        )

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        return _correct.call(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory,
            pairs.rows, pairs.count, dt_s,
        )  # fmt: skip

    def spawn(self, table: Table) -> int:
        return _spawn.call(table.tracks, table.states, table.count, self.found, self.count, self.model)


@kernel
def _has_left(model: Record, state: Record) -> bool:
    """Whether the predicted box is wholly outside the image."""
    x, y, width, height = estimate(state)
    return abs(2 * x - model.image_width) > model.image_width + width or (
        abs(2 * y - model.image_height) > model.image_height + height
    )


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
    model, strengths, matches = models[0], 0.0, 0
    smoothing = 1 - math.exp(-dt_s / model.strength_memory_s)
    for index in range(pair_count):
        pair = pairs[index]
        if pair.weight == 0:
            continue
        track, state, column = tracks[pair.track], states[pair.track], pair.detection
        box, strength = detected(found, column), found[column, STRENGTH]
        surplus = strength - model.sure_strength + model.patience * min(track.seen_s, 0.6)
        if pair.gain <= LEAP_GAIN:  # two boxes always make a line, so a leap is no evidence until a third follows it
            for axis in (X, Y):
                state.axes[axis, RATE] = (box[axis] - state.seen[axis]) / max(track.unseen_s + dt_s, 1e-9)
                state.axes[axis, VALUE] = box[axis]
            surplus = 0.0
        elif track.hits == 1 and track.misses:
            surplus = min(surplus, 0.0)
        correct_box(state, model, box, strength)
        state.strength += smoothing * (strength - state.strength)
        state.group = max(state.group, found[column, GROUP])
        track.weight, track.detection, track.score = 1.0, int(found[column, SOURCE]), found[column, SCORE]
        track.evidence += surplus
        vote(track, int(found[column, LABEL]), max(strength, 0.01))
        found[column, TAKEN] = 1.0
        if track.id:
            strengths, matches = strengths + strength, matches + 1
    if matches:
        learn_usual_score(memories[0], strengths / matches, matches, dt_s)

    for row in range(track_count):
        track = tracks[row]
        if track.weight == 0:
            # A frame without any box may be one that the detector skipped, which says nothing against a new track.
            track.hidden = count == 0 and track.id == 0
            track.ended = model.end_at_exit and _has_left(model, states[row])
    unclaimed = 0
    for column in range(count):
        unclaimed += found[column, TAKEN] == 0 and found[column, STRENGTH] >= model.birth_strength
    return unclaimed


@Stage
def _spawn(
    tracks: np.ndarray, states: np.ndarray, track_count: int, found: np.ndarray, count: int, models: np.ndarray
) -> int:
    """Start tracks from the best score down, except on top of a box that a track has just taken."""
    model = models[0]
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
            evidence = strength - model.sure_strength - model.overlap_doubt * overlap
            begin_track(track, int(found[column, SOURCE]), found[column, SCORE], evidence)
            vote(track, int(found[column, LABEL]), max(strength, 0.01))
            start_box(state, model, box, strength)
            state.group, found[column, TAKEN] = found[column, GROUP], 1.0
            track_count += 1
    return track_count
