"""Whether a track's object is there, and whether a new track has shown enough to get an id."""

from __future__ import annotations

import math

from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.radar.extended.clutter import FALSE_STARTS, MISSES, RETURNS, RETURNS_SQUARED, add_to_map, mapped
from mottrack.radar.extended.ground_filter import probability, velocity_variance
from mottrack.radar.extended.standing import SEES_STANDING, hold_if_stopped, is_standing
from mottrack.radar.front import beam_to, in_view, is_fixed, still_doppler, wrapped
from mottrack.radar.model import INDEPENDENT_S, PX, PY, RECENT_S, VX, VY

PROVEN_STREAK = 5.0  # the radar's hits less its misses that show that it can see an object
LOOKS_REAL, LASTED = 1, 2  # values of `judged`
_MOST_EVIDENCE = 12.0
_MOST_SUPPORT = 3.0  # of one scan; its returns may all be of one reflection
_PROOF_S = 1.5  # a false track seldom lasts so long
_IDLE_S = 2.0  # without a return of any track, after which the radar may be blind
_ODOMETRY_ERROR = 0.05  # of the platform's speed
_DENSE_RETURNS = 4.0  # of a person; a sensor that gives so many also shows their limbs and reflections
_DENSE_FALSE_STARTS = 4.0
_ODDS_PER_FALSE_START = 2.0  # that has lately been near the same place


@kernel
def has_moved(state: Record, model: Record, front: Record, speed: float) -> bool:
    """Whether its speed over the ground along the beam, or the way from its birthplace, is beyond doubt."""
    beam_x, beam_y, distance = beam_to(front, state.mean[PX], state.mean[PY])
    dx, dy = state.mean[PX] - state.birthplace[0], state.mean[PY] - state.birthplace[1]
    along, across = dx * beam_x + dy * beam_y, dy * beam_x - dx * beam_y
    size = model.length * model.width / 12
    way = along**2 / (size + front.range_std**2) + across**2 / (size + (front.azimuth_std * distance) ** 2)
    far = 16.0 if is_fixed(front) else 50.0  # errors in the platform's velocity add up
    return model.keep_static != 0 or speed > still_doppler(front, beam_x, beam_y) or way > far


@kernel
def radial_speed(state: Record, front: Record) -> float:
    """The Doppler over the ground that its body shows."""
    beam_x, beam_y, _ = beam_to(front, state.mean[PX], state.mean[PY])
    return beam_x * state.mean[VX] + beam_y * state.mean[VY] + state.doppler_offset


@kernel
def note_motion(state: Record, model: Record, front: Record) -> None:
    beam_x, beam_y, _ = beam_to(front, state.mean[PX], state.mean[PY])
    doubt = front.doppler_std if state.folded else math.sqrt(velocity_variance(state, beam_x, beam_y))
    doubt = 3 * doubt + _ODOMETRY_ERROR * math.hypot(front.ego[0], front.ego[1])
    state.moved = has_moved(state, model, front, abs(wrapped(front, radial_speed(state, front))) - doubt)


@kernel
def weigh_evidence(track: Record, state: Record, model: Record, front: Record, memory: Record, ratio: float) -> float:
    """Update the track's existence, and mark a hit or a miss. Returns the chance that it was seen, if it exists.

    ratio: the log-likelihood ratio of its points, before their count.
    """
    share, has_points = min(front.scan_s / INDEPENDENT_S, 1.0), front.count > 0
    chance = min(model.detection, 1 / (1 + max(memory.usual[MISSES] - 0.04, 0.0)))  # less what chance alone gives
    detected = chance * math.exp(min(ratio - state.returns, 50.0))
    likelihood = 1 - chance + detected
    seen = detected * -math.expm1(-ratio) / likelihood
    change = min(math.log(likelihood), _MOST_EVIDENCE) * share
    vouched = state.partner_s <= RECENT_S
    hold_if_stopped(track, state, model, memory, seen >= 0.5)
    if state.held:
        change = 0.0
    elif vouched and seen < 0.5:
        change *= _miss_weight(state, model, front, memory)
    if has_points:
        state.radar_share += 0.3 * (min(ratio / 12, 1.0) - state.radar_share)
        if state.radar_streak < PROVEN_STREAK:
            state.radar_streak = max(state.radar_streak + 2 * seen - 1, 0.0)
    state.support = max(state.support + min(change, _MOST_SUPPORT * share), 0.0)
    track.evidence += change
    if track.id:
        track.evidence = max(track.evidence, model.lost)
    track.score = probability(track.evidence)
    track.weight = seen * track.score if track.id else seen
    if track.weight >= 0.5:
        state.radar_s = 0.0
        memory.idle_s = 0.0 if track.id else memory.idle_s
    else:
        state.point = -1.0
        track.hidden = vouched or state.held != 0 or front.scan_s == 0
    return seen


@kernel
def _miss_weight(state: Record, model: Record, front: Record, memory: Record) -> float:
    """How much the radar's miss counts against a track that a partner has lately seen: only if it could have seen it.

    It counts in full while the radar is seen to work and has never had this object. Otherwise it counts less and
    less, since the object may be hidden from the radar, or the radar blind.
    """
    if front.count == 0:
        return 0.0
    if not in_view(front, state.mean[PX], state.mean[PY]):
        return 0.0 if state.partner_row >= 0 else 1.0  # or it has left the view of both
    if state.partner_row < 0 and state.radar_s < RECENT_S:
        return 1.0
    if model.hold_s > 0 and memory.is_grounded and is_standing(state) and memory.sees_standing < SEES_STANDING:
        return 0.0  # as far as is known, this radar does not see what stands
    working = math.exp(-((memory.idle_s / _IDLE_S * 2) ** 2)) if state.age_s > RECENT_S else 1.0
    return working * (1.0 if state.radar_streak < PROVEN_STREAK else math.exp(-state.radar_s / model.patience_s))


@kernel
def plausible_returns(returns: float, is_new: bool, model: Record, memory: Record) -> float:
    """Where all tracks have much the same number of returns, one with far more is two objects side by side."""
    usual = memory.usual[RETURNS]
    variety = max((memory.usual[RETURNS_SQUARED] - usual) / usual**2 - 1, 0.0)  # the relative variance beyond Poisson's
    if returns < 3 * model.returns:  # or the sensor is denser than the preset expects
        returns = min(returns, usual * (model.excess_returns + 10 * variety**2))
    return max(returns, model.new_returns if is_new else model.least_returns)


@kernel
def judge_start(track: Record, state: Record, model: Record, memory: Record) -> None:
    """Count how the tracks that once looked real have turned out, and where the false ones were."""
    if state.judged == 0 and track.evidence > 0 and state.moved and track.hits > 0:
        state.judged = LOOKS_REAL
    if state.judged != LOOKS_REAL:
        return
    if track.evidence < model.report - 2 or (state.image > 0.5 and state.age_s > _PROOF_S):
        memory.starts[1] += 1
        add_to_map(memory, model, whole(FALSE_STARTS), state.mean[PX], state.mean[PY], 0.0, 1.0)
        state.judged = LASTED
    elif track.seen_s > _PROOF_S:
        memory.starts[0] += 1
        state.judged = LASTED


@kernel
def is_dense(model: Record, memory: Record) -> bool:
    return not model.drives and memory.usual[RETURNS] > _DENSE_RETURNS


@kernel
def needed_support(state: Record, model: Record, memory: Record) -> float:
    """None where new tracks have proved real. It grows with the odds of a false one, in all and at this place."""
    nearby = mapped(memory, model, whole(FALSE_STARTS), state.mean[PX], state.mean[PY], 0.0)
    expected_false = memory.sees_still + _DENSE_FALSE_STARTS * is_dense(model, memory)  # before any has been counted
    odds = (memory.starts[1] + expected_false) / (memory.starts[0] + 2) + _ODDS_PER_FALSE_START * nearby
    return model.strictness * math.log(1 + odds)
