"""Two tracks of one object: a part beside its body, or a new track where a confirmed one was lost."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.radar.extended.existence import radial_speed
from mottrack.radar.extended.ground_filter import inverted, length_of, quadratic, speed_of, velocity_variance
from mottrack.radar.extended.likelihood import body_spread, position_doubt, summed
from mottrack.radar.extended.shape import CLASS_SLACK, bound_size, bulk
from mottrack.radar.front import beam_to, position_noise, wrapped
from mottrack.radar.model import PX, PY, RECENT_S, VX, VY

_SWINGING = 0.1  # of a body's returns; with more, its wheels or limbs may start tracks of any Doppler
_NEW_SLACK, _OLD_SLACK = 1.5, 0.5  # standard deviations by which a part may lie outside its body
_NEAR_SLACK = 3.0  # within so many, a new track must show for a few scans that it is no part
_WALKER_BULK, _WALKER_RETURNS = 0.2, 6.0
_WALKER_CORE = 0.6  # of the width; people walk shoulder to shoulder, at one speed
_CONVOY_MPS = 3.0  # above it, two vehicles keep their distance
_HEADWAY_S, _OVERLAP_M = 0.25, 0.5  # no driver follows closer than this time, less this distance
_PART_SUPPORT = 3.0  # that a part needs before a body grows to hold it
_OWN_SUPPORT = 9.0  # and that it needs to be an object of its own, in line with another: three good scans


@kernel
def _doppler_gap(part: Record, body: Record, front: Record) -> tuple[float, float, float]:
    """The part's Doppler less the body's at that place; the variance of that if they are one; and the body's speed."""
    beam_x, beam_y, _ = beam_to(front, part.mean[PX], part.mean[PY])
    speed = beam_x * body.mean[VX] + beam_y * body.mean[VY]
    variance = front.doppler_std**2 + part.doppler_spread + body.doppler_spread
    for state in (part, body):
        variance += front.doppler_std**2 if state.folded else velocity_variance(state, beam_x, beam_y)
    return wrapped(front, radial_speed(part, front) - speed - body.doppler_offset), variance, abs(speed)


@kernel
def absorbs(body: Record, part: Record, is_new: bool, model: Record, front: Record, is_grounded: bool) -> bool:
    """Whether the part is of the same object. If it lies in line with the body, the body grows to hold it."""
    heading_x, heading_y = body.heading[0], body.heading[1]
    dx, dy = part.mean[PX] - body.mean[PX], part.mean[PY] - body.mean[PY]
    if (part.partner_row >= 0 and body.partner_row >= 0) or dx**2 + dy**2 > model.most_length**2:
        return False
    gap, variance, speed = _doppler_gap(part, body, front)
    is_alike, has_limbs = gap**2 < 9 * variance, body.limbs > _SWINGING
    is_limb = is_new and has_limbs and abs(gap) < speed + 3 * math.sqrt(variance)
    if not (is_alike or is_limb):
        return False

    slack, half_width = _NEW_SLACK if is_new else _OLD_SLACK, body.width / 2
    is_walker = not model.drives or bulk(body, model, is_grounded) < _WALKER_BULK
    if is_walker and is_alike and body.returns < _WALKER_RETURNS:
        slack, half_width = 0.0, _WALKER_CORE * half_width
    noise = position_noise(front, *beam_to(front, body.mean[PX], body.mean[PY]))
    outline = body.width**2 / 48  # the variance of where a side is thought to be
    along, across = dx * heading_x + dy * heading_y, dy * heading_x - dx * heading_y
    aside = (abs(across) - half_width) / math.sqrt(quadratic(noise, -heading_y, heading_x) + outline)
    beyond = max(along - body.reach[1], -along - body.reach[0])
    is_in_line = aside < _NEAR_SLACK and (is_grounded or beyond < model.length / 2)  # or they may be parked cars
    if is_new and is_alike and is_in_line and not is_walker:
        part.waits = max(part.waits, part.support <= _OWN_SUPPORT)  # it may be a face or an end that has come in sight
    if aside > slack:
        return False
    inset = 0.0 if is_new or has_limbs else model.length / 8  # two cars in a queue may seem to touch
    if beyond + inset < slack * math.sqrt(quadratic(noise, heading_x, heading_y) + outline):
        return True
    if not is_alike or (is_grounded and body.top_speed < _CONVOY_MPS):
        return False
    closest_m = _HEADWAY_S * speed_of(body) * is_grounded - _OVERLAP_M
    return beyond - length_of(part) / 2 <= closest_m and _grows(body, part, along, model)


@kernel
def _grows(body: Record, part: Record, along: float, model: Record) -> bool:
    """Lengthen the body to a part `along` it, unless it would be too long, or the part has yet to prove itself."""
    core = length_of(part) / 4
    back, nose = min(-body.reach[0], along - core), max(body.reach[1], along + core)
    longest = CLASS_SLACK * body.kind_size[0] if body.kind_size[0] else model.most_length
    if nose - back > longest + model.length / 2:
        return False
    if part.support <= _PART_SUPPORT:
        part.waits = 1.0
        return False
    shift = along * part.returns / (part.returns + body.returns) / 2  # half, since the body had some of those returns
    for axis in range(2):
        body.mean[axis] += shift * body.heading[axis]
    body.reach[0], body.reach[1] = shift - back, nose - shift
    bound_size(body, model, True)
    return True


@kernel
def succession(lost: Record, old: Record, new: Record, model: Record, front: Record) -> float:
    """The squared distance of a new track from a confirmed one that has lost its returns; infinite if it has not."""
    if not (old.held or (lost.weight < 0.5 and lost.unseen_s > min(new.age_s, RECENT_S) / 2)):
        return math.inf
    spread = summed(summed(position_doubt(old), position_doubt(new)), body_spread(old))
    place = new.birthplace[:] if old.held else new.mean[PX : PY + 1]
    distance = quadratic(inverted(spread)[0], place[0] - old.mean[PX], place[1] - old.mean[PY])
    if old.held:
        return distance + (speed_of(new) / model.cell_mps) ** 2
    gap, variance, _ = _doppler_gap(new, old, front)
    return distance + gap**2 / (variance + (model.cell_mps / 2) ** 2)


@kernel
def hand_over(tracks: np.ndarray, states: np.ndarray, old: int, new: int) -> None:
    """The confirmed track goes on from where the new one is, with its own shape."""
    track, state, heir = tracks[old], states[old], states[new]
    for i in range(4):
        state.mean[i] = heir.mean[i]
        for j in range(6):
            state.cov[i, j] = state.cov[j, i] = heir.cov[i, j] if j < 4 else 0.0
    for axis in range(2):
        state.predicted[axis, 0], state.predicted[axis, 1], state.drift[axis] = 0.0, 0.0, 0.0
    state.folded, state.doppler_offset, state.returns = heir.folded, heir.doppler_offset, heir.returns
    state.point, state.radar_s, state.held = heir.point, heir.radar_s, 0.0
    track.weight, track.detection, track.evidence = tracks[new].weight, tracks[new].detection, tracks[new].evidence
    track.score, track.hidden, tracks[new].ended = tracks[new].score, 0, 1
