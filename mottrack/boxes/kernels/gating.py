"""Which detections could continue which track, and what each match would gain. docs/method.md has the formula."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.births import probation_hits
from mottrack.boxes.kernels.camera import follow_camera
from mottrack.boxes.kernels.cuts import edge_cut, has_left, occluder_cut
from mottrack.boxes.kernels.detections import (
    CUT_X,
    CUT_Y,
    CX,
    GROUP,
    KIND,
    LABEL,
    ODDS,
    OVERLAP,
    PROBATION,
    SCENE,
    SCORE,
    SHARED,
    STRENGTH,
    detected,
)
from mottrack.boxes.kernels.learning import foot_error, foot_trust
from mottrack.boxes.kernels.model import (
    COMBINED,
    HEIGHT,
    MAHALANOBIS,
    MAHALANOBIS_GATE,
    WIDTH,
    X,
    Y,
    estimate,
    last_seen,
)
from mottrack.boxes.kernels.motion import Cuts, innovations_of, spread_of
from mottrack.boxes.kernels.scores import kind_of, log_odds
from mottrack.boxes.kernels.textbook import textbook_gain
from mottrack.compiled import InPlaceStage, kernel
from mottrack.core.grid import Grid, build_grid, nearby
from mottrack.core.pairs import add_pair
from mottrack.core.records import Record
from mottrack.core.table import votes_for
from mottrack.geometry.boxes import EDGE_PX, Box, padded_iou
from mottrack.limits import MAX_PAIRS_PER_FRAME

# Below every gain by likelihood lie three last resorts. Each gains at most its number here, and more than the next.
OVERLAP_GAIN, RELABEL_GAIN, LEAP_GAIN = 1e-3, 6e-4, 3e-4

_REACH_SIGMAS, _REACH_SIZES = 6.0, 10.0  # of the search, to which half a size is added for a cut box
_UNHIDDEN_STRENGTH = 0.9  # a stronger box is no part of another, so its neighbours need no search
_LOST_TAIL_MISSES = 4  # after which the tails are as good as normal
_LEAST_RANK = 0.1  # of a gain, which height and foot line leave: they rank rivals, and make no track refuse a box
_OVERLAP_LIKENESS = 0.25  # IoU of two shapes: an overlapping box may be up to twice as wide and tall
_OVERLAP_REACH = 1.5  # sizes, within which such a box lies
_LEAP_LIKENESS, _LIKE_STRENGTHS = 0.5, 0.3  # a box that leapt or came back has nearly the same shape and strength
_RETURN_OVERLAP = 0.6  # IoU with a lost track's last box, for an object that stopped or turned back while hidden
_RELABEL_LIKENESS, _RELABEL_OVERLAP = 0.6, 0.5  # a box with a new label must be where and as large as expected
_RELABEL_MISSES = 2


@kernel
def may_continue(state: Record, group: float) -> bool:
    return state.group == group or state.group < 0 or group < 0


@kernel
def cuts_of(state: Record, found: np.ndarray, column: int) -> Cuts:
    box = detected(found, column)
    return found[column, CUT_X] or occluder_cut(state, box, X), found[column, CUT_Y] or occluder_cut(state, box, Y)


@kernel
def _likeness(first: Box, second: Box) -> float:
    """The IoU of two boxes on one centre."""
    return padded_iou((0.0, 0.0, first[WIDTH], first[HEIGHT]), (0.0, 0.0, second[WIDTH], second[HEIGHT]), 0.0, 0.0)


@kernel
def _overlap_with_stronger(found: np.ndarray, column: int, grid: Grid, near: np.ndarray) -> float:
    box, overlap = detected(found, column), 0.0
    for place in range(nearby(grid, box[X], box[Y], box[WIDTH], box[HEIGHT] / 2, near)):
        other = near[place]
        if found[other, SCORE] > found[column, SCORE] and found[other, GROUP] == found[column, GROUP]:
            overlap = max(overlap, padded_iou(box, detected(found, other), 0.0, 0.0))
    return overlap


@kernel
def _describe_boxes(
    found: np.ndarray, count: int, grid: Grid, near: np.ndarray, model: Record, memory: Record, scenes: np.ndarray
) -> None:
    """Fill the columns that depend on a box's neighbours and on the scene."""
    for column in range(count):
        box, strength = detected(found, column), found[column, STRENGTH]
        overlap = _overlap_with_stronger(found, column, grid, near) if strength < _UNHIDDEN_STRENGTH else 0.0
        kind = kind_of(strength, overlap <= model.clear_overlap)
        found[column, OVERLAP] = overlap
        found[column, KIND] = kind
        found[column, ODDS] = log_odds(scenes[int(found[column, SCENE])], kind, memory.frames)
        found[column, CUT_X] = 0.0 if model.textbook else edge_cut(memory, box, X)
        found[column, CUT_Y] = 0.0 if model.textbook else edge_cut(memory, box, Y)
        found[column, PROBATION] = found[column, SHARED] = 0.0


@kernel
def _size_distance(expected: float, size: float, precision: float, cut: float) -> float:
    """A half and a double are equally far. A cut box may be any smaller."""
    if cut and size < expected:
        return 0.0
    return (2 * expected * (size - expected) / (size + expected)) ** 2 * precision


@kernel
def _tails(model: Record, state: Record) -> float:
    return model.tails + model.lost_tails * min(state.overdue, _LOST_TAIL_MISSES)


@kernel
def _likelihood_gain(
    model: Record, scene: Record, state: Record, found: np.ndarray, column: int, precision: Box, peak: float
) -> float:
    """precision: of the innovations, divided by their degrees of freedom. peak: the track's own part of the gain."""
    expected, box, cuts = estimate(state), detected(found, column), cuts_of(state, found, column)
    innovations = innovations_of(expected, scene, box, cuts)
    place = innovations[X] ** 2 * precision[X] + innovations[Y] ** 2 * precision[Y]
    shape = _size_distance(expected[WIDTH], box[WIDTH], precision[WIDTH], cuts[X])
    shape += _size_distance(expected[HEIGHT], box[HEIGHT], precision[HEIGHT], cuts[Y])
    gain = peak + model.odds_weight * found[column, ODDS]
    gain -= model.strength_price * abs(found[column, STRENGTH] - state.strength)
    # Shape counts half: boxes merge, split and change with pose far more often than objects jump.
    gain -= (_tails(model, state) + 2) / 2 * math.log((1 + place) * math.sqrt(1 + shape))
    if gain <= 0:
        return gain
    price = 0.0
    if not cuts[Y]:
        price += model.height_price * 2 * abs(box[HEIGHT] - expected[HEIGHT]) / (box[HEIGHT] + expected[HEIGHT])
    if cuts[Y] <= 0:
        weight = model.foot_weight * foot_trust(scene.foot_error)
        price += weight * math.log((1 + foot_error(expected, box) / scene.foot_error) / 2)
    return max(gain - price, _LEAST_RANK * gain)


@kernel
def _relabel_gain(scene: Record, track: Record, state: Record, found: np.ndarray, column: int) -> float:
    """For a box of a class that the track has never had."""
    expected, box = estimate(state), detected(found, column)
    overlap = padded_iou(expected, box, 0.0, 0.0)
    least_overlap = _RELABEL_OVERLAP if track.hits > 1 else 0.0  # one box gives no velocity
    if overlap <= least_overlap or _likeness(expected, box) < _RELABEL_LIKENESS or state.overdue > _RELABEL_MISSES:
        return 0.0
    hits = probation_hits(scene, track, state)
    if hits:
        found[column, PROBATION] = max(found[column, PROBATION], hits)
        state.refused_label = found[column, LABEL] + 1
        return 0.0
    return LEAP_GAIN + (RELABEL_GAIN - LEAP_GAIN) * overlap


@kernel
def _last_resort_gain(model: Record, state: Record, found: np.ndarray, column: int, leap: float) -> float:
    """For a box that the motion does not explain, but that overlaps the last one or lies within a leap of it."""
    seen, box = last_seen(state), detected(found, column)
    overlap = padded_iou(seen, box, 0.0, 0.0)
    is_as_strong = abs(found[column, STRENGTH] - state.strength) < _LIKE_STRENGTHS
    if found[column, OVERLAP] > model.clear_overlap or overlap < model.iou_threshold:
        return 0.0
    if state.overdue:
        is_back = overlap > _RETURN_OVERLAP and is_as_strong
        return RELABEL_GAIN + (OVERLAP_GAIN - RELABEL_GAIN) * overlap / 2 if is_back else 0.0
    likeness = _likeness(seen, box)
    if overlap > 0 and likeness >= _OVERLAP_LIKENESS:
        return RELABEL_GAIN + (OVERLAP_GAIN - RELABEL_GAIN) * overlap
    if leap and likeness > _LEAP_LIKENESS and is_as_strong:
        return LEAP_GAIN * (1 - math.hypot(box[X] - seen[X], box[Y] - seen[Y]) / leap)
    return 0.0


@kernel
def _reach(model: Record, size: float, largest: float, spread: float) -> float:
    """How far from a track's centre, on one axis, that of a match can lie."""
    if model.cost == COMBINED:
        return min(_REACH_SIGMAS * math.sqrt(spread), _REACH_SIZES * size) + size / 2
    return math.sqrt(MAHALANOBIS_GATE * spread) if model.cost == MAHALANOBIS else (size + largest) / 2


@kernel
def _has_label(track: Record, state: Record, found: np.ndarray, column: int) -> bool:
    """Whether the box is of the track's group of classes, or of a class that the track has had."""
    return may_continue(state, found[column, GROUP]) or votes_for(track, int(found[column, LABEL])) > 0


@kernel
def _peak_gain(model: Record, state: Record, spread: Box) -> float:
    """The part of a gain that is the track's alone: the log density of its prediction at the centre, in sizes."""
    _, _, width, height = estimate(state)
    volume = spread[X] * spread[Y] * spread[WIDTH] * spread[HEIGHT] / (width * height) ** 4
    peak = model.match_bonus - math.log(volume) / 2 - 2 * math.log(2 * math.pi)
    return peak - model.lost_price * math.log(1 + state.overdue) if state.overdue else peak


@kernel
def _drop_outclassed(pairs: np.ndarray, first: int, count: int, least_gain: float) -> int:
    """Of the pairs from `first` on. Returns the new count."""
    if count > len(pairs):  # they could not all be stored, and gating will be done again
        return count
    kept = first
    for index in range(first, count):
        pairs[kept] = pairs[index]
        kept += pairs[index].gain > least_gain
    return kept


@kernel
def _last_resort_reach(model: Record, track: Record, state: Record) -> tuple[float, float, float]:
    """How far the track may leap, and how far to search in x and y."""
    _, _, width, height = last_seen(state)
    leap = model.leap_sizes * min(width, height) if track.hits == 1 and not state.overdue else 0.0
    sizes = 1 - _RETURN_OVERLAP if state.overdue else _OVERLAP_REACH
    return leap, max(sizes * width, leap), max(sizes * height, leap)


@InPlaceStage
def gate_boxes(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    scenes: np.ndarray,
    pairs: np.ndarray,
) -> int:
    if count == 0:
        return 0
    return _gate(tracks[:track_count], states, found, count, models[0], memories[0], scenes, pairs)


@kernel
def _gate(
    tracks: np.ndarray,
    states: np.ndarray,
    found: np.ndarray,
    count: int,
    model: Record,
    memory: Record,
    scenes: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """It makes arrays, which the stage itself must not."""
    grid, near = build_grid(found, count, CX), np.empty(count, np.int64)
    if not memory.prepared:  # or this is a second call, with more room for pairs
        memory.prepared = 1.0
        _describe_boxes(found, count, grid, near, model, memory, scenes)
        if model.shift_share:
            follow_camera(tracks, states, found, grid, near, model, memory, scenes)

    pair_count = 0
    for row in range(len(tracks)):
        track, state = tracks[row], states[row]
        scene, expected = scenes[int(state.scene)], estimate(state)
        spread = spread_of(state, model, scene)
        peak, scale = _peak_gain(model, state, spread), 1 / _tails(model, state)
        precision = scale / spread[X], scale / spread[Y], scale / spread[WIDTH], scale / spread[HEIGHT]
        reach_x = _reach(model, expected[WIDTH], memory.widest, spread[X])
        reach_y = _reach(model, expected[HEIGHT], memory.tallest, spread[Y])

        first_pair, best = pair_count, 0.0
        for place in range(nearby(grid, expected[X], expected[Y], reach_x, reach_y, near)):
            column = near[place]
            if state.gone and not has_left(memory, detected(found, column), EDGE_PX):
                continue
            if not _has_label(track, state, found, column):
                gain = _relabel_gain(scene, track, state, found, column) if model.cost == COMBINED else 0.0
                if gain > 0:
                    pair_count = add_pair(pairs, pair_count, row, column, gain)
                continue
            if model.cost != COMBINED:
                gain = textbook_gain(model, expected, detected(found, column), spread)
            elif model.iou_threshold and padded_iou(expected, detected(found, column), 0.0, 0.0) < model.iou_threshold:
                gain = 0.0
            else:
                gain = _likelihood_gain(model, scene, state, found, column, precision, peak)
                gain *= 1.0 if track.id else model.tentative_share
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, column, OVERLAP_GAIN + gain)
                best = max(best, gain)

        if model.cost == COMBINED and best > model.rival_margin and not memory.same_count:  # no embeddings
            pair_count = _drop_outclassed(pairs, first_pair, pair_count, best - model.rival_margin)
        elif model.cost == COMBINED and best == 0 and not state.gone and (track.id or not state.overdue):
            leap, reach_x, reach_y = _last_resort_reach(model, track, state)
            for place in range(nearby(grid, state.seen[X], state.seen[Y], reach_x, reach_y, near)):
                gain = _last_resort_gain(model, state, found, near[place], leap)
                if gain > 0 and _has_label(track, state, found, near[place]):
                    pair_count = add_pair(pairs, pair_count, row, near[place], gain)
        if pair_count > MAX_PAIRS_PER_FRAME:
            break
    return pair_count
