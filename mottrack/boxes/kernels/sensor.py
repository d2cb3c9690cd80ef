"""The camera as a sensor: matched boxes correct their tracks, and the others start new ones."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.appearance import remember_embeddings, weigh_embeddings
from mottrack.boxes.kernels.births import (
    LEAST_VOTE,
    judge_birth,
    may_start_track,
    note_left_out,
    spawn_tracks,
    surplus_of,
    weigh_hit,
    weigh_miss,
)
from mottrack.boxes.kernels.cuts import has_left, learn_edges, watch_for_occluder
from mottrack.boxes.kernels.detections import (
    BY_CONFIRMED,
    BY_TENTATIVE,
    COLUMNS,
    GROUP,
    KIND,
    LABEL,
    SCENE,
    SCORE,
    SHARED,
    SOURCE,
    STRENGTH,
    TAKEN,
    detected,
    load_detections,
)
from mottrack.boxes.kernels.gating import LEAP_GAIN, cuts_of, gate_boxes
from mottrack.boxes.kernels.learning import learn_cadence, learn_first_speed, learn_foot, renew_probes
from mottrack.boxes.kernels.model import WIDTH, X, Y, estimate, last_seen
from mottrack.boxes.kernels.motion import (
    correct_box,
    innovations_of,
    is_unexpected,
    restart_from_two_boxes,
    slow_growth,
    start_box,
)
from mottrack.boxes.kernels.scores import learn_kind, learn_score
from mottrack.boxes.kernels.textbook import correct_textbook, start_textbook
from mottrack.compiled import InPlaceStage, kernel
from mottrack.core.arguments import room_for_boxes
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import VALUE, VARIANCE
from mottrack.core.pairs import Pairs
from mottrack.core.records import Record
from mottrack.core.table import Table, vote
from mottrack.core.tracker import Associator
from mottrack.geometry.boxes import Box, padded_iou

_ELSEWHERE_SIGMAS = 4.0
_SHARED_OVERLAP = 0.2  # IoU; with less, a box is only a neighbour's
_STEADY_HITS = 3  # before which a track's innovations show its first speed, not its class's motion
_OPENING_FRAMES = 3  # in which no track is confirmed yet, so that they say nothing of which boxes are real


class BoxSensor:
    def __init__(self, model: np.ndarray, groups: np.ndarray, memory: np.ndarray, scenes: np.ndarray) -> None:
        self.model, self.groups, self.memory, self.scenes = model, groups, memory, scenes
        self.associator: Associator = GlobalNearest()
        self.found, self.count = np.zeros((64, COLUMNS)), 0
        self.embeddings: np.ndarray | None = None

    def load(self, detections: np.ndarray, embeddings: np.ndarray | None) -> None:
        """embeddings: a float32 unit vector for each detection, or zeros where it is unknown."""
        if len(detections) > len(self.found):
            self.found = room_for_boxes(len(detections), COLUMNS)
        self.count = load_detections.unchecked(
            detections, self.found, self.groups, self.model, self.memory, self.scenes
        )
        self.embeddings = embeddings

    def gate(self, table: Table, pairs: Pairs) -> int:
        count: int = gate_boxes.unchecked(
            table.tracks, table.states, table.count, self.found, self.count, self.model, self.memory, self.scenes,
            pairs.rows,
        )  # fmt: skip
        if self.embeddings is None or count > len(pairs.rows):
            return count
        return weigh_embeddings(
            table.tracks[: table.count], table.states, table.embeddings, self.found[: self.count], self.embeddings,
            self.model, self.memory, pairs.rows, count,
        )  # fmt: skip

    def correct(self, table: Table, pairs: Pairs, dt_s: float) -> int:
        unclaimed: int = _correct.unchecked(
            table.tracks, table.states, table.count, self.found, self.model, self.memory, self.scenes,
            pairs.rows, pairs.count, dt_s,
        )  # fmt: skip
        if self.embeddings is not None:
            remember_embeddings(table.tracks[: table.count], table.embeddings, self.embeddings, self.memory, dt_s)
        return unclaimed

    def spawn(self, table: Table) -> int:
        count: int = spawn_tracks.unchecked(
            table.tracks,
            table.states,
            table.numbers,
            table.count,
            self.found,
            self.count,
            self.model,
            self.memory,
            self.scenes,
        )
        if table.embeddings.size:
            born = slice(table.count, count)
            table.embeddings[born] = 0 if self.embeddings is None else self.embeddings[table.tracks["detection"][born]]
        return count


@kernel
def _is_elsewhere(track: Record, state: Record, box: Box) -> bool:
    """Whether a lost track's new box has nothing to do with its prediction, as after a return."""
    if track.id == 0 or not state.overdue:
        return False
    for axis in (X, Y):
        reach = state.axes[WIDTH + axis, VALUE] + _ELSEWHERE_SIGMAS * math.sqrt(state.axes[axis, VARIANCE])
        if abs(box[axis] - state.axes[axis, VALUE]) > reach:
            return True
    return False


@kernel
def _filter_box(model: Record, scene: Record, track: Record, state: Record, found: np.ndarray, column: int) -> None:
    """The default filter's part of a hit, and what its class learns from it."""
    expected, box, cuts = estimate(state), detected(found, column), cuts_of(state, found, column)
    innovations = innovations_of(expected, scene, box, cuts)
    if _is_elsewhere(track, state, box):
        start_box(state, model, scene, box, found[column, STRENGTH])
    elif track.hits == 1 and state.gap_s and is_unexpected(state, model, scene, innovations):
        restart_from_two_boxes(state, model, scene, box, state.gap_s)
    else:
        strength = min(found[column, STRENGTH], 1.0) - model.shared_weakness * found[column, SHARED]
        correct_box(state, model, scene, innovations, cuts, strength)
    for axis in (X, Y):
        hidden = max(state.axes[WIDTH + axis, VALUE] - box[WIDTH + axis], 0.0) * abs(cuts[axis])
        state.cut[axis] = cuts[axis]
        state.seen[axis] = box[axis] + cuts[axis] * hidden / 2
        state.seen[WIDTH + axis] = box[WIDTH + axis] + hidden
    if track.id:
        for axis in (X, Y):
            watch_for_occluder(state, model, scene, box, axis)
    if model.sample_memory:
        if track.id and not state.overdue:
            learn_foot(model, scene, expected, box)
        learn_first_speed(scene, track, state)


@kernel
def _take_box(model: Record, scene: Record, track: Record, state: Record, found: np.ndarray, column: int) -> None:
    """The lifecycle's part of a hit: the track's score, strength and class."""
    strength, gap_s = found[column, STRENGTH], state.gap_s * scene.pace
    state.strength += (strength - state.strength) * gap_s / (gap_s + model.strength_memory_s)
    track.detection = int(found[column, SOURCE])
    track.score = found[column, SCORE]
    vote(track, int(found[column, LABEL]), max(strength, LEAST_VOTE))
    if state.refused_label and state.overdue:  # the old label is back, so the other was a flicker
        vote(track, int(state.refused_label - 1), LEAST_VOTE)
    state.overdue = state.gone = state.refused_label = 0.0
    if track.label == found[column, LABEL]:
        state.group, state.scene = found[column, GROUP], found[column, SCENE]
    found[column, TAKEN] = BY_CONFIRMED if track.id else BY_TENTATIVE


@kernel
def _is_due(scene: Record, track: Record, state: Record, has_boxes: bool, dt_s: float) -> bool:
    """A detector may run on every nth frame only, so a frame counts against a track only if its box was due."""
    step_s = state.step_s or scene.step_s
    if not step_s:
        return has_boxes
    due_s = step_s * (state.overdue + 1) - dt_s / 2
    if not has_boxes:  # the detector may just be late
        due_s += max(step_s - dt_s, 0.0) / 2
    return track.unseen_s + dt_s >= due_s


@kernel
def _miss(model: Record, memory: Record, scene: Record, track: Record, state: Record, count: int, dt_s: float) -> None:
    is_due = _is_due(scene, track, state, count > 0, dt_s)
    if is_due:
        state.overdue += 1
        track.lost_s = track.unseen_s
        if track.id == 0:
            weigh_miss(track, state)
    track.hidden = not (is_due or (model.counts_frames and track.id))
    if model.end_at_exit and has_left(memory, estimate(state), 0.0):
        state.gone = 1.0
        # It waits out its age if a learned edge may yet prove an occluder's, or if its embedding can bring it back.
        if memory.size_given and not memory.knows_returns:
            track.ended = 1
    if state.overdue:
        for axis in (X, Y):
            slow_growth(state, axis, dt_s * scene.pace)


@kernel
def _mark_hits(tracks: np.ndarray, states: np.ndarray, found: np.ndarray, pairs: np.ndarray, pair_count: int) -> None:
    """Give the matched tracks their weight, and note the boxes that lie on a confirmed track that got none."""
    for index in range(pair_count):
        tracks[pairs[index].track].weight += pairs[index].weight
    for index in range(pair_count):
        row, column = pairs[index].track, pairs[index].detection
        if tracks[row].id and tracks[row].weight == 0:
            overlap = padded_iou(estimate(states[row]), detected(found, column), 0.0, 0.0)
            if overlap > _SHARED_OVERLAP:
                found[column, SHARED] = max(found[column, SHARED], overlap)


@InPlaceStage
def _correct(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    models: np.ndarray,
    memories: np.ndarray,
    scenes: np.ndarray,
    pairs: np.ndarray,
    pair_count: int,
    dt_s: float,
) -> int:
    """Returns the number of unmatched detections that could start a track."""
    model, memory = models[0], memories[0]
    count = int(memory.count)
    _mark_hits(tracks, states, found, pairs, pair_count)
    for index in range(pair_count):
        pair = pairs[index]
        if pair.weight == 0:
            continue
        track, state, column = tracks[pair.track], states[pair.track], pair.detection
        scene, box = scenes[int(state.scene)], detected(found, column)
        gap_s = track.unseen_s + dt_s
        if gap_s:
            learn_cadence(model, scene, state, gap_s)
        surplus = surplus_of(model, found, column)
        if track.hits == 1 and (state.overdue or pair.gain <= LEAP_GAIN):
            surplus = min(surplus, 0.0)  # two stray boxes always make a line, so only a third is evidence
        if not model.textbook:
            if track.id and not memory.size_given:
                learn_edges(memory, last_seen(state), box)
            _filter_box(model, scene, track, state, found, column)
            if model.sample_memory and track.hits >= _STEADY_HITS:
                renew_probes(state, scene, memory.frames)
        elif _is_elsewhere(track, state, box):
            start_textbook(state, box)
        else:
            correct_textbook(state, box, model.jitter)
        judge_birth(scene, track, state)
        weigh_hit(model, track, state, found, column, surplus)
        _take_box(model, scene, track, state, found, column)
        learn_score(scenes[int(found[column, SCENE])], found[column, SCORE], track.id > 0)
        note_left_out(memory, scene, track, state)

    for row in range(track_count):
        track, state = tracks[row], states[row]
        state.shift[X] = state.shift[Y] = 0.0
        if track.weight == 0:
            _miss(model, memory, scenes[int(state.scene)], track, state, count, dt_s)
    unclaimed = 0
    for column in range(count):
        scene, is_tracked = scenes[int(found[column, SCENE])], found[column, TAKEN] == BY_CONFIRMED
        scene.tracked += is_tracked
        if memory.frames > _OPENING_FRAMES:
            learn_kind(scene, int(found[column, KIND]), is_tracked)
        unclaimed += may_start_track(model, found, column)
    return unclaimed
