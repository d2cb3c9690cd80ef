"""AB3DMOT's evaluation of one class on KITTI: what it ignores, and how it counts switches."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mottrack.evaluation.inputs import checked_side
from mottrack.evaluation.metrics.matching import assign, most_pairs
from mottrack.evaluation.metrics.scene import Scene, Side, box_scene, overlapping, squares
from mottrack.evaluation.metrics.sweep import pass_figures, recall_points, sweep, track_means
from mottrack.evaluation.metrics.tally import Figures, Tally, percent
from mottrack.evaluation.settings import AmotaSettings
from mottrack.formats.boxes3d.kitti import DONT_CARE
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.geometry.boxes3d import LENGTH, WIDTH, pair_ious
from mottrack.limits import MAX_FRAME

CLASSES = ("Car", "Pedestrian", "Cyclist")
_NEIGHBOURS = {"car": ("van",), "pedestrian": ("person_sitting",)}
_LEAST_HEIGHT_PX = 25


def score_kitti(truths: Sequence[Rows3D], results: Sequence[Rows3D], name: str, settings: AmotaSettings) -> Figures:
    """The averages over recall, and the figures at the threshold with the best MOTA, pooled over the sequences."""
    passes = _Passes(truths, results, name, settings)
    unfiltered = passes.run(-math.inf)
    averages = sweep(recall_points(passes.hit_scores, unfiltered["TP"] + unfiltered["FN"]), passes.run)
    best = max(averages["curve"], key=lambda point: point["MOTA"], default=None)
    threshold = best["threshold"] if best and best["MOTA"] > 0 else None
    tally = passes.run(-math.inf if threshold is None else threshold)
    shares = {kind: percent(tally[kind], tally["objects"]) for kind in ("MT", "PT", "ML")}
    curve = averages.pop("curve")
    counts = {"threshold": threshold, "truth_rows": tally["truth_rows"], "curve": curve}
    return averages | pass_figures(tally) | shares | counts


class _Passes:
    """All sequences end to end, as one scene. The published script carries two things from pass to pass: scores that
    it averages again each time, and the mark that a box was once matched."""

    def __init__(self, truths: Sequence[Rows3D], results: Sequence[Rows3D], name: str, settings: AmotaSettings) -> None:
        neighbours = _NEIGHBOURS.get(name.lower(), ())
        (truth, truth_side), (tracks, track_side) = (
            _end_to_end([_checked(rows.take(rows.named(name, *neighbours)), settings) for rows in side])
            for side in (truths, results)
        )
        if settings.overlap == "2d":
            self.scene = box_scene(truth_side, truth.image_boxes, track_side, tracks.image_boxes, settings.iou)
        else:
            self.scene = _volume_scene(truth_side, truth.boxes, track_side, tracks.boxes, settings.iou)
        regions = _end_to_end([rows.take(rows.named(DONT_CARE)) for rows in truths])
        self.ignored = (truth.hard | truth.named(*neighbours))[truth_side.rows]
        self.excusable = tracks.named(*neighbours)[track_side.rows] | _unlabelled(tracks, track_side, *regions)
        self.gains = most_pairs(self.scene, self.scene.distance <= self.scene.greatest_distance)
        self.scores, self.hit_scores = tracks.scores[track_side.rows], np.empty(0)
        self.as_published = settings.as_published

    def run(self, threshold: float) -> Tally:
        scene, means = self.scene, track_means(self.scene.tracks, self.scores)
        kept = means >= threshold
        chosen = assign(scene.pair_starts, scene.pair_track, self.gains * kept[scene.pair_track], len(scene.tracks))
        partners = scene.partners(chosen)
        hits, free = partners[partners >= 0], kept.copy()
        free[hits], self.hit_scores = False, means[hits]
        if self.as_published:
            self.scores, self.excusable[hits] = means, False
        order = scene.truth.by_label
        held = np.append(scene.tracks.labels, -1)[partners]
        return _follow(scene.truth.labels[order], held[order], self.ignored[order]) | {
            "truth_rows": int((~self.ignored).sum()),
            "TP": len(hits),
            "FN": int(((partners < 0) & ~self.ignored).sum()),
            "FP": int((free & ~self.excusable).sum()),
            "distance": float(scene.distance[chosen[chosen >= 0]].sum()),
        }


def _checked(rows: Rows3D, settings: AmotaSettings) -> Rows3D:
    if settings.overlap == "3d":
        rows.check_boxes()
    checked_side(rows.replace(boxes=rows.image_boxes) if settings.overlap == "2d" else rows)
    return rows


def _end_to_end(sequences: Sequence[Rows3D]) -> tuple[Rows3D, Side]:
    rows = Rows3D.concatenate(sequences)
    index = np.repeat(np.arange(len(sequences)), [len(part) for part in sequences])
    labels = np.unique(rows.ids, return_inverse=True)[1]
    return rows, Side.of(rows.frames + index * MAX_FRAME, labels + index * len(rows))


def _volume_scene(truth: Side, truth_boxes: np.ndarray, tracks: Side, track_boxes: np.ndarray, iou: float) -> Scene:
    first, second = truth_boxes[truth.rows], track_boxes[tracks.rows]
    reach = [squares(boxes, np.hypot(boxes[:, LENGTH], boxes[:, WIDTH])[:, None] / 2) for boxes in (first, second)]
    pairs = overlapping(truth, reach[0], tracks, reach[1])
    overlap = pair_ious(first, second, *pairs)
    return Scene(truth, tracks, *pairs, overlap, 1 - overlap, iou, 1 - iou)


def _unlabelled(tracks: Rows3D, side: Side, regions: Rows3D, region_side: Side) -> np.ndarray:
    """Which boxes are too low in the image to have been labelled, or lie mostly inside one DontCare region."""
    boxes, covers = tracks.image_boxes[side.rows], regions.image_boxes[region_side.rows]
    rows, others = overlapping(side, np.nan_to_num(boxes), region_side, covers)
    shared = np.minimum(boxes[rows, 2:], covers[others, 2:]) - np.maximum(boxes[rows, :2], covers[others, :2])
    sizes = boxes[:, 2:] - boxes[:, :2]
    unlabelled = abs(sizes[:, 1]) <= _LEAST_HEIGHT_PX
    unlabelled[rows[shared.prod(axis=1) > 0.5 * sizes[rows].prod(axis=1)]] = True
    return unlabelled


def _follow(objects: np.ndarray, held: np.ndarray, ignored: np.ndarray) -> Tally:
    """Rows come object by object in time order; `held` is the matched track or -1.

    Unlike CLEAR, a new id after a miss is no switch, and an ignored row wipes the memory of the last track.
    """
    first, last = np.diff(objects, prepend=-1) != 0, np.diff(objects, append=-1) != 0
    matched, before, after = held >= 0, np.roll(held, 1), np.roll(held, -1)
    latest = np.maximum.accumulate(np.where(first | ignored | matched, np.arange(len(held)), 0))
    remembered = np.roll(np.where(ignored & ~first, -1, held)[latest], 1)
    goes_on = matched & ~ignored & ~first
    counted = np.bincount(objects, ~ignored)
    coverage = np.bincount(objects, goes_on | (first & matched))[counted > 0] / counted[counted > 0]
    return {
        "IDSW": int((goes_on & (remembered >= 0) & (before >= 0) & (held != remembered)).sum()),
        "Frag": int((goes_on & (held != before) & (last | ((remembered >= 0) & (after >= 0)))).sum()),
        "MT": int((coverage > 0.8).sum()),
        "PT": int(((coverage >= 0.2) & (coverage <= 0.8)).sum()),
        "ML": int((coverage < 0.2).sum()),
        "objects": len(coverage),
    }
