"""The platform's velocity, from the Doppler of the points that stand still."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record
from mottrack.radar.front import BEAM_X, BEAM_Y, DOPPLER, HAS_DOPPLER, X, Y

_EGO_GUESSES, _BODY_M = 40, 5.0
_LEAST_AGREEING = 5  # points; any two agree on some velocity
_LEAP_MPS, _LEAP_PLACES = 3.0, 8.0  # a sudden change needs more agreement than a few cars and strays can give
_LOYALTY = 1.7  # how much better than the last estimate another must be; traffic can outnumber the posts for a scan


@kernel
def estimate_ego(front: Record, rows: np.ndarray, count: int) -> None:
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
