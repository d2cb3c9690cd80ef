"""Errors in metres: GOSPA (Rahmathullah, García-Fernández and Svensson, 2017) with order 2 and alpha 2, and RMSE."""

from __future__ import annotations

import math

import numpy as np

from mottrack.evaluation.metrics.matching import assign
from mottrack.evaluation.metrics.scene import Scene
from mottrack.evaluation.metrics.tally import Figures, Tally, ratio

_SPEEDS = (-1e9, 1e9)  # beyond them lies garbage, whose square would overflow


def count_gospa(scene: Scene) -> Tally:
    cutoff = scene.greatest_distance**2
    chosen = assign(scene.pair_starts, scene.pair_track, cutoff - scene.distance**2, len(scene.tracks))
    distances = scene.distance[chosen[chosen >= 0]]
    return {
        "GOSPA_localisation": float(distances @ distances),
        "GOSPA_missed": cutoff / 2 * (len(scene.truth) - len(distances)),
        "GOSPA_false": cutoff / 2 * (len(scene.tracks) - len(distances)),
    }


def count_errors(scene: Scene, chosen: np.ndarray, truth: np.ndarray | None, tracks: np.ndarray | None) -> Tally:
    """Squared errors of the matches. `truth` and `tracks` are velocities in the caller's order, NaN where unknown."""
    pairs, squares = chosen[chosen >= 0], np.empty(0)
    if truth is not None and tracks is not None:
        axes = min(truth.shape[1], tracks.shape[1])
        rows, partners = scene.truth.rows[scene.pair_truth[pairs]], scene.tracks.rows[scene.pair_track[pairs]]
        squares = ((truth[rows, :axes].clip(*_SPEEDS) - tracks[partners, :axes].clip(*_SPEEDS)) ** 2).sum(axis=1)
    return {
        "position_squares": float((scene.distance[pairs] ** 2).sum()),
        "velocity_squares": float(np.nansum(squares)),
        "velocities": int((~np.isnan(squares)).sum()),
    }


def point_figures(tally: Tally) -> Figures:
    """GOSPA is the root mean square over frames, so the squares of its three parts add up to its square."""
    parts = {
        name: ratio(tally[name], tally["frames"]) for name in ("GOSPA_localisation", "GOSPA_missed", "GOSPA_false")
    }
    return {
        "GOSPA": math.sqrt(sum(parts.values())),
        **{name: math.sqrt(square) for name, square in parts.items()},
        "position_RMSE": math.sqrt(tally["position_squares"] / tally["TP"]) if tally["TP"] else None,
        "velocity_RMSE": math.sqrt(tally["velocity_squares"] / tally["velocities"]) if tally["velocities"] else None,
    }
