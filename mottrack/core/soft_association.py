"""The associators besides `GlobalNearest`: nearest neighbour, JPDA, and shares of the points of extended objects."""

from __future__ import annotations

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.pairs import Pairs, connected_groups, ratio_of

_EXACT_SIDE = 10  # exact JPDA keeps a sum for each subset of a group's detections
_EXACT_WORK = 1 << 16  # subsets times pairs
_MAX_ROUNDS, _SETTLED = 50, 1e-4
_MOST_EXACT_GAIN = 50.0  # so that the product over a group stays a float
_MOST_PROPAGATED_GAIN = 25.0  # so that a sum, less one of its ratios, keeps its digits


class Nearest:
    """Each track in turn, oldest first, takes its best free detection. A track's pairs must stand together."""

    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        _take_nearest.unchecked(pairs.rows, pairs.count, detections)


class JointProbabilistic:
    """JPDA: a pair's weight is its probability over all one-to-one matchings. A track's pairs must stand together.

    Small groups are exact. Larger ones get a bounded number of rounds of belief propagation (Williams and Lau, 2014).
    """

    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        _weigh_jointly.unchecked(pairs.rows, pairs.count, tracks, detections)


class Shares:
    """A track may take many points, and each point is shared among its tracks and clutter."""

    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        _share.unchecked(pairs.rows, pairs.count, detections)


@kernel
def share_points(pairs: np.ndarray, count: int, detections: int) -> None:
    """Turn each pair's weight from its likelihood ratio into its share of the point. Clutter has the ratio 1."""
    totals = np.ones(detections)
    for index in range(count):
        totals[pairs[index].detection] += pairs[index].weight
    for index in range(count):
        pairs[index].weight /= totals[pairs[index].detection]


@Stage
def _share(pairs: np.ndarray, count: int, detections: int) -> None:
    for index in range(count):
        pairs[index].weight = ratio_of(pairs[index].gain)
    share_points(pairs, count, detections)


@Stage
def _take_nearest(pairs: np.ndarray, count: int, detections: int) -> None:
    taken, best = np.zeros(detections), -1
    for index in range(count):
        if not taken[pairs[index].detection] and (best < 0 or pairs[index].gain > pairs[best].gain):
            best = index
        if best >= 0 and (index + 1 == count or pairs[index + 1].track != pairs[index].track):
            pairs[best].weight = taken[pairs[best].detection] = 1.0
            best = -1


@Stage
def _weigh_jointly(pairs: np.ndarray, count: int, tracks: int, detections: int) -> None:
    group = connected_groups(pairs, np.arange(count), tracks, detections)
    starts, members = np.zeros(tracks + 2, np.int64), np.empty(count, np.int64)
    for index in range(count):
        starts[group[pairs[index].track] + 2] += 1
    for label in range(tracks):
        starts[label + 2] += starts[label + 1]
    for index in range(count):
        label = group[pairs[index].track]
        members[starts[label + 1]] = index
        starts[label + 1] += 1

    bits, sums = np.zeros(detections, np.int64), np.zeros(tracks + detections)
    for label in range(tracks):
        chosen, side = members[starts[label] : starts[label + 1]], 0
        for index in chosen:
            if bits[pairs[index].detection] == 0:
                bits[pairs[index].detection] = 1 << min(side, _EXACT_SIDE)
                side += 1
        if side and side <= _EXACT_SIDE and len(chosen) << side <= _EXACT_WORK:
            _sum_matchings(pairs, chosen, bits, 1 << side)
        elif side:
            _propagate_beliefs(pairs, chosen, sums, tracks)


@kernel
def _sum_matchings(pairs: np.ndarray, chosen: np.ndarray, bits: np.ndarray, subsets: int) -> None:
    """Exact marginals, by summing forward over the tracks for each set of used detections, and then backward."""
    firsts, tracks = np.empty(len(chosen) + 1, np.int64), 0
    for place in range(len(chosen)):
        if place == 0 or pairs[chosen[place]].track != pairs[chosen[place - 1]].track:
            firsts[tracks] = place
            tracks += 1
    firsts[tracks] = len(chosen)
    before, after = np.zeros((tracks + 1, subsets)), np.zeros((tracks + 1, subsets))
    before[0, 0] = 1.0
    for used in range(subsets):
        after[tracks, used] = 1.0
    for step in range(2 * tracks):
        forward = step < tracks
        track = step if forward else 2 * tracks - 1 - step
        for used in range(subsets):  # the track goes without a detection
            if forward:
                before[track + 1, used] = before[track, used]
            else:
                after[track, used] = after[track + 1, used]
        for index in chosen[firsts[track] : firsts[track + 1]]:
            pair = pairs[index]
            bit, ratio = bits[pair.detection], ratio_of(min(pair.gain, _MOST_EXACT_GAIN))
            for used in range(subsets):
                if used & bit:
                    continue
                if forward:
                    before[track + 1, used | bit] += ratio * before[track, used]
                else:
                    after[track, used] += ratio * after[track + 1, used | bit]
                    pair.weight += before[track, used] * ratio * after[track + 1, used | bit]
    for index in chosen:
        pairs[index].weight /= after[0, 0]


@kernel
def _propagate_beliefs(pairs: np.ndarray, chosen: np.ndarray, sums: np.ndarray, tracks: int) -> None:
    """sums: scratch, one for each track and then each detection."""
    ratios, offers, freedom = np.empty(len(chosen)), np.empty(len(chosen)), np.ones(len(chosen))
    for place, index in enumerate(chosen):
        ratios[place] = ratio_of(min(pairs[index].gain, _MOST_PROPAGATED_GAIN))
    for _ in range(_MAX_ROUNDS):
        change = 0.0
        for index in chosen:
            sums[pairs[index].track] = sums[tracks + pairs[index].detection] = 1.0
        for place, index in enumerate(chosen):
            sums[pairs[index].track] += ratios[place] * freedom[place]
        for place, index in enumerate(chosen):
            pair, own = pairs[index], ratios[place] * freedom[place]
            change = max(change, abs(own / sums[pair.track] - pair.weight))
            pair.weight, offers[place] = own / sums[pair.track], ratios[place] / (sums[pair.track] - own)
            sums[tracks + pair.detection] += offers[place]
        if change < _SETTLED:
            break
        for place, index in enumerate(chosen):
            freedom[place] = 1 / (sums[tracks + pairs[index].detection] - offers[place])
