"""Candidate matches of a track and a detection."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.errors import LimitError
from mottrack.limits import MAX_PAIRS_PER_FRAME

# gain, from the sensor: log(1 + r), where r is the likelihood ratio of the match against none. It is positive, and
# the gains of independent matches add up. weight, from the associator: the match's share, from 0 to 1.
PAIR = np.dtype([("track", "i8"), ("detection", "i8"), ("gain", "f8"), ("weight", "f8")])


class Pairs:
    """A reused buffer, whose first `count` rows are this step's pairs."""

    def __init__(self) -> None:
        self.rows = np.zeros(256, PAIR)
        self.count = 0

    def grow(self) -> None:
        """Make room for `count` pairs, which the last gate could not store."""
        if self.count > MAX_PAIRS_PER_FRAME:
            raise LimitError(
                f"tracks and detections overlap in more ways than the limit of {MAX_PAIRS_PER_FRAME:,} a frame; "
                "remove duplicate detections first"
            )
        self.rows = np.zeros(min(2 * self.count, MAX_PAIRS_PER_FRAME), PAIR)


@kernel
def gain_of(ratio: float) -> float:
    return math.log(1 + ratio)


@kernel
def ratio_of(gain: float) -> float:
    return math.exp(gain) - 1


@kernel
def add_pair(pairs: np.ndarray, count: int, track: int, detection: int, gain: float) -> int:
    """Store a pair if there is room, and return the new count either way."""
    if count < len(pairs):
        pair = pairs[count]
        pair.track, pair.detection, pair.gain, pair.weight = track, detection, gain, 0.0
    return count + 1


@kernel
def connected_groups(pairs: np.ndarray, chosen: np.ndarray, tracks: int, detections: int) -> np.ndarray:
    """A label for each track, then for each detection, shared by all that the `chosen` pairs connect.

    The label is the lowest track of the group.
    """
    parent = np.empty(tracks + detections, np.int64)
    for node in range(len(parent)):
        parent[node] = node
    for index in chosen:
        first, second = pairs[index].track, tracks + pairs[index].detection
        while parent[first] != first:
            parent[first] = first = parent[parent[first]]
        while parent[second] != second:
            parent[second] = second = parent[parent[second]]
        parent[max(first, second)] = min(first, second)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]  # parents come first, so theirs are already roots
    return parent
