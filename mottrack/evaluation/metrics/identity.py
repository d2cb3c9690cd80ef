"""IDF1 (Ristani et al., 2016): each object gets one track for the whole sequence."""

from __future__ import annotations

import numpy as np

from mottrack.evaluation.metrics.matching import assign
from mottrack.evaluation.metrics.scene import Scene, starts_of
from mottrack.evaluation.metrics.tally import Figures, Tally, percent


def count_identity(scene: Scene, official: bool) -> Tally:
    allowed = scene.similarity >= scene.least_similarity if official else scene.distance <= scene.greatest_distance
    link_of_pair, objects, tracks = scene.links
    frames_shared = np.bincount(link_of_pair[allowed], minlength=len(objects)).astype(float)
    chosen = assign(starts_of(objects, scene.truth.label_count), tracks, frames_shared, scene.tracks.label_count)
    return {"IDTP": int(frames_shared[chosen[chosen >= 0]].sum())}


def identity_figures(tally: Tally) -> Figures:
    hits, truth, tracks = tally["IDTP"], tally["truth_rows"], tally["track_rows"]
    return {
        "IDF1": percent(2 * hits, truth + tracks),
        "IDP": percent(hits, tracks),
        "IDR": percent(hits, truth),
        "IDTP": hits,
        "IDFP": tracks - hits,
        "IDFN": truth - hits,
    }
