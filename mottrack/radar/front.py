"""What the kernels know of the sensor and its platform, and the columns of a scan's points."""

from __future__ import annotations

import math

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record

# Ties in position are broken by the later columns, so the caller's row comes after all that describes a point.
# BEAM is the ground part of the unit vector to the point, along which Doppler is measured. RANGE is on the ground.
# OVER_GROUND is the Doppler that a sensor at rest would measure.
X, Y, DOPPLER, HAS_DOPPLER, RCS, BEAM_X, BEAM_Y, RANGE, AZIMUTH, SOURCE, OVER_GROUND, STATIC, COLUMNS = range(13)
NEAREST_M = 0.05  # bearings and densities are taken no nearer than this, where they would divide by zero

FRONT = float_record(
    turn=(3, 3),
    origin=3,
    bounds=6,
    ego=2,
    yaw_rate=1,
    reflecting_m=1,  # the height at which objects are taken to reflect, while no point has had an elevation
    has_elevation=1,
    **dict.fromkeys(("min_range", "max_range", "min_rcs", "use_doppler", "static_mps", "estimate_ego"), 1),
    **dict.fromkeys(("range_std", "azimuth_std", "doppler_std"), 1),
    **dict.fromkeys(("right", "left", "farthest", "unusable", "filtered"), 1),  # the view so far, and counts
    static_spread=1,  # the mean size of still points' Doppler over the ground, which shows the odometry's error
    one_sided=1,  # how much more of a vehicle lies behind the middle of its returns than before it, as a share
    is_reversed=1,  # these three are what displacement has shown of the Doppler
    wraps=1,
    span=1,  # from its least value to its greatest, if it wraps there; else 0
    count=1,  # of the latest scan's usable points
    scan_s=1,  # since the scan before it
)


@kernel
def beam_to(front: Record, x: float, y: float) -> tuple[float, float, float]:
    """The unit vector from the sensor to x, y, and the range."""
    dx, dy = x - front.origin[0], y - front.origin[1]
    distance = math.sqrt(dx * dx + dy * dy)
    return (dx / distance, dy / distance, max(distance, NEAREST_M)) if distance > 1e-9 else (1.0, 0.0, NEAREST_M)


@kernel
def position_noise(front: Record, beam_x: float, beam_y: float, distance: float) -> tuple[float, float, float]:
    """The covariance xx, xy, yy of a point that the sensor measures there."""
    along, across = front.range_std**2, (front.azimuth_std * distance) ** 2
    return (
        across + (along - across) * beam_x**2,
        (along - across) * beam_x * beam_y,
        across + (along - across) * beam_y**2,
    )


@kernel
def in_view(front: Record, x: float, y: float) -> bool:
    """Whether x, y is inside the user's bounds, and the sector that the points so far have covered."""
    beam_x, beam_y, distance = beam_to(front, x, y)
    ahead_x, ahead_y = front.turn[0, 0], front.turn[1, 0]
    azimuth = math.atan2(ahead_x * beam_y - ahead_y * beam_x, ahead_x * beam_x + ahead_y * beam_y)
    bounded = front.bounds[0] <= x <= front.bounds[1] and front.bounds[2] <= y <= front.bounds[3]
    margin = 2 * front.azimuth_std
    return bounded and front.right - margin <= azimuth <= front.left + margin and distance <= front.farthest


@kernel
def sensor_velocity(front: Record) -> tuple[float, float]:
    """Over the ground. A sensor away from the platform's origin is swung round by its turning."""
    return front.ego[0] - front.yaw_rate * front.origin[1], front.ego[1] + front.yaw_rate * front.origin[0]


@kernel
def is_fixed(front: Record) -> bool:
    return front.ego[0] == 0 and front.ego[1] == 0 and front.yaw_rate == 0


@kernel
def wrapped(front: Record, difference: float) -> float:
    """The least difference of two Dopplers that the sensor cannot tell from this one."""
    return difference - front.span * math.floor(difference / front.span + 0.5) if front.span else difference


@kernel
def still_doppler(front: Record, beam_x: float, beam_y: float) -> float:
    """The most Doppler over the ground that a still point there may show. An error in azimuth looks like speed."""
    ego_x, ego_y = sensor_velocity(front)
    blur = 3 * front.azimuth_std * abs(ego_y * beam_x - ego_x * beam_y)
    return max(front.static_mps, 3.5 * front.static_spread) + blur


@kernel
def platform_step(front: Record, dt_s: float) -> tuple[float, float, float, float]:
    """Where the platform is after this time, in its axes before it, and the cosine and sine of its turn."""
    half = front.yaw_rate * dt_s / 2
    cos, sin = math.cos(half), math.sin(half)
    shift_x, shift_y = (
        dt_s * (cos * front.ego[0] - sin * front.ego[1]),
        dt_s * (sin * front.ego[0] + cos * front.ego[1]),
    )
    return shift_x, shift_y, cos * cos - sin * sin, 2 * sin * cos
