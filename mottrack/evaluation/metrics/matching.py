"""The one-to-one matching with the greatest total gain, on sparse pairs. A pair without gain is never chosen."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mottrack.compiled import kernel
from mottrack.evaluation.metrics.scene import Scene

FOREVER = 1 << 62
_NUDGE = 1e-11 / 2**32  # far above rounding, and far below any real difference between two matchings
_DENSE_CELLS = 1_000_000
_PRICE, _COST, _SETTLED_COST = range(3)
_OWNER, _VIA_ROW, _VIA_PAIR, _QUEUE = range(4)


class _Problem(NamedTuple):
    steps: np.ndarray  # each frame's span of truth rows and of track rows
    starts: np.ndarray  # of each truth row's pairs
    columns: np.ndarray  # each pair's track row
    gains: np.ndarray
    objects: np.ndarray  # the label of each truth row
    tracks: np.ndarray  # and of each track row


class _Work(NamedTuple):
    last: np.ndarray  # each object's latest track and step
    chosen: np.ndarray
    rival: np.ndarray  # the matching under the opposite nudge
    raised: np.ndarray  # the gains with their bonus, and nudged
    reals: np.ndarray
    integers: np.ndarray


def assign(starts: np.ndarray, columns: np.ndarray, gains: np.ndarray, column_count: int) -> np.ndarray:
    """Each row's chosen pair, or -1. Row r has the pairs from starts[r] up to starts[r + 1]."""
    chosen = np.empty(len(starts) - 1, np.int64)
    _solve(starts, columns, gains, 0, len(chosen), chosen, *_workspace(column_count))
    return chosen


def match_frames(scene: Scene, gains: np.ndarray, bonus: float = 0.0, memory: int = 0) -> np.ndarray:
    """Each truth row's chosen pair, or -1. An object's partner of up to `memory` steps ago gains `bonus` more.

    Where two matchings of a frame tie, TrackEval's figures depend on the one that SciPy picks from the frame's full
    matrix. So those frames go to SciPy.
    """
    truth, steps, starts = scene.truth, scene.steps, scene.pair_starts
    chosen, raised = np.full(len(truth), -1), np.empty((2, len(gains)))
    last = np.full((truth.label_count, 2), -1)
    problem = _Problem(steps, starts, scene.pair_track, gains, truth.labels, scene.tracks.labels)
    work = _Work(last, chosen, chosen.copy(), raised, *_workspace(len(scene.tracks)))
    tied = -1
    while (tied := _match_steps(problem, work, tied, float(bonus), memory)) >= 0:
        first, stop, first_track, stop_track = steps[tied].tolist()
        if (stop - first) * (stop_track - first_track) <= _DENSE_CELLS:
            from scipy.optimize import linear_sum_assignment

            open_pairs = starts[first] + np.flatnonzero(gains[starts[first] : starts[stop]] > 0)
            cells = np.full((stop - first, stop_track - first_track), -1)
            cells[scene.pair_truth[open_pairs] - first, scene.pair_track[open_pairs] - first_track] = open_pairs
            rows, columns = linear_sum_assignment(-np.where(cells >= 0, raised[0, cells], 0.0))
            chosen[first:stop] = -1
            chosen[first + rows] = cells[rows, columns]
    return chosen


def most_pairs(scene: Scene, allowed: np.ndarray) -> np.ndarray:
    """Gains that favour the most allowed pairs, and among those the least total distance."""
    return np.where(allowed, 1000 - scene.distance / max(scene.greatest_distance, 1.0), 0.0)


def _workspace(column_count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((3, column_count), math.inf), np.empty((4, column_count), np.int64)


@kernel
def _match_steps(problem: _Problem, work: _Work, tied: int, bonus: float, memory: int) -> int:
    """Go on from the step `tied`, which the caller has settled, and return the next tied step or -1."""
    steps, starts, columns, gains, objects, tracks = problem
    last, chosen, rival, raised, reals, integers = work
    for step in range(max(tied, 0), len(steps)):
        first, stop = steps[step, 0], steps[step, 1]
        if step != tied:
            claimed = integers[_OWNER]
            for column in range(steps[step, 2], steps[step, 3]):
                claimed[column] = 0
            for row in range(first, stop):
                partner = last[objects[row], 0] if step - last[objects[row], 1] <= memory else -1
                for pair in range(starts[row], starts[row + 1]):
                    raised[0, pair] = gains[pair]
                    if gains[pair] > 0 and tracks[columns[pair]] == partner and not claimed[columns[pair]]:
                        raised[0, pair] += bonus
                        claimed[columns[pair]] = 1
            # Nudging the gains one way and then the other changes the answer only if there is a tie.
            for sign in (_NUDGE, -_NUDGE):
                for pair in range(starts[first], starts[stop]):
                    noise = (pair * 2654435761) & 0xFFFFFFFF
                    noise = ((noise ^ (noise >> 15)) * 739982445) & 0xFFFFFFFF
                    raised[1, pair] = raised[0, pair] * (1 + sign * noise)
                _solve(starts, columns, raised[1], first, stop, chosen if sign > 0 else rival, reals, integers)
            for row in range(first, stop):
                if chosen[row] != rival[row]:
                    return step
        for row in range(first, stop):
            if chosen[row] >= 0:
                last[objects[row], 0], last[objects[row], 1] = tracks[columns[chosen[row]]], step
    return -1


@kernel
def _solve(
    starts: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    first: int,
    stop: int,
    chosen: np.ndarray,
    reals: np.ndarray,
    integers: np.ndarray,
) -> None:
    """Add the rows one by one, each along the cheapest chain of displacements (Dijkstra, with prices on columns).

    A chain ends at a free column or with a row that gives up. The best end so far bounds the search, which keeps it
    among the row's neighbours.
    """
    for pair in range(starts[first], starts[stop]):
        reals[_PRICE, columns[pair]], integers[_OWNER, columns[pair]] = 0.0, -1
    for row in range(first, stop):
        best, end_row, end_pair = 0.0, row, -1
        current, base, queued, settled = row, 0.0, 0, 0
        while True:
            for pair in range(starts[current], starts[current + 1]):
                column = columns[pair]
                cost = base + reals[_PRICE, column] - gains[pair]
                if gains[pair] <= 0 or cost >= best:
                    continue
                if integers[_OWNER, column] < 0:
                    best, end_row, end_pair = cost, current, pair
                elif cost < reals[_COST, column]:
                    if reals[_COST, column] == math.inf:
                        integers[_QUEUE, queued] = column
                        queued += 1
                    reals[_COST, column], integers[_VIA_ROW, column], integers[_VIA_PAIR, column] = cost, current, pair
            nearest, cost = -1, best
            for place in range(settled, queued):
                if reals[_COST, integers[_QUEUE, place]] < cost:
                    nearest, cost = place, reals[_COST, integers[_QUEUE, place]]
            if nearest < 0:
                break
            column = integers[_QUEUE, nearest]
            integers[_QUEUE, nearest], integers[_QUEUE, settled] = integers[_QUEUE, settled], column
            reals[_SETTLED_COST, column], reals[_COST, column] = cost, -math.inf
            settled += 1
            current = integers[_OWNER, column]
            base = cost + gains[chosen[current]] - reals[_PRICE, column]
            if base < best:
                best, end_row, end_pair = base, current, -1

        for place in range(queued):
            column = integers[_QUEUE, place]
            reals[_COST, column] = math.inf
            if place < settled:
                reals[_PRICE, column] += best - reals[_SETTLED_COST, column]
        while True:
            released, chosen[end_row] = chosen[end_row], end_pair
            if end_pair >= 0:
                integers[_OWNER, columns[end_pair]] = end_row
            if end_row == row:
                break
            end_row, end_pair = integers[_VIA_ROW, columns[released]], integers[_VIA_PAIR, columns[released]]
