"""Which boxes start a track, the evidence that confirms one, and the list of lasting tracks that never were."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.detections import (
    BY_TENTATIVE,
    CUT_X,
    CUT_Y,
    CX,
    GROUP,
    LABEL,
    OVERLAP,
    PROBATION,
    SCENE,
    SCORE,
    SOURCE,
    STRENGTH,
    TAKEN,
    detected,
)
from mottrack.boxes.kernels.model import HEIGHT, WIDTH, X, Y
from mottrack.boxes.kernels.motion import start_box
from mottrack.boxes.kernels.scene import RUN_LABEL, RUN_S, RUN_SCORE, RUN_SERIAL, RUN_X, RUN_Y
from mottrack.boxes.kernels.textbook import start_textbook
from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.ordering import sort_rows
from mottrack.core.records import Record
from mottrack.core.table import begin_track, has_one_label, vote
from mottrack.geometry.boxes import padded_iou

LEAST_VOTE = 0.01  # for a box of no strength
_MOST_SURPLUS = 0.4  # under the evidence that confirms, since a stray box can have any score
_LEAST_EVIDENCE = -0.45  # so that a weak past does not hold back a track whose boxes have become strong
# Hits that confirm a track that travels. Fewer stray boxes can fall in line by chance, or drift with the camera.
_FEWEST_HITS, _SLOW_HITS = 5, 20
_OVERLAPPED_HIT = 0.1  # of a hit, for a box that may be a part of a stronger one and travel with it
_WEAKEST_OVERLAP = 0.3  # IoU
_SAME_BOX_OVERLAP = 0.9  # IoU; boxes of two classes that overlap more are one box with two labels
_SETTLED_HITS, _SETTLED_SIZES = 8, 0.25  # a track with as many hits and less travel is known to stand still
_TRIAL_HITS, _TRIAL_PRIOR, _TRIAL_MEMORY = 4, 2, 100  # hits in a row that prove a birth real; births; births
_PROBATION_S = 1.0
_LASTING_S = 2.0


@kernel
def surplus_of(model: Record, found: np.ndarray, column: int) -> float:
    """What a box adds to the evidence that its track is real."""
    surplus, score = found[column, STRENGTH] - model.sure_strength, found[column, SCORE]
    if score <= 1 and found[column, OVERLAP] <= model.clear_overlap:
        surplus = max(surplus, score - model.even_score)
    return min(surplus, _MOST_SURPLUS)


@kernel
def weigh_hit(model: Record, track: Record, state: Record, found: np.ndarray, column: int, surplus: float) -> None:
    """Add a hit to a track's evidence. One that has travelled is real, however weak its boxes."""
    if track.id == 0 or state.travel <= _SETTLED_SIZES:
        x, y, width, height = detected(found, column)
        away_x, away_y = (x - state.birthplace[X]) / width, (y - state.birthplace[Y]) / height
        state.travel = max(state.travel, math.sqrt(away_x**2 + away_y**2))
    if track.id:
        return
    state.streak += 1.0 if found[column, OVERLAP] <= model.clear_overlap else _OVERLAPPED_HIT
    track.evidence = max(track.evidence + surplus, _LEAST_EVIDENCE)
    hits_needed = max(_FEWEST_HITS, _SLOW_HITS * model.travel_sizes / state.travel)
    if state.travel > model.travel_sizes and state.streak >= hits_needed:
        track.evidence = max(track.evidence, model.confirm_evidence)
    track.withheld = track.hits + 1 < state.probation


@kernel
def judge_birth(scene: Record, track: Record, state: Record) -> None:
    """At a hit: count the births that prove real. Where most do, one sure box is enough for an id."""
    if state.on_trial and (state.overdue or track.hits + 1 == _TRIAL_HITS):
        scene.trials_passed += state.overdue == 0
        state.on_trial = 0.0


@kernel
def weigh_miss(track: Record, state: Record) -> None:
    """For a tentative track. Stray boxes recur at random, and so must not add up."""
    state.streak /= 2
    track.evidence = min(track.evidence, track.evidence / 2)
    if track.withheld or (state.streak < 1 and track.evidence < 0):
        track.ended = 1


@kernel
def probation_hits(scene: Record, track: Record, state: Record) -> float:
    """For how many hits a new label on this track's box must last to be another object; 0 if it never is.

    A path that goes on shows that the object is the same. Where the box has never moved and the label never wavered,
    one thing may as well have taken the place of another. The newcomer must then outvote it, or last a second.
    """
    if track.hits < _SETTLED_HITS or state.travel > _SETTLED_SIZES or not has_one_label(track):
        return 0.0
    return min(track.hits, max(_SETTLED_HITS, _PROBATION_S / (state.step_s * scene.pace)))


@kernel
def note_left_out(memory: Record, scene: Record, track: Record, state: Record) -> None:
    """After a hit: keep the longest tentative tracks on a list, and take one off that has been confirmed."""
    is_lasting = track.id == 0 and state.age_s * scene.pace >= _LASTING_S and track.hits >= _SETTLED_HITS
    if not (is_lasting or state.listed):
        return
    memory.run_count += is_lasting - state.listed
    state.listed = is_lasting
    runs, place = memory.runs, 0
    for other in range(len(runs)):
        if runs[other, RUN_SERIAL] == track.serial:
            place = other
            runs[place, RUN_S] = runs[place, RUN_SERIAL] = 0.0
            break
        if runs[other, RUN_S] < runs[place, RUN_S]:
            place = other
    if is_lasting and state.age_s > runs[place, RUN_S]:
        runs[place, RUN_SERIAL] = track.serial
        runs[place, RUN_LABEL] = track.label
        runs[place, RUN_X], runs[place, RUN_Y] = state.seen[X], state.seen[Y]
        runs[place, RUN_SCORE] = track.score
        runs[place, RUN_S] = state.age_s


@kernel
def may_start_track(model: Record, found: np.ndarray, column: int) -> bool:
    """The weaker a box, the less it may overlap a stronger one, whose duplicate it would most likely be."""
    most = min(model.birth_overlap, _WEAKEST_OVERLAP + found[column, STRENGTH])
    return found[column, TAKEN] == 0 and (model.textbook > 0 or found[column, OVERLAP] <= most)


@Stage
def spawn_tracks(
    tracks: np.ndarray,
    states: np.ndarray,
    numbers: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    scenes: np.ndarray,
) -> int:
    """Start tracks from the best score down, except on top of a box that a track has just taken."""
    model = models[0]
    grid, near = build_grid(found, count, CX, ordered=False), np.empty(count, np.int64)
    free, free_count = np.empty(count, np.int64), 0
    for column in range(count):
        if may_start_track(model, found, column):
            free[free_count] = column
            free_count += 1
    sort_rows(found, free, 0, free_count)
    for column in free[:free_count]:
        box, is_duplicate = detected(found, column), False
        if model.birth_overlap < 1:
            for place in range(nearby(grid, box[X], box[Y], box[WIDTH] / 2, box[HEIGHT] / 2, near)):
                other = near[place]
                most = model.birth_overlap if found[other, GROUP] == found[column, GROUP] else _SAME_BOX_OVERLAP
                if found[other, TAKEN] and padded_iou(box, detected(found, other), 0.0, 0.0) > most:
                    is_duplicate = True
                    break
        if not is_duplicate:
            for number in range(numbers.shape[1]):
                numbers[track_count, number] = 0.0
            _begin(
                tracks[track_count],
                states[track_count],
                model,
                scenes[int(found[column, SCENE])],
                found,
                column,
                memories[0].frames == 1,
            )
            track_count += 1
    return track_count


@kernel
def _begin(
    track: Record, state: Record, model: Record, scene: Record, found: np.ndarray, column: int, is_opening: bool
) -> None:
    box, strength = detected(found, column), found[column, STRENGTH]
    if model.textbook:
        start_textbook(state, box)
    else:
        start_box(state, model, scene, box, strength)
    for axis in range(4):
        state.seen[axis] = box[axis]
    state.birthplace[X], state.birthplace[Y] = box[X], box[Y]
    state.cut[X], state.cut[Y] = found[column, CUT_X], found[column, CUT_Y]
    state.strength = strength
    state.group = found[column, GROUP]
    state.scene = found[column, SCENE]
    state.probation = found[column, PROBATION]
    begin_track(track, int(found[column, SOURCE]), found[column, SCORE], 0.0)
    surplus = surplus_of(model, found, column)
    if surplus > 0 and not is_opening:  # what is there at the start says nothing about what comes later
        surplus += model.birth_trust * scene.trials_passed / (scene.trials + _TRIAL_PRIOR)
        state.on_trial = 1.0
        scene.trials = (1 - 1 / _TRIAL_MEMORY) * scene.trials + 1
        scene.trials_passed *= 1 - 1 / _TRIAL_MEMORY
    weigh_hit(model, track, state, found, column, surplus)
    vote(track, int(found[column, LABEL]), max(strength, LEAST_VOTE))
    found[column, TAKEN] = BY_TENTATIVE
