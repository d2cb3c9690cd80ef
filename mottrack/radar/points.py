"""One scan's points as the kernels hold them: in the tracks' frame, in a fixed order, and marked where static."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.grid import build_grid
from mottrack.core.records import Record, float_record, whole
from mottrack.errors import MottrackError
from mottrack.formats.radar.memory import POINT_WIDTHS, as_points
from mottrack.formats.tables.memory import is_plain
from mottrack.geometry.projection import rotation
from mottrack.limits import MAX_DOPPLER_MPS, MAX_POINTS_PER_SCAN, MAX_RANGE_M
from mottrack.radar.settings import SensorSettings

# Columns. Ties in position are broken by the later ones, so the caller's row comes after all that describes a point.
# BEAM is the ground part of the unit vector to the point, along which Doppler is measured. RANGE is on the ground.
X, Y, DOPPLER, HAS_DOPPLER, RCS, BEAM_X, BEAM_Y, RANGE, AZIMUTH, SOURCE, STATIC, COLUMNS = range(12)
NEAREST_M = 0.05  # bearings and densities are taken no nearer than this, where they would divide by zero

FRONT = float_record(
    turn=(3, 3),
    origin=3,
    bounds=6,
    ego=2,
    **dict.fromkeys(("min_range", "max_range", "min_rcs", "use_doppler", "static_mps", "estimate_ego"), 1),
    **dict.fromkeys(("range_std", "azimuth_std", "doppler_std"), 1),
    **dict.fromkeys(("right", "left", "farthest", "unusable", "filtered"), 1),  # the view so far, and counts
    count=1,  # of the latest scan's usable points
    scan_s=1,  # since the scan before it
)
_EGO_GUESSES, _BODY_M = 40, 5.0
_LEAST_AGREEING = 5  # points; any two agree on some velocity
_LEAP_MPS, _LEAP_PLACES = 3.0, 8.0  # a sudden change needs more agreement than a few cars and strays can give
_LOYALTY = 1.7  # how much better than the last estimate another must be; traffic can outnumber the posts for a scan


class Points:
    """The first `count` rows of `rows` are the usable points of the latest scan."""

    def __init__(self, settings: SensorSettings, static_mps: float) -> None:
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
            "static_mps": settings.static_mps or static_mps,
            "estimate_ego": settings.estimate_ego,
            "range_std": settings.range_std_m,
            "azimuth_std": math.radians(settings.azimuth_std_deg),
            "doppler_std": settings.doppler_std_mps,
            "right": math.inf,
            "left": -math.inf,
        }
        for name, value in values.items():
            self.front[name] = value
        self.rows, self.count = np.zeros((64, COLUMNS)), 0

    def load(self, points: Any, scan_s: float) -> None:
        """scan_s: since this sensor's last scan."""
        if not is_plain(points, POINT_WIDTHS) or len(points) > MAX_POINTS_PER_SCAN:
            points = as_points(points)
        if len(points) > len(self.rows):
            self.rows = np.zeros((2 * len(points), COLUMNS))
        self.count = _load.unchecked(points, self.rows, self.front, scan_s)

    @property
    def skipped(self) -> dict[str, int]:
        return {reason: int(self.front[reason][0]) for reason in ("unusable", "filtered")}

    def set_ego(self, velocity: Any) -> None:
        try:
            vx, vy = map(float, velocity)
        except (TypeError, ValueError):
            vx = vy = math.nan
        if not abs(vx) + abs(vy) < MAX_DOPPLER_MPS:
            raise MottrackError(f"ego_velocity is {velocity!r}; it must be vx, vy in m/s")
        self.front["ego"] = vx, vy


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
    return bounded and front.right - margin <= azimuth <= front.left + margin and distance <= 1.05 * front.farthest


@Stage
def _load(given: np.ndarray, rows: np.ndarray, fronts: np.ndarray, scan_s: float) -> int:
    front, width, count = fronts[0], given.shape[1], whole(0)
    turn, origin, bounds, unsorted = front.turn, front.origin, front.bounds, np.empty((len(given), STATIC))
    for row in range(len(given)):
        distance, azimuth, elevation = given[row, 0], given[row, 1], given[row, 2] if width > 2 else 0.0
        doppler, rcs = given[row, 3] if width > 3 else math.nan, given[row, 4] if width > 4 else math.nan
        if not (0 <= distance <= MAX_RANGE_M and abs(azimuth) + abs(elevation) < 20) or abs(doppler) > MAX_DOPPLER_MPS:
            front.unusable += not (math.isnan(distance) and math.isnan(azimuth))  # rows of NaN are padding
            continue
        level, up = (math.cos(elevation), math.sin(elevation)) if elevation else (1.0, 0.0)
        forward, left = level * math.cos(azimuth), level * math.sin(azimuth)
        beam_x = turn[0, 0] * forward + turn[0, 1] * left + turn[0, 2] * up
        beam_y = turn[1, 0] * forward + turn[1, 1] * left + turn[1, 2] * up
        x, y = origin[0] + distance * beam_x, origin[1] + distance * beam_y
        z = origin[2] + distance * (turn[2, 0] * forward + turn[2, 1] * left + turn[2, 2] * up)
        inside = bounds[0] <= x <= bounds[1] and bounds[2] <= y <= bounds[3] and bounds[4] <= z <= bounds[5]
        if not (inside and front.min_range <= distance <= front.max_range) or rcs < front.min_rcs:
            front.filtered += 1
            continue
        has_doppler = front.use_doppler != 0 and not math.isnan(doppler)
        azimuth -= 2 * math.pi * math.floor(azimuth / (2 * math.pi) + 0.5)
        unsorted[count, X], unsorted[count, Y], unsorted[count, SOURCE] = x, y, row
        unsorted[count, DOPPLER], unsorted[count, HAS_DOPPLER] = doppler if has_doppler else 0.0, has_doppler
        unsorted[count, RCS], unsorted[count, AZIMUTH] = rcs if abs(rcs) < 1e30 else 0.0, azimuth
        unsorted[count, BEAM_X], unsorted[count, BEAM_Y] = beam_x, beam_y
        unsorted[count, RANGE] = max(distance * math.sqrt(beam_x**2 + beam_y**2), NEAREST_M)
        front.right, front.left = min(front.right, azimuth), max(front.left, azimuth)
        front.farthest = max(front.farthest, distance)
        count += 1

    order = build_grid(unsorted, count, whole(X))[6]  # every later sum then runs in an order set by the values
    for row in range(count):
        for column in range(STATIC):
            rows[row, column] = unsorted[order[row], column]
    if front.estimate_ego:
        _estimate_ego(front, rows, count)
    for row in range(count):
        rows[row, STATIC] = rows[row, HAS_DOPPLER] != 0 and _is_static(front, rows, row, front.ego[0], front.ego[1])
    front.count = count
    front.scan_s = scan_s
    return count


@kernel
def _is_static(front: Record, rows: np.ndarray, row: int, ego_x: float, ego_y: float) -> bool:
    beam_x, beam_y = rows[row, BEAM_X], rows[row, BEAM_Y]
    blur = 3 * front.azimuth_std * abs(ego_y * beam_x - ego_x * beam_y)  # an error in azimuth looks like speed
    return abs(rows[row, DOPPLER] + ego_x * beam_x + ego_y * beam_y) < front.static_mps + blur


@kernel
def _estimate_ego(front: Record, rows: np.ndarray, count: int) -> None:
    """The velocity that makes the most points static: the best of the last one and some through two points, refined.

    It stays as it was when too few points agree.
    """
    if count < _LEAST_AGREEING:
        return
    best_x, best_y, most = front.ego[0], front.ego[1], 0.0
    known = best_x != 0 or best_y != 0
    for guess in range(_EGO_GUESSES + 3):
        ego_x, ego_y = best_x, best_y
        if 0 < guess <= _EGO_GUESSES:
            one, other = int(guess * 0.7548777 % 1 * count), int(guess * 0.5698403 % 1 * count)  # evenly spread pairs
            determinant = rows[one, BEAM_X] * rows[other, BEAM_Y] - rows[one, BEAM_Y] * rows[other, BEAM_X]
            if abs(determinant) < 0.1:
                continue
            ego_x = (rows[other, DOPPLER] * rows[one, BEAM_Y] - rows[one, DOPPLER] * rows[other, BEAM_Y]) / determinant
            ego_y = (rows[one, DOPPLER] * rows[other, BEAM_X] - rows[other, DOPPLER] * rows[one, BEAM_X]) / determinant
        xx = xy = yy = sum_x = sum_y = agreeing = places = 0.0
        last = -1
        for row in range(count):
            beam_x, beam_y = rows[row, BEAM_X], rows[row, BEAM_Y]
            error = rows[row, DOPPLER] + ego_x * beam_x + ego_y * beam_y
            if rows[row, HAS_DOPPLER] and abs(error) < front.static_mps + 2 * front.doppler_std:
                xx, xy, yy, agreeing = xx + beam_x**2, xy + beam_x * beam_y, yy + beam_y**2, agreeing + 1
                sum_x, sum_y = sum_x + beam_x * error, sum_y + beam_y * error
                # Neighbours follow one another here, so the many points of one car count as few places.
                apart = last < 0 or math.hypot(rows[row, X] - rows[last, X], rows[row, Y] - rows[last, Y]) > _BODY_M
                places, last = places + (1.0 if apart else 0.1), row
        leap = known and math.hypot(ego_x - front.ego[0], ego_y - front.ego[1]) > _LEAP_MPS and places < _LEAP_PLACES
        if agreeing >= _LEAST_AGREEING and not leap and (places > most or guess > _EGO_GUESSES):
            xx, yy, most = xx + 0.01, yy + 0.01, places * (_LOYALTY if guess == 0 and known else 1.0)
            determinant = xx * yy - xy * xy
            best_x = ego_x - (yy * sum_x - xy * sum_y) / determinant
            best_y = ego_y - (xx * sum_y - xy * sum_x) / determinant
    front.ego[0], front.ego[1] = best_x, best_y
