"""Cut tracks where the tracker may have erred, and join the pieces again knowing what came after.

A link is judged by the motion on both of its sides. So one assignment mends broken tracks, and undoes a swap where
the past and the future of both tracks agree on it.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import kernel
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import RATE, VALUE
from mottrack.core.grid import build_grid, nearby
from mottrack.core.pairs import Pairs, add_pair
from mottrack.core.records import Record, as_record
from mottrack.geometry.boxes import Bounds
from mottrack.limits import MAX_PAIRS_PER_FRAME
from mottrack.lookahead.gaps import leaves_view
from mottrack.lookahead.series import Series
from mottrack.lookahead.smoothing import smooth
from mottrack.lookahead.style import Style

_WIDTH, _HEIGHT, _TRUST, _AGILITY = range(4)  # of a piece's end; trust is in its velocity
_HEAD, _TAIL = range(2)
_END_S = 0.4  # of a piece, over which its size is averaged
_VELOCITY_S, _LEAST_LENGTH_S = 0.3, 0.02  # a piece as long as the first knows its velocity half well
_USUAL_SPREAD = 0.3  # sizes; that of a link over a second, for which `link_bonus` is the gain
_LEAST_GAIN = 0.01
_MOST_LINKS = 16  # candidates for a piece; more only arise where hundreds of objects share one spot


def relink(series: Series, style: Style, bounds: Bounds) -> np.ndarray:
    """A new id for each row. Ids rise with the time at which their tracks begin."""
    starts = series.starts
    starts[1:] |= (np.diff(series.times_s) > style.cut_gap_s) & _skips_frames(series)
    if style.cut_distance:
        by_frame = np.argsort(series.frames, kind="stable")
        _cut_at_encounters(by_frame, series.ids, series.frames, series.values, series.sizes, style.cut_distance, starts)
    heads = np.flatnonzero(starts)
    tails, pieces = np.append(heads[1:], len(starts)) - 1, len(heads)
    states = smooth(series, starts, style, 2)
    ends = _describe_ends(heads, tails, series.times_s, series.sizes, series.strengths)
    ends[:, :, _AGILITY] = series.agility[heads, None]
    pairs, styles = Pairs(), as_record(style._asdict())
    pairs.rows = np.zeros(min((_MOST_LINKS + 1) * pieces, max(MAX_PAIRS_PER_FRAME, 2 * pieces)), pairs.rows.dtype)
    columns = series.ids, series.times_s, series.sizes, series.classes
    pairs.count = _propose_links(heads, tails, ends, states, columns, styles, bounds, pairs.rows)
    GlobalNearest().weigh(pairs, pieces, pieces)
    links = pairs.rows[: pairs.count][pairs.rows["weight"][: pairs.count] > 0]
    earlier = np.arange(pieces)
    earlier[links["detection"]] = links["track"]
    while not np.array_equal(earliest := earlier[earlier], earlier):
        earlier = earliest
    rank = np.argsort(np.argsort(series.frames[heads], kind="stable"))
    return np.repeat(rank[earlier], tails - heads + 1)


def _skips_frames(series: Series) -> np.ndarray:
    """For each step from a row to the next: whether it is longer than one of those beside it, and so no cadence."""
    steps = np.diff(series.frames, prepend=series.frames[0]).astype(float)
    steps[series.starts] = np.inf
    beside = np.minimum(steps[:-1], np.append(steps[2:], np.inf)[: len(steps) - 1])
    return steps[1:] > np.where(beside < np.inf, 1.5 * beside, 1)


@kernel
def _cut_at_encounters(
    by_frame: np.ndarray,
    ids: np.ndarray,
    frames: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    reach: float,
    starts: np.ndarray,
) -> None:
    """Start a new piece in both tracks where two of a size come closest."""
    count, first = len(ids), 0
    nearest, partner, near = np.empty(count), np.empty(count, np.int64), np.empty(count, np.int64)
    while first < count:
        stop = first + 1
        while stop < count and frames[by_frame[stop]] == frames[by_frame[first]]:
            stop += 1
        points = np.empty((stop - first, 2))
        for place in range(stop - first):
            points[place, 0], points[place, 1] = values[by_frame[first + place], 0], values[by_frame[first + place], 1]
        grid = build_grid(points, stop - first, 0)
        for row in by_frame[first:stop]:
            size = math.sqrt(sizes[row, 0] * sizes[row, 1])
            nearest[row] = reach
            for place in range(nearby(grid, values[row, 0], values[row, 1], reach * size, reach * size, near)):
                other = by_frame[first + near[place]]
                if other != row:
                    apart = math.hypot(values[row, 0] - values[other, 0], values[row, 1] - values[other, 1])
                    apart = (apart + abs(sizes[row, 1] - sizes[other, 1])) / size
                    if apart < nearest[row]:
                        nearest[row], partner[row] = apart, other
        first = stop
    closest = -1
    for row in range(count):
        if nearest[row] < reach and (closest < 0 or nearest[row] < nearest[closest]):
            closest = row
        if closest >= 0 and (row + 1 == count or ids[row + 1] != ids[row] or nearest[row + 1] >= reach):
            starts[closest] = starts[partner[closest]] = True
            closest = -1


@kernel
def _describe_ends(
    heads: np.ndarray, tails: np.ndarray, times_s: np.ndarray, sizes: np.ndarray, strengths: np.ndarray
) -> np.ndarray:
    ends = np.zeros((len(heads), 2, 4))
    for piece in range(len(heads)):
        length_s = times_s[tails[piece]] - times_s[heads[piece]] + _LEAST_LENGTH_S
        for side, edge, step in ((_HEAD, heads[piece], 1), (_TAIL, tails[piece], -1)):
            end, row, total = ends[piece, side], edge, 0.0
            while heads[piece] <= row <= tails[piece] and abs(times_s[row] - times_s[edge]) <= _END_S:
                weight = strengths[row] ** 2 + 1e-6
                end[_WIDTH], end[_HEIGHT] = end[_WIDTH] + weight * sizes[row, 0], end[_HEIGHT] + weight * sizes[row, 1]
                total, row = total + weight, row + step
            end[_WIDTH], end[_HEIGHT] = end[_WIDTH] / total, end[_HEIGHT] / total
            end[_TRUST] = length_s / (length_s + _VELOCITY_S)
    return ends


@kernel
def _link_gain(
    style: Record, tail: np.ndarray, head: np.ndarray, before: np.ndarray, after: np.ndarray, gap_s: float
) -> float:
    """tail, head: the two ends. before, after: their states."""
    size = (tail[_WIDTH] * tail[_HEIGHT] * head[_WIDTH] * head[_HEIGHT]) ** 0.25
    share = head[_TRUST] / (tail[_TRUST] + head[_TRUST])
    dvx, dvy = after[0, RATE] - before[0, RATE], after[1, RATE] - before[1, RATE]
    vx, vy = before[0, RATE] + share * dvx, before[1, RATE] + share * dvy
    spread = style.spread + gap_s * style.spread_rate * tail[_AGILITY]
    miss = math.hypot(after[0, VALUE] - before[0, VALUE] - gap_s * vx, after[1, VALUE] - before[1, VALUE] - gap_s * vy)
    price = 2 * math.log1p((miss / (spread * size)) ** 2 / 2) + 2 * math.log(spread / _USUAL_SPREAD)
    price += (
        style.turn_price
        * tail[_TRUST]
        * head[_TRUST]
        * math.hypot(dvx, dvy)
        / size
        / math.sqrt(gap_s + _VELOCITY_S)
        / tail[_AGILITY]
    )
    price += style.size_price * abs(math.log(tail[_HEIGHT] / head[_HEIGHT]))
    price += style.size_price * abs(math.log(tail[_WIDTH] / head[_WIDTH]))
    return style.link_bonus - price - style.time_price * gap_s


@kernel
def _propose_links(
    heads: np.ndarray,
    tails: np.ndarray,
    ends: np.ndarray,
    states: np.ndarray,
    columns: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    styles: np.ndarray,
    bounds: Bounds,
    pairs: np.ndarray,
) -> int:
    """Pairs of a piece and one that could follow it."""
    ids, times_s, sizes, classes = columns
    style, pieces, count, usual_size = styles[0], len(heads), 0, 0.0
    points, near = np.empty((pieces, 2)), np.empty(pieces, np.int64)
    for piece in range(pieces):
        usual_size += ends[piece, _HEAD, _WIDTH] / pieces
    per_s = 10 * usual_size / (style.link_s + 1e-3)  # puts time on the grid, at the scale of the search in x
    for piece in range(pieces):
        points[piece, 0], points[piece, 1] = states[heads[piece], 0, VALUE], times_s[heads[piece]] * per_s
    grid = build_grid(points, pieces, 0)
    for piece in range(pieces):
        row, tail = tails[piece], ends[piece, _TAIL]
        own = piece + 1 if piece + 1 < pieces and ids[row + 1] == ids[row] else -1
        if own >= 0:  # the tracker's own link gives way to a better one, but never to none
            gap_s = times_s[row + 1] - times_s[row]
            gain = _link_gain(style, tail, ends[own, _HEAD], states[row], states[row + 1], gap_s)
            count = add_pair(pairs, count, piece, own, max(gain + style.loyalty, _LEAST_GAIN))
        drift = states[row, 0, RATE] * style.link_s / 2
        reach = 1.5 * abs(drift) + 4 * math.sqrt(tail[_WIDTH] * tail[_HEIGHT])
        middle, room = (times_s[row] + style.link_s / 2) * per_s, min(count + _MOST_LINKS, len(pairs) - pieces + piece)
        for place in range(
            nearby(grid, states[row, 0, VALUE] + drift, middle, reach, style.link_s / 2 * per_s + 1e-6, near)
        ):
            other, after = near[place], heads[near[place]]
            gap_s = times_s[after] - times_s[row]
            same_class = classes[row] == classes[after] or min(classes[row], classes[after]) < 0
            apart_y = abs(states[after, 1, VALUE] - states[row, 1, VALUE]) - 2 * gap_s * abs(states[row, 1, RATE])
            if (
                other != own
                and gap_s > 0
                and same_class
                and count < room
                and apart_y < 4 * max(tail[_WIDTH], tail[_HEIGHT])
            ):
                gain = _link_gain(style, tail, ends[other, _HEAD], states[row], states[after], gap_s)
                if gain > 0 and not leaves_view(states, sizes, row, after, gap_s, bounds):
                    count = add_pair(pairs, count, piece, other, gain)
    return count
