"""One scan's points as the kernels hold them: in the tracks' frame, in a fixed order, and marked where static."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid
from mottrack.core.records import Record, whole
from mottrack.errors import MottrackError
from mottrack.formats.radar.memory import POINT_WIDTHS, as_points
from mottrack.formats.tables.memory import is_plain
from mottrack.geometry.projection import rotation
from mottrack.limits import MAX_DOPPLER_MPS, MAX_POINTS_PER_SCAN, MAX_RANGE_M
from mottrack.radar.doppler_check import check_doppler, new_check
from mottrack.radar.ego import estimate_ego
from mottrack.radar.front import (
    AZIMUTH,
    BEAM_X,
    BEAM_Y,
    COLUMNS,
    DOPPLER,
    FRONT,
    HAS_DOPPLER,
    NEAREST_M,
    OVER_GROUND,
    RANGE,
    RCS,
    SOURCE,
    STATIC,
    X,
    Y,
    sensor_velocity,
    still_doppler,
    wrapped,
)
from mottrack.radar.model import Model
from mottrack.radar.remarks import DopplerFindings
from mottrack.radar.settings import SensorSettings

_REFLECTING_M = 0.8  # above the ground, as a car body or a torso is
_WIDEST_RAD = 20.0  # of a point's two angles together; more is garbage
_ODOMETRY_ERROR = 0.1  # of the platform's speed, at the most
_SPREAD_POINTS = 300  # over which that error is measured


class Points:
    """The first `count` rows of `rows` are the usable points of the latest scan."""

    def __init__(self, settings: SensorSettings, model: Model) -> None:
        self.front = np.zeros(1, FRONT)
        values = {
            "turn": rotation(*np.radians(settings.mount_angles)),
            "origin": settings.mount_position,
            "bounds": (*(settings.region or ()), *(-math.inf, math.inf) * 3)[:6],
            "ego": settings.ego_velocity or (0, 0),
            "min_range": settings.min_range_m,
            "max_range": settings.max_range_m or math.inf,
            "min_rcs": -math.inf if settings.min_rcs is None else settings.min_rcs,
            "use_doppler": settings.use_doppler,
            "static_mps": settings.static_mps or model.static_mps,
            "reflecting_m": min(_REFLECTING_M, settings.mount_position[2]),
            "estimate_ego": settings.estimate_ego,
            "range_std": settings.range_std_m,
            "azimuth_std": math.radians(settings.azimuth_std_deg),
            "doppler_std": settings.doppler_std_mps,
            "right": math.inf,
            "left": -math.inf,
        }
        for name, value in values.items():
            self.front[name] = value
        self.check = new_check(model, settings.max_doppler_mps)
        self.rows, self.count = np.zeros((64, COLUMNS)), 0

    def load(self, points: Any, scan_s: float) -> None:
        """scan_s: since this sensor's last scan."""
        if not is_plain(points, POINT_WIDTHS) or len(points) > MAX_POINTS_PER_SCAN:
            points = as_points(points)
        if len(points) > len(self.rows):
            self.rows = np.zeros((2 * len(points), COLUMNS))
        self.count = _load.unchecked(points, self.rows, self.front, self.check, scan_s)

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: int(self.front[reason][0]) for reason in ("unusable", "filtered")}

    @property
    def doppler(self) -> DopplerFindings:
        front = self.front[0]
        return DopplerFindings(bool(front["is_reversed"]), bool(front["wraps"]), float(front["span"]) / 2 or None)

    def remembered(self) -> dict[str, np.ndarray]:
        return {"front": self.front, "doppler_check": self.check}

    def set_motion(self, motion: np.ndarray) -> None:
        """motion: from `checked_motion`. What it leaves out stays as it was."""
        if not math.isnan(motion[0]):
            self.front["ego"] = motion[:2]
        if not math.isnan(motion[2]):
            self.front["yaw_rate"] = motion[2]


def checked_motion(velocity: Any, yaw_rate: Any) -> np.ndarray:
    """The platform's vx, vy and yaw rate, with NaN for None."""
    motion = np.full(3, math.nan)
    if velocity is not None:
        motion[:2] = _checked(velocity, 2, "ego_velocity", "vx, vy in m/s")
    if yaw_rate is not None:
        motion[2:] = _checked(yaw_rate, 1, "yaw_rate", "a number, in rad/s")
    return motion


def _checked(value: Any, count: int, name: str, expected: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        numbers = np.array(value, float).reshape(count)
        if math.hypot(*numbers.tolist()) < MAX_DOPPLER_MPS:
            return numbers
    raise MottrackError(f"{name} is {value!r}; it must be {expected}")


@kernel
def _direction(front: Record, distance: float, azimuth: float, elevation: float) -> tuple[float, float, float]:
    """The unit vector to a point, in the tracks' frame."""
    turn = front.turn
    level, up = (math.cos(elevation), math.sin(elevation)) if elevation else (1.0, 0.0)
    forward, left = level * math.cos(azimuth), level * math.sin(azimuth)
    if not front.has_elevation and (turn[2, 0] or turn[2, 1] or front.origin[2] != front.reflecting_m):
        # One row of antennas measures a cone about itself. The point is where that cone meets the objects' height.
        rise = (front.reflecting_m - front.origin[2]) / max(distance, NEAREST_M) - turn[2, 1] * left
        greatest = max(abs(forward) * math.hypot(turn[2, 0], turn[2, 2]), 1e-9)
        about_row = math.asin(min(max(rise / greatest, -1.0), 1.0)) - math.atan2(turn[2, 0], turn[2, 2])
        forward, up = forward * math.cos(about_row), abs(forward) * math.sin(about_row)
    return (
        turn[0, 0] * forward + turn[0, 1] * left + turn[0, 2] * up,
        turn[1, 0] * forward + turn[1, 1] * left + turn[1, 2] * up,
        turn[2, 0] * forward + turn[2, 1] * left + turn[2, 2] * up,
    )


@kernel
def _place(front: Record, given: np.ndarray, placed: np.ndarray) -> int:
    """Fill `placed` with the usable points, in the tracks' frame, and return their number."""
    width, origin, bounds, count = given.shape[1], front.origin, front.bounds, whole(0)
    for row in range(len(given) if width > 2 and not front.has_elevation else 0):
        front.has_elevation = max(front.has_elevation, 0 < abs(given[row, 2]) < _WIDEST_RAD)
    for row in range(len(given)):
        distance, azimuth, elevation = given[row, 0], given[row, 1], given[row, 2] if width > 2 else 0.0
        doppler, rcs = given[row, 3] if width > 3 else math.nan, given[row, 4] if width > 4 else math.nan
        is_sound = 0 <= distance <= MAX_RANGE_M and abs(azimuth) + abs(elevation) < _WIDEST_RAD
        if not is_sound or abs(doppler) > MAX_DOPPLER_MPS:
            front.unusable += not (math.isnan(distance) and math.isnan(azimuth))  # rows of NaN are padding
            continue
        beam_x, beam_y, beam_z = _direction(front, distance, azimuth, elevation)
        x, y, z = origin[0] + distance * beam_x, origin[1] + distance * beam_y, origin[2] + distance * beam_z
        inside = bounds[0] <= x <= bounds[1] and bounds[2] <= y <= bounds[3] and bounds[4] <= z <= bounds[5]
        if not (inside and front.min_range <= distance <= front.max_range) or rcs < front.min_rcs:
            front.filtered += 1
            continue
        has_doppler = front.use_doppler != 0 and not math.isnan(doppler)
        azimuth -= 2 * math.pi * math.floor(azimuth / (2 * math.pi) + 0.5)
        placed[count, X], placed[count, Y], placed[count, SOURCE] = x, y, row
        placed[count, DOPPLER], placed[count, HAS_DOPPLER] = doppler if has_doppler else 0.0, has_doppler
        placed[count, RCS], placed[count, AZIMUTH] = rcs if abs(rcs) < 1e30 else 0.0, azimuth
        placed[count, BEAM_X], placed[count, BEAM_Y] = beam_x, beam_y
        placed[count, RANGE] = max(distance * math.sqrt(beam_x**2 + beam_y**2), NEAREST_M)
        front.right, front.left = min(front.right, azimuth), max(front.left, azimuth)
        front.farthest = max(front.farthest, distance)
        count += 1
    return count


@Stage
def _load(given: np.ndarray, rows: np.ndarray, fronts: np.ndarray, checks: np.ndarray, scan_s: float) -> int:
    front, placed = fronts[0], np.empty((len(given), OVER_GROUND))
    count = _place(front, given, placed)
    front.count, front.scan_s = count, scan_s
    order = build_grid(placed, count, whole(X))[6]  # every later sum then runs in an order set by the values
    for row in range(count):
        for column in range(OVER_GROUND):
            rows[row, column] = placed[order[row], column]
    check_doppler(checks[0], front, rows, count)
    for row in range(count if front.is_reversed else 0):
        rows[row, DOPPLER] = -rows[row, DOPPLER]
    if front.estimate_ego:
        estimate_ego(front, rows, count)
    _mark_static(front, rows, count)
    return count


@kernel
def _mark_static(front: Record, rows: np.ndarray, count: int) -> None:
    ego_x, ego_y = sensor_velocity(front)
    most_error = _ODOMETRY_ERROR * math.hypot(ego_x, ego_y)
    for row in range(count):
        beam_x, beam_y, has_doppler = rows[row, BEAM_X], rows[row, BEAM_Y], rows[row, HAS_DOPPLER]
        over_ground = wrapped(front, rows[row, DOPPLER] + ego_x * beam_x + ego_y * beam_y) * has_doppler
        rows[row, OVER_GROUND] = over_ground
        rows[row, STATIC] = has_doppler != 0 and abs(over_ground) < still_doppler(front, beam_x, beam_y)
        if has_doppler and abs(over_ground) < most_error:
            front.static_spread += (abs(over_ground) - front.static_spread) / _SPREAD_POINTS
    front.static_spread = min(front.static_spread, most_error)
