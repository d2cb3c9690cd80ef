"""sAMOTA, AMOTA and AMOTP (Weng et al., 2020): MOTA and MOTP averaged over 40 recall points.

Whole tracks enter in order of their mean score. The caller's pass does the matching and counting.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from mottrack.evaluation.metrics.clear import count_clear, count_rows, match_clear, mota, motp
from mottrack.evaluation.metrics.scene import Scene, Side
from mottrack.evaluation.metrics.tally import Figures, Tally, percent, pool

RECALL_POINTS = 40


def track_means(tracks: Side, scores: np.ndarray) -> np.ndarray:
    """Each row's score replaced by its track's mean. `bincount` adds left to right, as the reference does."""
    return (np.bincount(tracks.labels, scores, tracks.label_count) / np.maximum(tracks.lengths, 1))[tracks.labels]


def recall_points(hit_scores: np.ndarray, positives: int) -> list[tuple[float, float]]:
    """The threshold and the target recall of each point, from the scores of all hits when no track is removed."""
    scores, points = np.sort(hit_scores)[::-1], []
    reached = np.arange(1, len(scores) + 2) / max(positives, 1)
    target, start = 0.0, 0
    while start < len(scores):
        next_is_nearer = reached[start + 1 :] - target < target - reached[start:-1]
        next_is_nearer[-1] = False
        index = start + int(next_is_nearer.argmin())
        points.append((float(scores[index]), target))
        target, start = target + 1 / RECALL_POINTS, index + 1
    return points[1:]


def pass_figures(tally: Tally, in_metres: bool = False) -> Figures:
    """The figures at one threshold, under the names that the 3D benchmarks use."""
    return {
        "MOTA": mota(tally),
        "MOTP": motp(tally, in_metres),
        "Recall": percent(tally["TP"], tally["TP"] + tally["FN"]),
        "Precision": percent(tally["TP"], tally["TP"] + tally["FP"]),
        **{name: tally[name] for name in ("TP", "FP", "FN")},
        "IDS": tally["IDSW"],
        "FRAG": tally["Frag"],
    }


def sweep(
    points: Sequence[tuple[float, float]], run_pass: Callable[[float], Tally], in_metres: bool = False
) -> Figures:
    """A recall that is never reached adds 0 to the averages. In metres that would flatter AMOTP, so it is left out."""
    curve = []
    for threshold, target in points:
        figures = pass_figures(run_pass(threshold), in_metres)
        scaled = min(max(figures["MOTA"] / target, 0.0), 100.0)
        curve.append({"threshold": threshold, "target_recall": 100 * target, "sMOTA": scaled} | figures)
    names = {"sAMOTA": "sMOTA", "AMOTA": "MOTA"} | ({} if in_metres else {"AMOTP": "MOTP"})
    return {name: sum(point[key] for point in curve) / RECALL_POINTS for name, key in names.items()} | {"curve": curve}


def sweep_clear(scenes: Sequence[tuple[Scene, np.ndarray]], official: bool, in_metres: bool) -> Figures:
    """The sweep with CLEAR matching, pooled over scenes. Each comes with its tracks' scores, in the caller's order."""
    means = [track_means(scene.tracks, scores[scene.tracks.rows]) for scene, scores in scenes]
    hit_scores = []
    for (scene, _), mean in zip(scenes, means, strict=True):
        chosen = match_clear(scene, official).chosen
        hit_scores.append(mean[scene.pair_track[chosen[chosen >= 0]]])

    def run_pass(threshold: float) -> Tally:
        kept = (scene.keep(tracks=mean >= threshold) for (scene, _), mean in zip(scenes, means, strict=True))
        return pool(count_rows(scene) | count_clear(scene, match_clear(scene, official), official) for scene in kept)

    points = recall_points(np.concatenate(hit_scores), sum(len(scene.truth) for scene, _ in scenes))
    return sweep(points, run_pass, in_metres)
