"""A run's tracks on the ground as a figure, with their errors where there is truth."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from mottrack.render.palette import id_colour
from mottrack.results import TrackLog

_MOST_LABELS = 60


def plot_trajectories(path: Path, tracks: TrackLog, truth: TrackLog | None, match_m: float) -> None:
    """Errors are against the nearest target within `match_m`. Without truth, range and speed take their place."""
    assert tracks.positions is not None and tracks.velocities is not None
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    axes = figure.subplot_mosaic([["ground", "top"], ["ground", "bottom"]])
    positions, velocities, titles = tracks.positions, tracks.velocities, ("range (m)", "speed (m/s)")
    if truth is not None and truth.positions is not None and len(truth):
        titles = ("position error (m)", "velocity error (m/s)")
        for number, target in enumerate(truth.by_track()):
            assert target.positions is not None
            axes["ground"].plot(*target.positions.T[::-1], "k--", lw=0.8, zorder=3, label=None if number else "truth")
        axes["ground"].legend()
        tree = KDTree(np.column_stack([truth.positions, 2 * match_m * truth.frames]))  # frames lie out of reach
        nearest = tree.query(np.column_stack([positions, 2 * match_m * tracks.frames]), distance_upper_bound=match_m)[1]
        true_velocities = np.full_like(truth.positions, np.nan) if truth.velocities is None else truth.velocities
        positions, velocities = (
            own - np.vstack([true, [np.nan, np.nan]])[nearest]
            for own, true in ((positions, truth.positions), (velocities, true_velocities))
        )
    start_s = tracks.times_s.min() if len(tracks) and tracks.times_s.min() > 1e4 else 0.0
    curves = {"top": np.hypot(*positions.T), "bottom": np.hypot(*velocities.T)}
    for number, track in enumerate(tracks.replace(extras=curves).by_track()):
        assert track.positions is not None
        colour = tuple(channel / 310 for channel in id_colour(int(track.ids[0])))  # darker, for a white page
        axes["ground"].plot(*track.positions.T[::-1], color=colour)
        if number < _MOST_LABELS:
            axes["ground"].annotate(
                str(track.ids[0]),
                tuple(track.positions[-1, ::-1]),
                (4, 4),
                textcoords="offset points",
                color=colour,
                weight="bold",
                bbox={"color": "white", "alpha": 0.8, "pad": 1},
            )
        for name in curves:
            axes[name].plot(track.times_s - start_s, track.extras[name], color=colour, lw=1)
    axes["ground"].plot(0, 0, "k^")
    axes["ground"].set(xlabel="y, to the left (m)", ylabel="x, forward (m)", title="Tracks, with each id at its end")
    axes["ground"].set_aspect("equal", adjustable="datalim")
    axes["ground"].invert_xaxis()
    for name, title in zip(curves, titles, strict=True):
        known = curves[name][np.isfinite(curves[name])]
        # One wrong match must not flatten the rest.
        top = min(known.max(), 2 * np.quantile(known, 0.99)) if len(known) else 1.0
        axes[name].set(xlabel="time (s)", ylabel=title, ylim=(0, 1.05 * top + 0.01))
    for one in axes.values():
        one.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
