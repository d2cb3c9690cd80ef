"""Global nearest neighbour: the one-to-one matching with the greatest total gain."""

from __future__ import annotations

import lap
import numpy as np

from mottrack.compiled import InPlaceStage, Stage
from mottrack.core.pairs import Pairs, connected_groups

_OPEN = -1.0  # the weight of a pair that is still contested
_BATCH_SIDE = 16  # small groups share one matrix, because a call to the solver costs more than their solution
_DENSE_SIDE = 700  # a larger group goes to the sparse solver, so memory follows the pairs


class GlobalNearest:
    """Gives each pair the weight 1 or 0. Gains must be positive."""

    def __init__(self) -> None:
        self._nodes = np.empty((128, 3))  # room for `_settle_clear_winners`

    def weigh(self, pairs: Pairs, tracks: int, detections: int) -> None:
        if tracks + detections > len(self._nodes):
            self._nodes = np.empty((2 * (tracks + detections), 3))
        contested = _settle_clear_winners.unchecked(pairs.rows, pairs.count, tracks, detections, self._nodes)
        if not contested:
            return
        places, sides, costs = _lay_out.unchecked(pairs.rows, pairs.count, contested, tracks, detections)
        chosen = np.empty(2 * contested, np.int64)
        first_row = first_cell = 0
        for side in sides.tolist():
            if side <= _DENSE_SIDE:
                matrix = costs[first_cell : first_cell + side * side].reshape(side, side)
                chosen[first_row : first_row + side] = lap.lapjv(matrix, return_cost=False)[0]
                first_cell += side * side
            else:
                index, rows, columns = places[(first_row <= places[:, 1]) & (places[:, 1] < first_row + side)].T
                gains = pairs.rows["gain"][index]
                chosen[first_row : first_row + side] = _solve_sparse(side, rows - first_row, columns, gains)
            first_row += side
        _mark_chosen.unchecked(pairs.rows, places, chosen)


def _solve_sparse(side: int, rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each row's column. lapmod needs a perfect matching, so every row and column gets a stand-in for no match."""
    own, ceiling = np.arange(side), gains.max() + 1
    all_rows = np.concatenate([rows, own, side + own, side + columns])
    all_columns = np.concatenate([columns, side + own, own, side + rows])
    costs = np.concatenate([ceiling - gains, np.full(2 * side + len(gains), ceiling)])
    order = np.lexsort((all_columns, all_rows))
    starts = np.searchsorted(all_rows[order], np.arange(2 * side + 1))
    return lap.lapmod(2 * side, costs[order], starts, all_columns[order], return_cost=False)[0][:side]


@InPlaceStage
def _settle_clear_winners(pairs: np.ndarray, count: int, tracks: int, detections: int, nodes: np.ndarray) -> int:
    """Match each pair that gains at least as much as its two best rivals together; some best matching holds it.

    Returns the number of pairs that stay contested.
    """
    best, runner_up, taken = 0, 1, 2
    for node in range(tracks + detections):
        nodes[node, taken] = 0.0
    for index in range(count):
        pairs[index].weight = _OPEN
    contested = count
    for _ in range(3):  # each winner frees others, but rarely after a third round
        for node in range(tracks + detections):
            nodes[node, best] = nodes[node, runner_up] = 0.0
        for index in range(count):
            pair = pairs[index]
            if pair.weight == _OPEN:
                for node in (pair.track, tracks + pair.detection):
                    nodes[node, runner_up] = max(nodes[node, runner_up], min(nodes[node, best], pair.gain))
                    nodes[node, best] = max(nodes[node, best], pair.gain)
        for index in range(count):
            pair = pairs[index]
            row, column = pair.track, tracks + pair.detection
            if pair.weight == _OPEN and nodes[row, taken] + nodes[column, taken] == 0:
                leads = pair.gain == nodes[row, best] and pair.gain == nodes[column, best]
                if leads and pair.gain >= nodes[row, runner_up] + nodes[column, runner_up]:
                    pair.weight = nodes[row, taken] = nodes[column, taken] = 1.0
                    contested -= 1
        for index in range(count):
            pair = pairs[index]
            if pair.weight == _OPEN and nodes[pair.track, taken] + nodes[tracks + pair.detection, taken] > 0:
                pair.weight = 0.0
                contested -= 1
        if contested == 0:
            break
    return contested


@Stage
def _lay_out(
    pairs: np.ndarray, count: int, contested: int, tracks: int, detections: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Square cost matrices for the contested pairs, with each connected group inside one matrix.

    Returns places (contested, 3): the pair, its row counted over all matrices, and its column in its own;
    the matrices' sides; and their cells end to end, leaving out those too large to be dense.
    """
    open_pairs, found = np.empty(contested, np.int64), 0
    for index in range(count):
        if pairs[index].weight == _OPEN:
            open_pairs[found] = index
            found += 1
    group = connected_groups(pairs, open_pairs, tracks, detections)

    rank = np.empty(tracks + detections, np.int64)  # of a track or detection within its group
    rows, columns, first_row, offset, first_cell, width = 0, 1, 2, 3, 4, 5
    groups = np.empty((tracks, 6), np.int64)
    for pick in open_pairs:
        rank[pairs[pick].track] = rank[tracks + pairs[pick].detection] = -1
    for label in range(tracks):
        groups[label, rows] = groups[label, columns] = 0
    for pick in open_pairs:
        for node in (pairs[pick].track, tracks + pairs[pick].detection):
            if rank[node] < 0:
                axis = rows if node < tracks else columns
                rank[node] = groups[group[node], axis]
                groups[group[node], axis] += 1

    sides, matrices, row_count, cell_count = np.empty(contested, np.int64), 0, 0, 0
    label = 0
    while label < tracks:
        start, side = label, 0
        while label < tracks and (side == 0 or side + max(groups[label, rows], groups[label, columns]) <= _BATCH_SIDE):
            groups[label, offset] = side
            side += max(groups[label, rows], groups[label, columns])
            label += 1
        for member in range(start, label):
            groups[member, first_row], groups[member, first_cell], groups[member, width] = row_count, cell_count, side
        if side:
            sides[matrices] = side
            matrices, row_count = matrices + 1, row_count + side
            cell_count += side * side if side <= _DENSE_SIDE else 0

    places, costs = np.empty((contested, 3), np.int64), np.zeros(cell_count)
    for place, pick in enumerate(open_pairs):
        pair = pairs[pick]
        label = group[pair.track]
        row, column = groups[label, offset] + rank[pair.track], groups[label, offset] + rank[tracks + pair.detection]
        places[place, 0], places[place, 1], places[place, 2] = pick, groups[label, first_row] + row, column
        if groups[label, width] <= _DENSE_SIDE:
            costs[groups[label, first_cell] + row * groups[label, width] + column] = -pair.gain
    return places, sides[:matrices], costs


@InPlaceStage
def _mark_chosen(pairs: np.ndarray, places: np.ndarray, chosen: np.ndarray) -> None:
    for place in range(len(places)):
        pairs[places[place, 0]].weight = 1.0 if chosen[places[place, 1]] == places[place, 2] else 0.0
