"""Which detections could continue which track, and what each match would gain."""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.camera import follow_camera
from mottrack.boxes.detections import CX, GROUP, STRENGTH, detected
from mottrack.boxes.model import COMBINED, HEIGHT, IOU, MAHALANOBIS, MAHALANOBIS_GATE, WIDTH, X, Y
from mottrack.boxes.motion import estimate, noise_variance
from mottrack.compiled import Stage, kernel
from mottrack.core.axis_filter import VARIANCE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import add_pair
from mottrack.core.records import Record
from mottrack.geometry import Box, padded_iou, shared_length
from mottrack.limits import MAX_PAIRS_PER_FRAME

LEAP_GAIN = 1e-3  # the most that a leap gains; every match by overlap gains more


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


@kernel
def _combined_gain(
    model: Record, track: Record, state: Record, box: Box, strength: float, fit: float, pad_y: float
) -> float:
    weakness = max(0.0, 1 - strength)
    fit -= model.least_fit + weakness * (model.weak_price + (model.weak_lost_price if track.misses else 0.0))
    if fit <= 0:
        return 0.0
    _, y, width, height = estimate(state)
    price = model.strength_change_price * abs(strength - state.strength)
    price += model.foot_price * abs(box[Y] + box[HEIGHT] / 2 - y - height / 2) / (height + pad_y)
    price += model.width_price * abs(box[WIDTH] - width) / (box[WIDTH] + width)
    if track.misses:
        price += model.lost_price * math.log1p(8 * track.lost_s)
    price += model.young_price / (1 + 3 * track.seen_s)
    if track.id == 0:
        price += model.tentative_price
    # Prices rank rivals. They never make a track refuse a box that only it wants.
    return LEAP_GAIN + max(fit + model.match_bonus - price, 0.05 * fit)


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
        follow_camera(tracks, states, track_count, found, grid, near, model)
        memory.followed = 1.0

    pair_count = 0
    for row in range(track_count):
        track, state = tracks[row], states[row]
        expected, seen = estimate(state), (state.seen[X], state.seen[Y], state.seen[WIDTH], state.seen[HEIGHT])
        x, y, width, height = expected
        variance_x, variance_y = state.axes[X, VARIANCE], state.axes[Y, VARIANCE]
        spread_x, spread_y = variance_x + noise_variance(model, width), variance_y + noise_variance(model, height)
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

        best_fit = state.rival = 0.0
        for place in range(nearby(grid, x, y, reach_x, reach_y, near)):
            column = near[place]
            if not may_continue(state, found[column, GROUP]):
                continue
            box, strength = detected(found, column), found[column, STRENGTH]
            if model.cost == COMBINED:
                fit = _fit(model, expected, box, pad_x, pad_y)
                state.rival, best_fit = max(state.rival, min(best_fit, fit)), max(best_fit, fit)
                if may_return:
                    fit = max(fit, model.return_share * _fit(model, seen, box, 0.0, 0.0))
                gain = _combined_gain(model, track, state, box, strength, fit, pad_y)
                if gain == 0 and may_leap and min(strength, state.strength) > model.sure_strength:
                    gain = _leap_gain(model, expected, box)
            else:
                gain = _textbook_gain(model, expected, box, spread_x, spread_y)
            if gain > 0:
                pair_count = add_pair(pairs, pair_count, row, column, gain)
        if pair_count > MAX_PAIRS_PER_FRAME:
            break
    return pair_count
