"""One sequence as every metric sees it: truth, tracks, and the sparse list of pairs that come close in a frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mottrack.compiled import kernel
from mottrack.errors import LimitError
from mottrack.geometry.boxes import box_iou
from mottrack.limits import MAX_PAIRS_PER_FRAME

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Side:
    """The truth or the tracks, in frame order. rows: of the caller's arrays. labels: the ids, renumbered from 0."""

    rows: np.ndarray
    frames: np.ndarray
    labels: np.ndarray
    label_count: int

    @staticmethod
    def of(frames: np.ndarray, ids: np.ndarray) -> Side:
        rows = np.argsort(frames, kind="stable")
        known, labels = np.unique(ids, return_inverse=True)
        return Side(rows, frames[rows].astype(np.int64), labels[rows], len(known))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: np.ndarray) -> Side:
        return Side(self.rows[kept], self.frames[kept], self.labels[kept], self.label_count)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of rows of each label."""
        return np.bincount(self.labels, minlength=self.label_count)

    @cached_property
    def by_label(self) -> np.ndarray:
        """The order that puts each label's rows together, in frame order."""
        return np.argsort(self.labels, kind="stable")

    def first_repeat(self) -> int | None:
        """The caller's first row whose id has already appeared in its frame."""
        order = self.by_label
        repeats = order[1:][(np.diff(self.labels[order]) == 0) & (np.diff(self.frames[order]) == 0)]
        return int(self.rows[repeats].min()) if len(repeats) else None


@dataclass(frozen=True, eq=False)
class Scene:
    """Pair k joins row pair_truth[k] of `truth` and row pair_track[k] of `tracks`. Pairs are in order of truth row.

    similarity: 0 to 1. distance: 1 - IoU, or metres. A match needs `least_similarity`, or `greatest_distance`, which
    is the same bound: each reference scorer rounds its own way.
    """

    truth: Side
    tracks: Side
    pair_truth: np.ndarray
    pair_track: np.ndarray
    similarity: np.ndarray
    distance: np.ndarray
    least_similarity: float
    greatest_distance: float

    def keep(self, truth: np.ndarray | None = None, tracks: np.ndarray | None = None) -> Scene:
        """The scene with only the rows that the masks pick."""
        truth = np.ones(len(self.truth), bool) if truth is None else truth
        tracks = np.ones(len(self.tracks), bool) if tracks is None else tracks
        if truth.all() and tracks.all():
            return self
        pairs = np.flatnonzero(truth[self.pair_truth] & tracks[self.pair_track])
        return Scene(
            self.truth.take(truth),
            self.tracks.take(tracks),
            (np.cumsum(truth) - 1)[self.pair_truth[pairs]],
            (np.cumsum(tracks) - 1)[self.pair_track[pairs]],
            self.similarity[pairs],
            self.distance[pairs],
            self.least_similarity,
            self.greatest_distance,
        )

    @cached_property
    def pair_starts(self) -> np.ndarray:
        """Truth row r has the pairs from pair_starts[r] up to pair_starts[r + 1]."""
        return starts_of(self.pair_truth, len(self.truth))

    @cached_property
    def steps(self) -> np.ndarray:
        """(n, 4) for each frame that has rows on both sides: where its truth starts and stops, then its tracks."""
        return _shared_frames(self.truth, self.tracks)

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A link is an object and a track that ever form a pair. Each pair's link; each link's two labels."""
        partners = self.tracks.labels[self.pair_track]
        return _link(self.truth.by_label, self.truth.labels, self.pair_starts, partners, self.tracks.label_count)

    def partners(self, chosen: np.ndarray) -> np.ndarray:
        """The track row of each truth row's chosen pair, or -1."""
        return np.append(self.pair_track, -1)[chosen]


def starts_of(groups: np.ndarray, count: int) -> np.ndarray:
    """Where each of `count` groups starts in the sorted array `groups`, and where the last one ends."""
    return np.append(0, np.cumsum(np.bincount(groups, minlength=count)))


def box_scene(truth: Side, truth_boxes: np.ndarray, tracks: Side, track_boxes: np.ndarray, least_iou: float) -> Scene:
    """Boxes are (n, 4) x1, y1, x2, y2, in the caller's order."""
    first, second = _gather(truth_boxes, truth), _gather(track_boxes, tracks)
    pair_truth, pair_track = overlapping(truth, first, tracks, second)
    iou = _pair_ious(first, second, pair_truth, pair_track)
    return Scene(truth, tracks, pair_truth, pair_track, iou, 1 - iou, least_iou, 1 - least_iou)


def point_scene(truth: Side, truth_points: np.ndarray, tracks: Side, track_points: np.ndarray, reach_m: float) -> Scene:
    """Points are (n, 2 or 3). Similarity falls in a straight line from 1, through 0.5 at `reach_m`, to 0."""
    first, second = _gather(truth_points, truth), _gather(track_points, tracks)
    pair_truth, pair_track = overlapping(truth, squares(first, reach_m), tracks, squares(second, reach_m))
    distance = np.linalg.norm(first[pair_truth] - second[pair_track], axis=1)
    similarity = np.maximum(1 - distance / (2 * reach_m), 0)
    return Scene(truth, tracks, pair_truth, pair_track, similarity, distance, 0.5, reach_m)


def squares(centres: np.ndarray, half_side: float | np.ndarray) -> np.ndarray:
    return np.hstack([centres[:, :2] - half_side, centres[:, :2] + half_side])


def overlapping(truth: Side, first: np.ndarray, tracks: Side, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The truth rows and track rows, of one frame, whose upright rectangles `first` and `second` overlap."""
    order = np.lexsort((second[:, 0], tracks.frames))
    steps, second = _shared_frames(truth, tracks), second[order]
    pairs = np.empty((2, 8 * len(truth)), np.int64)
    count = _sweep(steps, first, second, pairs)
    if count < 0:
        raise LimitError(f"a frame has more overlapping pairs than the limit of {MAX_PAIRS_PER_FRAME:,}")
    if count > pairs.shape[1]:
        pairs = np.empty((2, count), np.int64)
        _sweep(steps, first, second, pairs)
    return pairs[0, :count].copy(), order[pairs[1, :count]]


def _gather(values: np.ndarray, side: Side) -> np.ndarray:
    return np.ascontiguousarray(values.take(side.rows, axis=0), dtype=float)


def _shared_frames(truth: Side, tracks: Side) -> np.ndarray:
    frames = truth.frames[np.flatnonzero(np.diff(truth.frames, prepend=truth.frames[:1] - 1))]
    steps = np.column_stack([np.searchsorted(side.frames, frames + end) for side in (truth, tracks) for end in (0, 1)])
    return steps[steps[:, 3] > steps[:, 2]]


@kernel
def _sweep(steps: np.ndarray, first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> int:
    """Count the overlaps, and store those that fit in `pairs`; -1 past the limit. `second` is sorted by left edge."""
    rightmost, count = np.empty(len(second)), 0
    for step in range(len(steps)):
        start, stop, before = steps[step, 2], steps[step, 3], count
        for other in range(start, stop):
            rightmost[other] = second[other, 2] if other == start else max(second[other, 2], rightmost[other - 1])
        for row in range(steps[step, 0], steps[step, 1]):
            low, high = start, stop
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if rightmost[middle] > first[row, 0] else (middle + 1, high)
            for other in range(low, stop):
                if second[other, 0] >= first[row, 2]:
                    break
                if (
                    second[other, 2] > first[row, 0]
                    and second[other, 1] < first[row, 3]
                    and first[row, 1] < second[other, 3]
                ):
                    if count < pairs.shape[1]:
                        pairs[0, count], pairs[1, count] = row, other
                    count += 1
            if count - before > MAX_PAIRS_PER_FRAME:
                return -1
    return count


@kernel
def _pair_ious(first: np.ndarray, second: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    ious = np.empty(len(rows))
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        ious[pair] = box_iou(
            (first[row, 0], first[row, 1], first[row, 2], first[row, 3]),
            (second[other, 0], second[other, 1], second[other, 2], second[other, 3]),
        )
    return ious


@kernel
def _link(
    by_label: np.ndarray, labels: np.ndarray, starts: np.ndarray, partners: np.ndarray, partner_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    link_of_pair, objects = np.empty(len(partners), np.int64), np.empty(len(partners), np.int64)
    tracks, latest, count = np.empty(len(partners), np.int64), np.empty(partner_count, np.int64), 0
    for partner in range(partner_count):
        latest[partner] = -1
    for row in by_label:
        for pair in range(starts[row], starts[row + 1]):
            partner = partners[pair]
            if latest[partner] < 0 or objects[latest[partner]] != labels[row]:
                objects[count], tracks[count], latest[partner] = labels[row], partner, count
                count += 1
            link_of_pair[pair] = latest[partner]
    return link_of_pair, objects[:count], tracks[:count]
