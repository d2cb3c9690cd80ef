"""The steps of look-ahead, from one `TrackLog` to a better one."""

from __future__ import annotations

from collections.abc import Callable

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
    if not keep_ids:
        series = series._replace(ids=relink(series, noise, style, bounds))
        order = np.argsort(series.ids * (series.frames.max() + 1) + series.frames, kind="stable")
        order = order[_is_supported(series, style)[order]]
        series, noise = series.take(order), noise[order]
        series = series._replace(ids=np.cumsum(series.starts))
    states = smooth(series, series.starts, noise, style, series.values.shape[1])
    sources, offsets = fill(series, states, style, bounds)
    order = np.argsort(series.frames[sources] + offsets, kind="stable")
    return _assemble(log, series, states, sources[order], offsets[order], times_of)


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


def _assemble(
    log: TrackLog,
    series: Series,
    states: np.ndarray,
    sources: np.ndarray,
    offsets: np.ndarray,
    times_of: Callable[[np.ndarray], np.ndarray] | None,
) -> TrackLog:
    """A filled row lies on the straight line between its neighbours, and takes the rest from the earlier one."""
    result = log.replace(velocities=None, **{"boxes" if log.positions is None else "positions": None}).take(
        series.rows[sources]
    )
    filled = np.flatnonzero(offsets)
    before, frames = sources[filled], result.frames + offsets
    values, rates = (states[:, :, part].take(sources, axis=0) for part in (VALUE, RATE))
    start_s, gap_s = series.times_s[before], series.times_s[before + 1] - series.times_s[before]
    evenly_s = start_s + gap_s * offsets[filled] / (series.frames[before + 1] - series.frames[before])
    result.times_s[filled] = evenly_s if times_of is None else times_of(frames[filled])
    rates[filled] = (states[before + 1, :, VALUE] - values[filled]) / np.maximum(gap_s, 1e-9)[:, None]
    values[filled] += rates[filled] * (result.times_s[filled] - start_s)[:, None]
    result.detection_index[filled] = -1
    result = result.replace(frames=frames, ids=series.ids[sources], classes=series.classes[sources])
    if log.positions is not None:
        if result.boxes is not None:
            assert log.boxes is not None
            share = (result.times_s[filled] - start_s) / np.maximum(gap_s, 1e-9)
            result.boxes[filled] += share[:, None] * (log.boxes[series.rows[before + 1]] - result.boxes[filled])
        return result.replace(positions=values, velocities=rates)
    halves = np.maximum(values[:, 2:], 0.1 * series.sizes.take(sources, axis=0)) / 2
    return result.replace(boxes=np.hstack([values[:, :2] - halves, values[:, :2] + halves]), velocities=rates[:, :2])
