"""The steps of look-ahead, from one `TrackLog` to a better one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mottrack.core.axis_filter import RATE, VALUE
from mottrack.geometry.boxes import NO_BOUNDS, Bounds
from mottrack.lookahead.cuts import cut_again
from mottrack.lookahead.gaps import fill
from mottrack.lookahead.linking import relink
from mottrack.lookahead.series import Series, observed_series
from mottrack.lookahead.smoothing import fit_noise, smooth
from mottrack.lookahead.style import Style
from mottrack.results import TrackLog

# A sighting supports its track by its strength above a weak one's. A track of usual strength is sure.
_WEAK_STRENGTH, _LEAST_SUPPORT, _SURE_SUPPORT = 0.75, 0.05, 0.22


def look_ahead(
    log: TrackLog,
    style: Style,
    *,
    times_of: Callable[[np.ndarray], np.ndarray] | None = None,
    image_size: tuple[int, int] | None = None,
    edges: Bounds = NO_BOUNDS,
    keep_ids: bool = False,
) -> TrackLog:
    """Relink, drop junk, smooth and fill gaps. Predicted rows give way to filled ones, which are not `observed`.

    times_of: the times of given frames, where frames are unevenly spaced.
    edges: those of the image at which boxes are cut.
    keep_ids: leave every track its id and its rows, for ids that must agree with the tracker's.
    """
    series = observed_series(log, style, edges)
    if not len(series.rows):
        return log.take(series.rows)
    bounds = _bounds(log, image_size)
    fit_noise(series, style)
    log = _carried(log)
    if not keep_ids:
        series.ids = relink(series, style, bounds)
        order = np.argsort(series.ids * (series.frames.max() + 1) + series.frames, kind="stable")
        is_kept = _is_within_faint_ends(series.ids[order], series.strengths[order], style.faint_share)
        order = order[is_kept & _is_supported(series, style)[order]]
        series.keep(order)
        series.ids = np.cumsum(series.starts)
        del order, is_kept
    states = smooth(series, series.starts, style, series.values.shape[1])
    series.values = series.strengths = series.noise = np.empty(0)  # a long run's memory peaks from here on
    sources, offsets = fill(series, states, style, bounds)
    series.sizes = np.empty(0)
    series.times_s /= style.pace
    states[:, :, RATE] *= style.pace
    path = _interpolate(series, states, sources, offsets, times_of, 2 if log.positions is None else None)
    del states
    log = _assemble(log, series, sources, path)
    if log.boxes is not None and series.cuts.any():
        cut_again(log.boxes, series.cuts[sources], edges)
    return log


def _carried(log: TrackLog) -> TrackLog:
    """Without the columns that the series has taken over. If the caller keeps no reference, their memory is freed."""
    unused = np.empty(0)
    boxes = None if log.positions is None else log.boxes
    return log.replace(frames=unused, times_s=unused, ids=unused, classes=unused, boxes=boxes, velocities=None)


def _bounds(log: TrackLog, image_size: tuple[int, int] | None) -> Bounds:
    """Without the image's size, its edges are as far as boxes have shown them."""
    if log.boxes is None or log.positions is not None:
        return NO_BOUNDS
    if image_size is not None:
        return 0.0, 0.0, float(image_size[0]), float(image_size[1])
    left, top, right, bottom = log.boxes.T
    return float(left.min()), float(top.min()), float(right.max()), float(bottom.max())


def _is_supported(series: Series, style: Style) -> np.ndarray:
    """Whether each row's track is more than junk: not one or two stray sightings, and not both brief and weak."""
    frames, hits = np.ptp(series.frames), np.bincount(series.ids)
    fills_the_run = (2 * hits > frames) & (hits > min(frames, 1))
    is_supported = (hits >= style.least_hits) | fills_the_run
    if style.least_support_s and frames:
        support = np.bincount(series.ids, np.maximum(series.strengths - _WEAK_STRENGTH, _LEAST_SUPPORT))
        is_sure = (hits > 2) & (support > _SURE_SUPPORT * hits)
        is_supported &= is_sure | (support * np.ptp(series.times_s) / frames >= style.least_support_s) | fills_the_run
    return is_supported[series.ids]


def _is_within_faint_ends(ids: np.ndarray, strengths: np.ndarray, faint_share: float) -> np.ndarray:
    """For rows by track: whether each lies between the first and the last that is not faint for its own track."""
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    lengths, rows = np.diff(starts, append=len(ids)), np.arange(len(ids), dtype=np.int32)
    is_clear = strengths >= np.repeat(faint_share * np.add.reduceat(strengths, starts) / lengths, lengths)
    first = np.minimum.reduceat(np.where(is_clear, rows, len(ids)), starts)
    last = np.maximum.reduceat(np.where(is_clear, rows, -1), starts)
    return (np.repeat(first, lengths) <= rows) & (rows <= np.repeat(last, lengths))


class _Path(NamedTuple):
    """Every row of the result. filled: those that no sensor saw. share: how far each lies towards the next sighting."""

    frames: np.ndarray
    times_s: np.ndarray
    values: np.ndarray
    rates: np.ndarray
    filled: np.ndarray
    share: np.ndarray


def _interpolate(
    series: Series,
    states: np.ndarray,
    sources: np.ndarray,
    offsets: np.ndarray,
    times_of: Callable[[np.ndarray], np.ndarray] | None,
    rate_count: int | None,
) -> _Path:
    """A filled row lies on the straight line between its neighbours."""
    filled, frames = np.flatnonzero(offsets), series.frames[sources] + offsets
    before, times_s = sources[filled], series.times_s[sources]
    start_s, gap_s = series.times_s[before], np.maximum(series.times_s[before + 1] - series.times_s[before], 1e-9)
    evenly_s = start_s + gap_s * offsets[filled] / (series.frames[before + 1] - series.frames[before])
    times_s[filled] = evenly_s if times_of is None else times_of(frames[filled])
    share = ((times_s[filled] - start_s) / gap_s)[:, None]
    values, rates = (part.take(sources, axis=0) for part in (states[:, :, VALUE], states[:, :rate_count, RATE]))
    steps = states[before + 1, :, VALUE] - values[filled]
    values[filled] += share * steps
    rates[filled] = steps[:, :rate_count] / gap_s[:, None]
    return _Path(frames, times_s, values, rates, filled, share)


def _assemble(log: TrackLog, series: Series, sources: np.ndarray, path: _Path) -> TrackLog:
    """What is not interpolated, a filled row takes from the sighting before it."""
    (frames, times_s, values, rates, filled, share), is_box = path, log.positions is None
    rows, boxes = series.rows[sources], values if is_box else None
    if is_box:
        for axis in (0, 1):
            size = np.maximum(values[:, 2 + axis], 0.01)
            values[:, axis] -= size / 2
            values[:, 2 + axis] = values[:, axis] + size
    elif log.boxes is not None:
        boxes = log.boxes[rows]
        boxes[filled] += share * (log.boxes[series.rows[sources[filled] + 1]] - boxes[filled])
    detection_index = log.detection_index[rows]
    detection_index[filled] = -1
    return log.replace(
        frames=frames,
        times_s=times_s,
        ids=series.ids[sources],
        scores=log.scores[rows],
        classes=series.classes[sources].astype(np.int64),
        detection_index=detection_index,
        boxes=boxes,
        positions=None if is_box else values,
        velocities=rates,
        extras={name: column[rows] for name, column in log.extras.items()},
    )
