"""HOTA (Luiten et al., 2021): detection and association accuracy, averaged over 19 similarity thresholds."""

from __future__ import annotations

import numpy as np

from mottrack.evaluation.metrics.matching import match_frames
from mottrack.evaluation.metrics.scene import EPSILON, Scene
from mottrack.evaluation.metrics.tally import Figures, Tally

_THRESHOLDS = np.arange(0.05, 0.99, 0.05) - EPSILON
_LEVELS = len(_THRESHOLDS) + 1


def count_hota(scene: Scene) -> Tally:
    similarity, (link_of_pair, objects, tracks) = scene.similarity, scene.links
    object_lengths, track_lengths = scene.truth.lengths[objects], scene.tracks.lengths[tracks]
    rivals = sum(np.bincount(rows, similarity)[rows] for rows in (scene.pair_truth, scene.pair_track)) - similarity
    shared = np.bincount(link_of_pair, similarity / np.maximum(rivals, EPSILON), len(objects))
    alignment = shared / (object_lengths + track_lengths - shared)

    chosen = match_frames(scene, alignment[link_of_pair] * similarity)
    chosen = chosen[chosen >= 0]
    levels = np.searchsorted(_THRESHOLDS, similarity[chosen], side="right")
    used, links = np.unique(link_of_pair[chosen], return_inverse=True)
    hits = _at_least(np.bincount(links * _LEVELS + levels, minlength=len(used) * _LEVELS).reshape(-1, _LEVELS))
    object_lengths, track_lengths = object_lengths[used, None], track_lengths[used, None]
    return {
        "hota_hits": hits.sum(axis=0),
        "hota_similarity": _at_least(np.bincount(levels, similarity[chosen], _LEVELS)),
        "AssA": (hits * hits / (object_lengths + track_lengths - hits)).sum(axis=0),
        "AssRe": (hits * hits / object_lengths).sum(axis=0),
        "AssPr": (hits * hits / track_lengths).sum(axis=0),
    }


def hota_figures(tally: Tally) -> Figures:
    hits, truth, tracks = tally["hota_hits"], tally["truth_rows"], tally["track_rows"]
    detection = hits / np.maximum(1, truth + tracks - hits)
    association = {name: tally[name] / np.maximum(1, hits) for name in ("AssA", "AssRe", "AssPr")}
    curves = {
        "HOTA": np.sqrt(detection * association["AssA"]),
        "DetA": detection,
        "LocA": np.where(hits > 0, tally["hota_similarity"] / np.maximum(1, hits), 1.0),  # 1 without hits, as published
        "DetRe": hits / max(1, truth),
        "DetPr": hits / max(1, tracks),
    }
    return {name: 100 * float(curve.mean()) for name, curve in (curves | association).items()}


def _at_least(by_level: np.ndarray) -> np.ndarray:
    """From sums by the number of thresholds passed, to sums over all that pass each threshold."""
    return np.cumsum(by_level[..., :0:-1], axis=-1)[..., ::-1]
