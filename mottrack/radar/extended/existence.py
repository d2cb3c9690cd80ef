"""Whether a track is an object of its own: not clutter, not an echo and not part of another."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.grid import build_grid, nearby
from mottrack.core.records import Record, whole
from mottrack.radar.extended.clutter import DOPPLER_SPREAD, RETURNS, RETURNS_SQUARED
from mottrack.radar.extended.ground_filter import inverted, quadratic
from mottrack.radar.model import PX, PY, VX, VY
from mottrack.radar.points import beam_to, in_view

INDEPENDENT_S = 0.1  # scans or frames closer than this see much the same, so each is less evidence
RECENT_S = 0.5  # a sensor that saw a track so lately vouches for it to the other
PROVEN_STREAK = 5.0  # the radar's hits less its misses that show that it can see an object
_IDLE_S = 2.0
_LIMB_MPS = 0.08  # of Doppler spread, which only real bodies have
_STOPPED_MPS = 0.4
_LIMB_MERGE = 2.0
_LIMB_REACH = 14.0  # squared distance, in extents, at which a new track may still be part of a dense one


@kernel
def radial_speed(state: Record, front: Record) -> tuple[float, float]:
    """Over the ground, along the beam; and the range."""
    beam_x, beam_y, distance = beam_to(front, state.mean[PX], state.mean[PY])
    return beam_x * (state.mean[VX] + front.ego[0]) + beam_y * (state.mean[VY] + front.ego[1]), distance


@kernel
def note_motion(state: Record, model: Record, front: Record) -> None:
    """Mark whether the speed over the ground, or the way from the birthplace, is beyond doubt."""
    mean, P = state.mean, state.cov
    beam_x, beam_y, distance = beam_to(front, mean[PX], mean[PY])
    speed = radial_speed(state, front)[0]
    blur = front.azimuth_std * (front.ego[1] * beam_x - front.ego[0] * beam_y)
    doubt = quadratic((P[VX, VX], P[VX, VY], P[VY, VY]), beam_x, beam_y) + blur**2
    dx, dy = mean[PX] - state.birthplace[0], mean[PY] - state.birthplace[1]
    along, across = dx * beam_x + dy * beam_y, dy * beam_x - dx * beam_y
    size = model.length * model.width
    way = along**2 / (size + front.range_std**2) + across**2 / (size + (front.azimuth_std * distance) ** 2)
    far = 16.0 if front.ego[0] == front.ego[1] == 0 else 50.0  # errors in the platform's velocity add up
    state.moved = model.keep_static != 0 or abs(speed) > front.static_mps + 3 * math.sqrt(doubt) or way > far


@kernel
def is_standing(state: Record, front: Record) -> bool:
    return math.hypot(state.mean[VX] + front.ego[0], state.mean[VY] + front.ego[1]) < _STOPPED_MPS


@kernel
def miss_weight(state: Record, model: Record, front: Record, memory: Record, points: int) -> float:
    """How much the radar's miss counts against a track that a partner has lately seen: only if it could have seen it.

    It counts in full while the radar is seen to work and has never had this object. Otherwise it counts less and
    less, since the object may be hidden from the radar, or the radar blind.
    """
    if points == 0:
        return 0.0
    if not in_view(front, state.mean[PX], state.mean[PY]):
        return 0.0 if state.partner_row >= 0 else 1.0  # or it has left the view of both
    if state.partner_row < 0 and state.radar_s < RECENT_S:
        return 1.0
    if model.hold_s > 0 and is_standing(state, front) and memory.sees_standing < 0.7:
        return 0.0  # as far as is known, this radar does not see people who stand
    working = math.exp(-((memory.idle_s / _IDLE_S * 2) ** 2)) if state.age_s > RECENT_S else 1.0
    return working * (1.0 if state.radar_streak < PROVEN_STREAK else math.exp(-state.radar_s / model.patience_s))


@kernel
def _shows_limbs(model: Record, memory: Record) -> bool:
    return memory.usual[RETURNS] > 0.7 * model.dense_returns or memory.usual[DOPPLER_SPREAD] > _LIMB_MPS**2


@kernel
def probation_s(model: Record, memory: Record) -> float:
    """How old a new track that a partner sees must be. Dense clouds have limbs and echoes, which fool it too."""
    return model.probation_s if _shows_limbs(model, memory) and memory.idle_s < _IDLE_S else 0.0


@kernel
def hold_if_stopped(track: Record, state: Record, model: Record, front: Record) -> None:
    """Keep an established track that loses its returns while it stands: radars often filter out what is still."""
    mean = state.mean
    if not state.held and track.id and track.seen_s > 1 and track.lost_s < 0.3 and track.misses >= 1:
        still = front.ego[0] == front.ego[1] == 0 and is_standing(state, front)
        if still and model.hold_s:
            state.held, mean[VX], mean[VY] = 1.0, 0.0, 0.0
            for axis in range(2):
                state.cov[axis, axis] += model.most_length**2
                state.cov[2 + axis, 2 + axis] += _STOPPED_MPS**2
    if state.held and track.unseen_s > model.hold_s:
        state.held, track.evidence = 0.0, model.lost


@kernel
def _is_part_of(state: Record, older: Record, tentative: bool, model: Record, front: Record, memory: Record) -> bool:
    extents = (state.extent[0] + older.extent[0], state.extent[1] + older.extent[1], state.extent[2] + older.extent[2])
    dx, dy = state.mean[PX] - older.mean[PX], state.mean[PY] - older.mean[PY]
    distance = quadratic(inverted(extents)[0], dx, dy)
    speed, older_speed = radial_speed(state, front)[0], radial_speed(older, front)[0]
    dense = older.returns > model.dense_returns or (
        _shows_limbs(model, memory) and state.partner_row < 0 <= older.partner_row
    )
    if tentative and dense and distance < _LIMB_REACH:
        return speed * older_speed > -(_STOPPED_MPS**2) or 3 * state.returns < older.returns
    if distance > (_LIMB_MERGE if _shows_limbs(model, memory) else model.merge) * (1.7 if tentative else 1.0):
        return False
    spread = 2 * front.doppler_std**2 + state.doppler_spread + older.doppler_spread
    return (speed - older_speed) ** 2 < 16 * spread


@kernel
def _end_duplicates(
    tracks: np.ndarray,
    states: np.ndarray,
    numbers: np.ndarray,
    count: int,
    model: Record,
    front: Record,
    memory: Record,
) -> None:
    """Of two tracks on one object, the confirmed one stays, or else the one with more hits or returns."""
    grid, near = build_grid(numbers, count, whole(PX)), np.empty(count, np.int64)
    for row in range(count):
        track, state = tracks[row], states[row]
        if track.weight < 0.5:
            continue
        reach = 5 * math.sqrt(max(state.extent[0], state.extent[2]))
        for place in range(nearby(grid, state.mean[PX], state.mean[PY], reach, reach, near)):
            other = near[place]
            rival = tracks[other]
            weaker = (rival.hits, states[other].returns, row) < (track.hits, state.returns, other)
            junior = (rival.id == 0 or 0 < track.id < rival.id) if track.id else (rival.id == 0 and weaker)
            if junior and other != row and not track.ended and (track.id or track.evidence > 0):
                rival.ended |= _is_part_of(states[other], state, rival.id == 0, model, front, memory)


@kernel
def plausible_returns(returns: float, model: Record, memory: Record) -> float:
    """Where all tracks have much the same number of returns, one with far more is two objects side by side."""
    usual = memory.usual[RETURNS]
    variety = max((memory.usual[RETURNS_SQUARED] - usual) / usual**2 - 1, 0.0)  # the relative variance beyond Poisson's
    most = usual * (model.most_returns + 10 * variety**2) if returns < 3 * model.returns else returns
    return max(min(returns, most), model.least_returns)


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
    """The last step of a scan, after its births."""
    _end_duplicates(tracks, states, numbers, count, model, front, memory)
    _withhold_doubtful(tracks, states, count, model, front, memory)


@kernel
def _withhold_doubtful(
    tracks: np.ndarray, states: np.ndarray, count: int, model: Record, front: Record, memory: Record
) -> None:
    """Keep from confirmation what has never moved, and what may be an echo or a limb of a dense track."""
    strongest = -1
    for row in range(count):
        if (tracks[row].id or tracks[row].evidence > 0) and states[row].moved and tracks[row].lost_s < RECENT_S:
            strongest = row if strongest < 0 or states[row].returns > states[strongest].returns else strongest
    for row in range(count):
        track, state = tracks[row], states[row]
        track.withheld = state.likely_s < probation_s(model, memory) and track.id == 0
        if track.id or state.partner_s <= RECENT_S:
            continue
        note_motion(state, model, front)
        track.withheld = not state.moved
        if strongest >= 0 and (states[strongest].returns > model.dense_returns or _shows_limbs(model, memory)):
            leader = states[strongest]
            behind = radial_speed(state, front)[1] > 0.8 * radial_speed(leader, front)[1]
            echo = behind and leader.returns > model.echo_ratio * state.returns
            track.withheld |= echo or state.likely_s < model.probation_s * (0.3 if row == strongest else 1.0)
