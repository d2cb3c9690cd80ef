"""Which detections could continue which track, and what each match would gain."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.detections import CX, GROUP, STRENGTH, detected
from mottrack.boxes.model import COMBINED, HEIGHT, IOU, MAHALANOBIS, MAHALANOBIS_GATE, WIDTH, X, Y
from mottrack.boxes.motion import estimate, noise_variances
from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import VALUE, VARIANCE
from mottrack.core.grid import Grid, build_grid, nearby
from mottrack.core.ordering import median
from mottrack.core.pairs import add_pair
from mottrack.core.records import Record
from mottrack.geometry import Box, box_iou, centred_box, shared_length
from mottrack.limits import MAX_PAIRS_PER_FRAME

_MAX_VOTERS = 15  # on the camera's motion; more cost time and change little
LEAP_GAIN = 1e-3  # the most that a leap gains; every match by overlap gains more


@kernel
def padded_iou(first: Box, second: Box, pad_x: float, pad_y: float) -> float:
    """IoU of two boxes of cx, cy, w, h, each widened by pad_x and heightened by pad_y."""
    return box_iou(
        centred_box(first[X], first[Y], first[WIDTH] + pad_x, first[HEIGHT] + pad_y),
        centred_box(second[X], second[Y], second[WIDTH] + pad_x, second[HEIGHT] + pad_y),
    )


@kernel
def may_continue(state: Record, group: float) -> bool:
    return state.group == group or state.group < 0 or group < 0


@kernel
def _fit(model: Record, expected: Box, box: Box, pad_x: float, pad_y: float) -> float:
    """Padded IoU, times a power of the overlap of the vertical extents, which is a cue for depth."""
    overlap = padded_iou(expected, box, pad_x, pad_y)
    if overlap <= model.least_fit or overlap < model.iou_threshold:
        return 0.0
    first, second = expected[HEIGHT] + pad_y, box[HEIGHT] + pad_y
    shared = shared_length(expected[Y] - first / 2, expected[Y] + first / 2, box[Y] - second / 2, box[Y] + second / 2)
    vertical = shared / (first + second - shared)
    return overlap * vertical * math.sqrt(vertical)


@kernel
def _leap_gain(model: Record, expected: Box, box: Box) -> float:
    """A small fast object never overlaps itself, so a second box of the same size may lie some sizes away."""
    alike = padded_iou((0.0, 0.0, expected[WIDTH], expected[HEIGHT]), (0.0, 0.0, box[WIDTH], box[HEIGHT]), 0.0, 0.0)
    reach = model.leap_sizes * min(expected[WIDTH], expected[HEIGHT])
    return LEAP_GAIN * (1 - math.hypot(box[X] - expected[X], box[Y] - expected[Y]) / reach) if alike > 0.5 else 0.0


@kernel
def _textbook_gain(model: Record, expected: Box, box: Box, spread_x: float, spread_y: float) -> float:
    """spread: the innovation variances of the centre."""
    distance = (box[X] - expected[X]) ** 2 / spread_x + (box[Y] - expected[Y]) ** 2 / spread_y
    if model.cost != IOU and distance > MAHALANOBIS_GATE:
        return 0.0
    if model.cost == MAHALANOBIS:
        return MAHALANOBIS_GATE + 1 - distance
    overlap = padded_iou(expected, box, 0.0, 0.0)
    return overlap + LEAP_GAIN if overlap > 0 and overlap >= model.iou_threshold else 0.0


@Stage
def gate_boxes(
    tracks: np.ndarray,
    states: np.ndarray,
    track_count: int,
    found: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    pairs: np.ndarray,
) -> int:
    if track_count == 0 or count == 0:
        return 0
    model, memory = models[0], memories[0]
    grid, near = build_grid(found, count, CX), np.empty(count, np.int64)
    if model.camera_follow and not memory.followed:
        _follow_camera(tracks, states, track_count, found, grid, near, model)
        memory.followed = 1.0

    pair_count = 0
    for row in range(track_count):
        track, state = tracks[row], states[row]
        expected, seen = estimate(state), (state.seen[X], state.seen[Y], state.seen[WIDTH], state.seen[HEIGHT])
        x, y, width, height = expected
        variance_x, variance_y = state.axes[X, VARIANCE], state.axes[Y, VARIANCE]
        noise = noise_variances(model, width, height, 1.0)
        spread_x, spread_y = variance_x + noise[X], variance_y + noise[Y]
        pad_x = min(model.margin_sigmas * math.sqrt(variance_x), 3 * width)
        pad_y = min(model.margin_sigmas * math.sqrt(variance_y), 3 * height)
        may_leap = model.leap_sizes > 0 and track.hits == 1 and track.misses == 0
        may_return = model.return_share > 0 and track.id > 0 and track.misses > 0

        reach_x, reach_y = (width + memory.widest) / 2 + pad_x, (height + memory.tallest) / 2 + pad_y
        if model.cost == COMBINED:  # a far larger box cannot fit, so one giant does not widen every search
            reach_x, reach_y = min(reach_x, 1.2 * (width + pad_x)), min(reach_y, 0.7 * (height + pad_y))
        if model.cost == MAHALANOBIS:
            reach_x, reach_y = math.sqrt(MAHALANOBIS_GATE * spread_x), math.sqrt(MAHALANOBIS_GATE * spread_y)
        elif may_leap:
            leap = model.leap_sizes * min(width, height)
            reach_x, reach_y = max(reach_x, leap), max(reach_y, leap)
        elif may_return:
            reach_x, reach_y = reach_x + abs(x - seen[X]) / 2, reach_y + abs(y - seen[Y]) / 2
            x, y = (x + seen[X]) / 2, (y + seen[Y]) / 2
        rank = model.match_bonus - (model.tentative_price if track.id == 0 else 0.0)
        if track.misses:
            rank -= model.lost_price * math.log1p(8 * track.lost_s)

        for place in range(nearby(grid, x, y, reach_x, reach_y, near)):
            column = near[place]
            if not may_continue(state, found[column, GROUP]):
                continue
            box, strength = detected(found, column), found[column, STRENGTH]
            if model.cost != COMBINED:
                gain = _textbook_gain(model, expected, box, spread_x, spread_y)
            else:
                fit = _fit(model, expected, box, pad_x, pad_y)
                if may_return:
                    fit = max(fit, model.return_share * _fit(model, seen, box, 0.0, 0.0))
                fit -= model.least_fit + model.weak_price * max(0.0, 1 - strength)
                if fit > 0:
                    gain = fit + rank - model.strength_change_price * abs(strength - state.strength)
                    # Prices rank rivals. They never make a track refuse a box that only it wants.
                    gain = max(gain, 0.05 * fit if track.id and (track.misses == 0 or fit > 0.15) else 0.0)
                    gain = gain + LEAP_GAIN if gain > 0 else 0.0
                elif may_leap and min(strength, state.strength) > model.sure_strength:
                    gain = _leap_gain(model, expected, box)
                else:
                    continue
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, column, gain)
        if pair_count > MAX_PAIRS_PER_FRAME:
            break
    return pair_count


@kernel
def _follow_camera(
    tracks: np.ndarray, states: np.ndarray, count: int, found: np.ndarray, grid: Grid, near: np.ndarray, model: Record
) -> None:
    """Shift every track by the residual that most of them share, as far as it stands out from their scatter."""
    residuals, voters = np.empty((2, _MAX_VOTERS)), 0
    for row in range(0, count, 1 + count // (3 * _MAX_VOTERS)):
        if tracks[row].id == 0 or tracks[row].misses or voters == _MAX_VOTERS:
            continue
        x, y, width, height = estimate(states[row])
        best = 0.2
        for place in range(nearby(grid, x, y, 1.2 * width, 0.7 * height, near)):
            box = detected(found, near[place])
            overlap = padded_iou((x, y, 1.5 * width, height), (box[X], box[Y], 1.5 * box[WIDTH], box[HEIGHT]), 0.0, 0.0)
            if overlap > best and found[near[place], STRENGTH] > model.birth_strength:
                best, residuals[X, voters], residuals[Y, voters] = overlap, box[X] - x, box[Y] - y
        voters += best > 0.2
    if voters < 3:
        return
    for axis in (X, Y):
        values = residuals[axis, :voters]
        common = median(values)
        for voter in range(voters):
            values[voter] = abs(values[voter] - common)
        scatter = 1.5 * median(values)
        shift = model.camera_follow * common**3 / (common**2 + 3 * scatter**2 / voters + 1e-30)
        for row in range(count):
            states[row].axes[axis, VALUE] += shift
