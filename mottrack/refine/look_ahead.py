"""The steps of look-ahead, from one `TrackLog` to a better one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mottrack.core.axis_filter import RATE, VALUE
from mottrack.refine.gaps import NO_BOUNDS, Bounds, fill
from mottrack.refine.linking import relink
from mottrack.refine.series import Series, observed_series
from mottrack.refine.smoothing import fit_noise, smooth
from mottrack.refine.style import Style
from mottrack.results import TrackLog


def look_ahead(
    log: TrackLog,
    style: Style,
    *,
    times_of: Callable[[np.ndarray], np.ndarray] | None = None,
    image_size: tuple[int, int] | None = None,
    keep_ids: bool = False,
) -> TrackLog:
    """Relink, drop junk, smooth and fill gaps. Predicted rows give way to filled ones, which are not `observed`.

    times_of: the times of given frames, where frames are unevenly spaced.
    keep_ids: leave every track its id and its rows, for ids that must agree with the tracker's.
    """
    series = observed_series(log, style)
    if not len(series.rows):
        return log.take(series.rows)
    bounds, (noise, style) = _bounds(log, image_size), fit_noise(series, style)
    log = _carried(log)
    if not keep_ids:
        series.ids = relink(series, noise, style, bounds)
        order = np.argsort(series.ids * (series.frames.max() + 1) + series.frames, kind="stable")
        order = order[_is_supported(series, style)[order]]
        series.keep(order)
        series.ids, noise = np.cumsum(series.starts), noise[order]
        del order
    states = smooth(series, series.starts, noise, style, series.values.shape[1])
    series.values = series.strengths = noise = np.empty(0)  # a long run's memory peaks from here on
    sources, offsets = fill(series, states, style, bounds)
    series.sizes = np.empty(0)
    path = _interpolate(series, states, sources, offsets, times_of, 2 if log.positions is None else None)
    del states
    return _assemble(log, series, sources, path)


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
    """Whether each row's track is more than junk: not one box alone, and not both brief and weak."""
    frames = np.ptp(series.frames)
    if not style.least_support_s or not frames:
        return np.ones(len(series.ids), bool)
    frame_s, weights = np.ptp(series.times_s) / frames, np.maximum(series.strengths - 0.75, 0.05)
    hits, support = np.bincount(series.ids), np.bincount(series.ids, weights)
    is_sure = (hits > 2) & (support > 0.22 * hits)
    return ((hits > 1) & (is_sure | (support * frame_s >= style.least_support_s) | (2 * hits > frames)))[series.ids]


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
