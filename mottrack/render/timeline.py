"""Each true object's life as a bar, coloured by the track that held it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mottrack.render.palette import id_colour

_PANEL_WIDTH_IN, _LANE_IN, _MARGIN_IN, _MOST_INCHES, _DPI = 11.0, 0.2, 0.9, 150.0, 100
_MOST_LANES = 150  # more than these share the same height, without their numbers
_MISSED = (0.35, 0.35, 0.35)


@dataclass(frozen=True, eq=False)
class Timeline:
    """An entry for each row of the truth. track_ids is -1 where it was missed."""

    title: str
    frames: np.ndarray
    truth_ids: np.ndarray
    track_ids: np.ndarray
    switch: np.ndarray


def plot_timelines(path: Path, panels: Sequence[Sequence[Timeline]]) -> None:
    """A row of panels for each sequence, and a column for each tracker."""
    lanes = np.array([np.clip(len(np.unique(row[0].truth_ids)), 3, _MOST_LANES) for row in panels])
    heights, columns = lanes * _LANE_IN, max(map(len, panels))
    width, height = _PANEL_WIDTH_IN * columns, heights.sum() + _MARGIN_IN * len(panels) + 0.4
    figure = Figure(figsize=(width, height))
    top = height - 0.75
    for row, tall in zip(panels, heights, strict=True):
        for column, timeline in enumerate(row):
            left = column * _PANEL_WIDTH_IN + 0.9
            _draw(figure.add_axes((left / width, (top - tall) / height, 9.9 / width, tall / height)), timeline)
        top -= tall + _MARGIN_IN
    keys = [
        Line2D([], [], color=f"#{bytes(id_colour(1)).hex()}", linewidth=8, label="held by the track with this number"),
        Line2D([], [], color=_MISSED, linewidth=2, label="missed"),
        Line2D([], [], color="red", marker="|", markersize=11, markeredgewidth=2, linestyle="", label="id switch"),
    ]
    figure.legend(handles=keys, loc="upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=_DPI * min(1.0, _MOST_INCHES / max(width, height)))


def _draw(axes: Axes, timeline: Timeline) -> None:
    axes.set_title(timeline.title, loc="left", fontsize=10, parse_math=False)
    axes.set(xlabel="frame", ylabel="true id")
    if not len(timeline.frames):
        return
    objects, lanes = np.unique(timeline.truth_ids, return_inverse=True)
    order = np.lexsort((timeline.frames, lanes))
    frames, lane, held = timeline.frames[order], lanes[order], timeline.track_ids[order]
    stride = max(np.gcd.reduce(np.diff(frames)), 1)  # truth may be labelled on every n-th frame only
    breaks = np.flatnonzero((np.diff(lane) != 0) | (np.diff(held) != 0) | (np.diff(frames) != stride)) + 1
    first, last = np.append(0, breaks), np.append(breaks, len(frames)) - 1
    left, right, lane, held = frames[first] - stride / 2, frames[last] + stride / 2, lane[first], held[first]
    half = np.where(held < 0, 0.08, 0.4)
    corners = np.array([[left, lane - half], [right, lane - half], [right, lane + half], [left, lane + half]])
    colours = [np.divide(id_colour(track), 255) if track >= 0 else _MISSED for track in held.tolist()]
    axes.add_collection(PolyCollection(list(corners.transpose(2, 0, 1)), facecolors=colours, linewidths=0))
    switches = lanes[timeline.switch]
    axes.vlines(
        timeline.frames[timeline.switch] - stride / 2, switches - 0.5, switches + 0.5, color="red", linewidth=1.5
    )
    axes.set(xlim=(left.min(), right.max()), ylim=(len(objects) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    every = -(-len(objects) // _MOST_LANES)
    axes.set_yticks(np.arange(len(objects))[::every], objects[::every].astype(str), fontsize=8)
    if every == 1:
        digit = (right.max() - left.min()) / 130
        for bar in np.flatnonzero((held >= 0) & (right - left > digit * np.char.str_len(held.astype(str)))).tolist():
            axes.text((left[bar] + right[bar]) / 2, lane[bar], held[bar], ha="center", va="center_baseline", fontsize=7)
