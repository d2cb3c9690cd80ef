"""The last step of a scan: tracks on one object become one, and doubtful ones wait for their ids."""

from __future__ import annotations

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.records import Record, whole
from mottrack.radar.extended.existence import judge_start, needed_support, note_motion
from mottrack.radar.extended.ground_filter import inverted, quadratic, speed_of
from mottrack.radar.extended.images import is_image_of
from mottrack.radar.extended.likelihood import body_spread
from mottrack.radar.extended.merging import absorbs, hand_over, succession
from mottrack.radar.extended.standing import STOPPED_MPS
from mottrack.radar.model import INDEPENDENT_S, PX, PY, RECENT_S

_MIRROR_REACH = 14.0  # in `mirror_m`: twice the way to the far side of a wide road, or of a hall
_SUCCESSION_GATE = 9.0  # squared distance
_OVERRUN_GATE = 2.0  # from the middle of a held track, within which nothing else could pass
_PRESENT_S = 0.15  # a body lost for longer takes no parts
_NEW_IMAGE_RATE, _OLD_IMAGE_RATE = 0.1, 0.03  # for each independent scan; a real object may look like one for a while
_LIKELY_IMAGE = 0.3  # of recent scans
_IMAGE_PENALTY = 6.0  # of support: that of two good scans
_DENIED_S = 0.15  # two frames or so
_HEIR_SUPPORT = 3.0  # that a new track needs to take over a lost one's id, and twice that for a held one's


@kernel
def _is_senior(track: Record, state: Record, rival: Record, other: Record) -> bool:
    """The confirmed one, or else the one with more returns."""
    if track.id or rival.id:
        return rival.id == 0 or 0 < track.id < rival.id
    return (state.returns * (track.hits + 1), state.mean[PX]) > (other.returns * (rival.hits + 1), other.mean[PX])


@kernel
def _overruns(state: Record, held: Record) -> bool:
    """Whether a moving track passes through the place of a held one, which therefore has gone."""
    if speed_of(state) <= 2 * STOPPED_MPS or state.image >= _LIKELY_IMAGE:
        return False
    dx, dy = state.mean[PX] - held.mean[PX], state.mean[PY] - held.mean[PY]
    return quadratic(inverted(body_spread(held))[0], dx, dy) < _OVERRUN_GATE


@kernel
def _compare(
    tracks: np.ndarray, states: np.ndarray, row: int, others: np.ndarray, model: Record, front: Record, memory: Record
) -> tuple[bool, int]:
    """End the track if it is part of another. Returns whether it is an image, and the row that it may carry on."""
    track, state = tracks[row], states[row]
    is_image, ancestor, least = False, -1, _SUCCESSION_GATE
    for other in others:
        rival, body = tracks[other], states[other]
        if other == row or rival.ended or not (rival.id or rival.evidence > 0):
            continue
        if track.id == 0 and rival.id:
            distance = succession(rival, body, state, model, front)
            if distance < least:
                ancestor, least = other, distance
        if body.held:
            rival.ended |= track.id != 0 and _overruns(state, body)
        elif rival.lost_s <= 2 * RECENT_S and (body.moved or rival.id):
            is_junior = _is_senior(rival, body, track, state)
            if is_junior and rival.lost_s < _PRESENT_S and not state.held:
                track.ended |= absorbs(body, state, track.id == 0, model, front, memory.is_grounded != 0)
            is_image = is_image or (body.image < 0.5 and is_image_of(state, body, is_junior, model, front, memory))
    return is_image, ancestor


@kernel
def review_tracks(
    tracks: np.ndarray,
    states: np.ndarray,
    numbers: np.ndarray,
    count: int,
    model: Record,
    front: Record,
    memory: Record,
) -> None:
    grid, near = build_grid(numbers, count, whole(PX)), np.empty(count, np.int64)
    reach = max(model.most_length, _MIRROR_REACH * model.mirror_m)
    for row in range(count):
        if tracks[row].id == 0:
            note_motion(states[row], model, front)
    for row in range(count):
        track, state = tracks[row], states[row]
        judge_start(track, state, model, memory)
        if track.weight < 0.5 or track.ended:
            continue
        state.waits = 0.0
        others = near[: nearby(grid, state.mean[PX], state.mean[PY], reach, reach, near)]
        is_image, ancestor = _compare(tracks, states, row, others, model, front, memory)
        rate = (_OLD_IMAGE_RATE if track.id else _NEW_IMAGE_RATE) * min(front.scan_s / INDEPENDENT_S, 1.0)
        state.image += max(rate, 1 / (track.hits + 1)) * (is_image - state.image)
        if track.id:
            continue
        state.support = max(state.support - _IMAGE_PENALTY * is_image, 0.0)
        is_ghostly = is_image or state.image > _LIKELY_IMAGE or state.denied_s > _DENIED_S
        is_unproven = not state.moved or state.support < needed_support(state, model, memory)
        track.withheld = state.waits != 0 or (state.partner_s > RECENT_S and (is_ghostly or is_unproven))
        if ancestor < 0:
            continue
        is_real = not track.ended and track.evidence > 0 and state.moved != 0
        if is_real and state.support >= _HEIR_SUPPORT * (1 + states[ancestor].held):
            hand_over(tracks, states, ancestor, row)
        else:
            track.withheld = 1
