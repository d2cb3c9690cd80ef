"""Mirror images and echoes: weaker tracks that a wall, a rail or a second bounce makes of a real one."""

from __future__ import annotations

import math

from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.radar.extended.clutter import STILL, mapped
from mottrack.radar.extended.existence import radial_speed
from mottrack.radar.extended.ground_filter import length_of, speed_of
from mottrack.radar.front import beam_to, sensor_velocity, wrapped
from mottrack.radar.model import PX, PY, VX, VY

_FAINT = 0.5  # of its source's returns; a stronger image needs more proof
_SPEED_ERROR = 0.03  # of the source's speed, as the returns of the two lie at different bearings
_WALL_CELLS, _WALL_REACH = 2, 3  # so many cells of still points, within so many of the midpoint, make a wall
_ECHO_LENGTHS = 1.5  # of a usual object: how much longer the path of an echo with the same Doppler is
_SKEW = 0.4  # the tangent of the greatest angle between a vehicle's way and the rail that mirrors it
_ECHO_LOSS, _ECHO_DOUBT = 0.85, 0.15  # of the Doppler that a longer path would lose if it were all sideways


@kernel
def is_image_of(image: Record, source: Record, is_junior: bool, model: Record, front: Record, memory: Record) -> bool:
    most_returns = source.returns * (model.image_ratio if is_junior and memory.sees_still else _FAINT)
    if image.returns > most_returns or not memory.is_grounded:
        return False
    image_x, image_y, image_m = beam_to(front, image.mean[PX], image.mean[PY])
    source_x, source_y, source_m = beam_to(front, source.mean[PX], source.mean[PY])
    half_length, detour_m = length_of(source) / 2, image_m - source_m
    if detour_m < -half_length - front.range_std:  # no path is shorter than the direct one
        return False
    is_faint = image.returns < _FAINT * source.returns
    if not (is_faint or model.drives or _has_wall_between(image, source, model, memory)):
        return False

    ego_x, ego_y = sensor_velocity(front)
    platform = ego_x * source_x + ego_y * source_y
    direct = radial_speed(source, front) - platform
    seen = radial_speed(image, front) - ego_x * image_x - ego_y * image_y
    slack = 3 * front.doppler_std + _SPEED_ERROR * speed_of(source)

    # An echo by way of the road or a rail lies behind its object, and its longer path changes more slowly.
    aside_m = abs(image_x * source_y - image_y * source_x) * source_m
    is_behind = aside_m < half_length + source.width + 2 * front.azimuth_std * source_m
    loss = (source.mean[VX] * source_x + source.mean[VY] * source_y - platform) * (1 - source_m / image_m)
    is_slowed = abs(wrapped(front, seen - direct + _ECHO_LOSS * loss)) < slack + _ECHO_DOUBT * abs(loss)
    if is_faint and is_behind and detour_m < 3 * model.mirror_m and abs(loss) > slack and is_slowed:
        return True

    # The same Doppler at about the same range, but from another direction or a little behind.
    dx, dy = image.mean[PX] - source.mean[PX], image.mean[PY] - source.mean[PY]
    along_m, sideways_m = (
        dx * source.heading[0] + dy * source.heading[1],
        dy * source.heading[0] - dx * source.heading[1],
    )
    if abs(wrapped(front, seen - direct)) < slack and detour_m < half_length + _ECHO_LENGTHS * model.length:
        return is_faint or abs(sideways_m) > model.mirror_m

    apart_m = math.hypot(dx, dy)
    if apart_m < (model.mirror_m / 2 if is_faint else model.mirror_m):
        return False
    if model.drives and abs(along_m) > half_length + model.length / 2 + _SKEW * abs(sideways_m):
        return False
    # A mirror halfway between them reverses the part of the velocity along their line. A vehicle has no such part.
    normal_x, normal_y = dx / apart_m, dy / apart_m
    towards = 0.0 if model.drives else source.mean[VX] * normal_x + source.mean[VY] * normal_y
    mirrored = (source.mean[VX] - 2 * towards * normal_x - ego_x) * image_x
    mirrored += (source.mean[VY] - 2 * towards * normal_y - ego_y) * image_y
    # A wave may take the mirror on one way or on both, so the Doppler lies between the two.
    slack *= 1 + source.folded
    return abs(wrapped(front, seen - (direct + mirrored) / 2)) < slack + abs(direct - mirrored) / 2


@kernel
def _has_wall_between(image: Record, source: Record, model: Record, memory: Record) -> bool:
    """Whether still points have come from the line that would mirror the one into the other."""
    dx, dy = image.mean[PX] - source.mean[PX], image.mean[PY] - source.mean[PY]
    cell = model.cell_m / max(math.hypot(dx, dy), 1e-6)
    cells = 0
    for step in range(-_WALL_REACH, _WALL_REACH + 1):
        x, y = source.mean[PX] + dx / 2 - step * cell * dy, source.mean[PY] + dy / 2 + step * cell * dx
        cells += mapped(memory, model, whole(STILL), x, y, 0.0) > 1
    return cells >= _WALL_CELLS
