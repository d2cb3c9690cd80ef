"""An object that stops keeps its id, though many radars see nothing of what is still."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.radar.extended.clutter import ZERO_MPS
from mottrack.radar.extended.ground_filter import speed_of
from mottrack.radar.front import OVER_GROUND, STATIC, beam_to
from mottrack.radar.model import INDEPENDENT_S, PX, PY, VX, VY

STOPPED_MPS = 0.4
SEES_STANDING = 0.3  # of the scans; fewer are strays
_ESTABLISHED_S = 1.0
_ARRIVAL_LENGTHS = 3.0  # a reflection flickers in one place, but what has stopped has come from somewhere
_LASTING_S = 5.0  # or has been seen for long
_JUST_LOST_S = 0.5
_BRAKED_SHARE = 0.1  # of its top speed; a filter trails a car that brakes
_START_MPS = 0.6  # the standard deviation of a held track's velocity
_STIRRING_S, _STIRRING_RETURNS = 0.4, 2.2  # so many more one way than the other, in about this time


@kernel
def is_standing(state: Record) -> bool:
    return speed_of(state) < STOPPED_MPS


@kernel
def hold_if_stopped(track: Record, state: Record, model: Record, memory: Record, is_seen: bool) -> None:
    """Hold an established track that loses its returns as it comes to rest, until something leaves its place."""
    would_be_seen = memory.sees_standing > SEES_STANDING
    if state.held:
        if track.unseen_s > (min(model.hold_s, model.max_age_s) if would_be_seen else model.hold_s):
            state.held, track.evidence = 0.0, model.lost
        return
    if is_seen or not model.hold_s or (would_be_seen and not memory.is_grounded):
        return
    is_just_lost = track.misses >= 1 + would_be_seen and track.lost_s < _JUST_LOST_S
    along = abs(state.mean[VX] * state.heading[0] + state.mean[VY] * state.heading[1])
    has_stopped = is_standing(state) or along < _BRAKED_SHARE * state.top_speed
    if is_just_lost and has_stopped and _is_established(track, state, model):
        state.held, state.stirring, track.evidence = 1.0, 0.0, max(track.evidence, 0.0)
        for speed in (VX, VY):
            state.mean[speed] = 0.0
            for other in range(6):
                state.cov[speed, other] = state.cov[other, speed] = 0.0
            state.cov[speed, speed] = _START_MPS**2


@kernel
def _is_established(track: Record, state: Record, model: Record) -> bool:
    way_m = math.hypot(state.mean[PX] - state.birthplace[0], state.mean[PY] - state.birthplace[1])
    has_arrived = way_m > _ARRIVAL_LENGTHS * model.length or track.seen_s > _LASTING_S or state.partner_s < math.inf
    return track.id != 0 and track.seen_s > _ESTABLISHED_S and has_arrived and state.image < 0.5


@kernel
def learn_standing(
    track: Record, state: Record, front: Record, memory: Record, rows: np.ndarray, pairs: np.ndarray, shares: np.ndarray
) -> None:
    """Whether this sensor gives returns without Doppler, from a track that should have some."""
    beam_x, beam_y, _ = beam_to(front, state.mean[PX], state.mean[PY])
    speed = beam_x * state.mean[VX] + beam_y * state.mean[VY]
    if track.id and abs(speed) < 2 * ZERO_MPS and track.unseen_s < _JUST_LOST_S and state.returns > 2:
        has_still = False
        for index, pair in enumerate(pairs):
            has_still |= shares[index, 0] > 0.5 and abs(rows[pair.detection, OVER_GROUND]) < ZERO_MPS
        memory.sees_standing += 0.1 * min(front.scan_s / INDEPENDENT_S, 1.0) * (has_still - memory.sees_standing)


@kernel
def release_if_stirring(state: Record, front: Record, rows: np.ndarray, pairs: np.ndarray, shares: np.ndarray) -> None:
    """Let a held track go once several of its returns move one way. A stray does not."""
    state.stirring *= math.exp(-front.scan_s / _STIRRING_S)
    for index, pair in enumerate(pairs):
        if not rows[pair.detection, STATIC]:
            state.stirring += math.copysign(shares[index, 0] * shares[index, 1], rows[pair.detection, OVER_GROUND])
    state.held = abs(state.stirring) < _STIRRING_RETURNS
