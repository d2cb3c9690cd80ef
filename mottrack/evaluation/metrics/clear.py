"""The CLEAR figures (Bernardin and Stiefelhagen, 2008), by TrackEval's conventions (`official`) or motmetrics'."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mottrack.evaluation.metrics.matching import FOREVER, match_frames, most_pairs
from mottrack.evaluation.metrics.scene import EPSILON, Scene
from mottrack.evaluation.metrics.tally import Figures, Tally, percent, ratio


@dataclass(frozen=True, eq=False)
class Matches:
    """For each truth row. chosen: its pair, or -1. previous: if it is matched, its object's matched row before, or -1.

    switch: its track differs from that row's. fragment: the object was lost in between.
    """

    chosen: np.ndarray
    previous: np.ndarray
    switch: np.ndarray
    fragment: np.ndarray


def overlap_gains(scene: Scene, least_similarity: float) -> np.ndarray:
    """Gains that favour the greatest total similarity, as TrackEval does."""
    return np.where(scene.similarity >= least_similarity - EPSILON, scene.similarity, 0.0)


def match_clear(scene: Scene, official: bool) -> Matches:
    """An object keeps its track if it can: that of the step before, or by motmetrics' rule the last it ever had."""
    if official:
        chosen = match_frames(scene, overlap_gains(scene, scene.least_similarity), bonus=1000, memory=1)
    else:
        chosen = match_frames(scene, most_pairs(scene, scene.distance <= scene.greatest_distance), 3000, FOREVER)
    return follow(scene, chosen, official)


def follow(scene: Scene, chosen: np.ndarray, official: bool) -> Matches:
    """Walk along each object to find its switches and fragmentations."""
    order, labels = scene.truth.by_label, scene.truth.labels
    places = np.flatnonzero(chosen[order] >= 0)
    rows = order[places]
    # TrackEval's clock skips frames that are empty on one side; motmetrics' skips those without this object.
    clock = np.searchsorted(scene.steps[:, 0], rows, side="right") if official else places
    goes_on = labels[rows[1:]] == labels[rows[:-1]]
    previous, switch, fragment = np.full(len(chosen), -1), np.zeros(len(chosen), bool), np.zeros(len(chosen), bool)
    previous[rows[1:]] = np.where(goes_on, rows[:-1], -1)
    switch[rows[1:]] = goes_on & (np.diff(scene.tracks.labels[scene.pair_track[chosen[rows]]]) != 0)
    fragment[rows[1:]] = goes_on & (np.diff(clock) > 1)
    return Matches(chosen, previous, switch, fragment)


def count_rows(scene: Scene) -> Tally:
    return {
        "truth_rows": len(scene.truth),
        "track_rows": len(scene.tracks),
        "objects": int(np.count_nonzero(scene.truth.lengths)),
        "tracks": int(np.count_nonzero(scene.tracks.lengths)),
    }


def count_clear(scene: Scene, matches: Matches, official: bool) -> Tally:
    matched, lengths = matches.chosen >= 0, scene.truth.lengths
    coverage = np.bincount(scene.truth.labels[matched], minlength=len(lengths))[lengths > 0] / lengths[lengths > 0]
    hits = int(matched.sum())
    return {
        "TP": hits,
        "FP": len(scene.tracks) - hits,
        "FN": len(scene.truth) - hits,
        "IDSW": int(matches.switch.sum()),
        "Frag": int(matches.fragment.sum()),
        "MT": int((coverage > 0.8 if official else coverage >= 0.8).sum()),
        "ML": int((coverage < 0.2).sum()),
        "distance": float(scene.distance[matches.chosen[matched]].sum()),
    }


def mota(tally: Tally) -> float:
    """In percent; 0 without truth."""
    return percent(tally["truth_rows"] - tally["FN"] - tally["FP"] - tally["IDSW"], tally["truth_rows"])


def motp(tally: Tally, points: bool) -> float:
    """The mean distance of a match in metres, or its mean IoU in percent."""
    return ratio(tally["distance"], tally["TP"]) if points else percent(tally["TP"] - tally["distance"], tally["TP"])


def clear_figures(tally: Tally, points: bool) -> Figures:
    return {
        "MOTA": mota(tally),
        "MOTP": motp(tally, points),
        "Recall": percent(tally["TP"], tally["truth_rows"]),
        "Precision": percent(tally["TP"], tally["track_rows"]),
        **{name: tally[name] for name in ("TP", "FP", "FN", "IDSW", "Frag", "MT", "ML")},
        "PT": tally["objects"] - tally["MT"] - tally["ML"],
    }
