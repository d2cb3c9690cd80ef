"""Whether the Doppler agrees with how the points move: it may wrap, or have the opposite sign.

Now and then, each point of a moving cluster is looked for in an earlier scan, among the points of like Doppler.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.records import Record, float_record
from mottrack.radar.front import AZIMUTH, DOPPLER, HAS_DOPPLER, RANGE
from mottrack.radar.model import Model

_KEPT = 96  # points of a scan, which bounds the work
_LAG_S = 0.4  # long enough for a wrong speed to carry a point off its object
_SLOTS, _LONGEST_LAG_S = 4, 1.5
_MEMORY_S = 30.0
_LEAST_VOTES = 4.0
_FOLD_SHARE = 0.15  # of the plain votes; only the faster objects wrap
_REVERSE_MAJORITY = 4.0
_EDGE_SHARE = 0.15  # of the greatest Doppler, within which the least must mirror it
PLAIN, REVERSED, FOLDED = range(3)
CHECK = float_record(
    earlier=(_SLOTS, _KEPT, 3),  # a ring of scans, with each point's range, azimuth and Doppler
    counts=_SLOTS,
    ages_s=_SLOTS,
    oldest=1,
    votes=3,
    extremes=2,  # the least and the greatest Doppler so far
    given_span=1,
    reach_m=1,  # between two returns of one object
    alike_mps=1,  # between their Dopplers
    top_speed=1,
)


def new_check(model: Model, max_doppler_mps: float | None) -> np.ndarray:
    check = np.zeros(1, CHECK)
    check["given_span"], check["top_speed"] = 2 * (max_doppler_mps or 0), model.top_speed
    check["reach_m"], check["alike_mps"], check["ages_s"] = model.length / 2, model.cell_mps / 6, math.inf
    return check


@kernel
def check_doppler(check: Record, front: Record, rows: np.ndarray, count: int) -> None:
    """Set `is_reversed`, `wraps` and `span` of the front."""
    for row in range(count):
        check.extremes[0] = min(check.extremes[0], rows[row, DOPPLER])
        check.extremes[1] = max(check.extremes[1], rows[row, DOPPLER])
    for slot in range(_SLOTS):
        check.ages_s[slot] += front.scan_s
    oldest = int(check.oldest)
    if check.ages_s[oldest - 1] > _LAG_S / _SLOTS - 1e-6:
        now, kept = _moving_points(front, rows, count)
        if check.ages_s[oldest] < _LONGEST_LAG_S:
            _vote(check, front, now[:kept], check.earlier[oldest][: int(check.counts[oldest])], check.ages_s[oldest])
        for row in range(kept):
            for column in range(3):
                check.earlier[oldest, row, column] = now[row, column]
        check.counts[oldest], check.ages_s[oldest], check.oldest = kept, 0.0, (oldest + 1) % _SLOTS
    votes, low, high = check.votes, -check.extremes[0], check.extremes[1]
    front.is_reversed = votes[REVERSED] > _LEAST_VOTES + _REVERSE_MAJORITY * votes[PLAIN] + votes[FOLDED]
    is_folded = votes[FOLDED] > _LEAST_VOTES + _FOLD_SHARE * votes[PLAIN] and not front.is_reversed
    has_edges = abs(high - low) < _EDGE_SHARE * max(high, low)
    seen_span = 2 * max(high, low)
    is_given = check.given_span * (1 + _EDGE_SHARE) > seen_span  # or the points refute it
    front.wraps = is_folded or (is_given and check.given_span < 2 * check.top_speed)
    front.span = check.given_span if is_given else seen_span * (is_folded and has_edges)


@kernel
def _moving_points(front: Record, rows: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Of a crowded scan, a run of neighbours, so that clusters stay whole."""
    points, kept = np.empty((_KEPT, 3)), 0
    for row in range(count):
        if kept < _KEPT and rows[row, HAS_DOPPLER] and abs(rows[row, DOPPLER]) > front.static_mps:
            points[kept, 0], points[kept, 1], points[kept, 2] = rows[row, RANGE], rows[row, AZIMUTH], rows[row, DOPPLER]
            kept += 1
    return points, kept


@kernel
def _vote(check: Record, front: Record, now: np.ndarray, earlier: np.ndarray, lag_s: float) -> None:
    reach_m = check.reach_m
    least_fold_m = 2 * max(-check.extremes[0], check.extremes[1]) * lag_s - reach_m
    for outcome in range(3):
        check.votes[outcome] *= math.exp(-lag_s / _SLOTS / _MEMORY_S)
    for row in range(len(now)):
        distance, azimuth, doppler = now[row, 0], now[row, 1], now[row, 2]
        across_rad = reach_m / distance + 3 * front.azimuth_std
        neighbours = 0
        for other in range(len(now)):
            is_near = abs(now[other, 0] - distance) < reach_m and abs(now[other, 1] - azimuth) < across_rad
            neighbours += is_near and abs(now[other, 2] - doppler) < check.alike_mps
        if neighbours < 2:  # itself included; a lone point is clutter, a wheel or a limb
            continue
        plain = reverse = folded = 0
        for before in earlier:
            if abs(before[2] - doppler) < check.alike_mps and abs(before[1] - azimuth) < 2 * across_rad:
                travelled_m = distance - before[0]
                error_m = abs(travelled_m - doppler * lag_s)
                plain += error_m < reach_m
                reverse += abs(travelled_m + doppler * lag_s) < reach_m
                folded += error_m > max(least_fold_m, reach_m) and abs(travelled_m) < check.top_speed * lag_s
        if plain:
            check.votes[PLAIN] += not reverse
        elif reverse and reverse >= folded:
            check.votes[REVERSED] += 1
        elif folded:
            check.votes[FOLDED] += 1
