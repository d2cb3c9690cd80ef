"""The nuScenes tracking protocol: a range filter, filled gaps, centre distance, and MOTAR over recall."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from mottrack.evaluation.metrics.clear import count_clear, count_rows, match_clear
from mottrack.evaluation.metrics.scene import Scene, Side, overlapping, point_scene, squares
from mottrack.evaluation.metrics.sweep import RECALL_POINTS, pass_figures
from mottrack.evaluation.metrics.tally import Figures, percent
from mottrack.formats.boxes3d.nuscenes import BICYCLE_RACK, RANGES_M, Samples
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.geometry.boxes3d import LENGTH, YAW

_REACH_M, _SAMPLE_S = 2.0, 0.5
_TARGETS = np.linspace(0.1, 1, RECALL_POINTS).round(12)


def in_scope(rows: Rows3D, truth: Rows3D, ego: np.ndarray) -> np.ndarray:
    """Which rows are scored: in range of the vehicle, if its place is known; with returns; and not parked in a rack."""
    limits = np.zeros(len(rows))
    for name, range_m in RANGES_M.items():
        limits[rows.named(name)] = range_m
    kept = (np.nan_to_num(np.hypot(*(rows.boxes[:, :2] - ego[rows.frames]).T)) < limits) & (rows.points != 0)
    racks, cycles = truth.take(truth.named(BICYCLE_RACK)), np.flatnonzero(rows.named("bicycle", "motorcycle"))
    rack_side, side = Side.of(racks.frames, racks.ids), Side.of(rows.frames[cycles], cycles)
    boxes, cycles = racks.boxes[rack_side.rows], cycles[side.rows]
    reach = boxes[:, LENGTH:].max(axis=1, keepdims=True)
    near, rack = overlapping(side, squares(rows.boxes[cycles], 0.0), rack_side, squares(boxes, reach))
    dx, dy, dz = (rows.boxes[cycles[near], :3] - boxes[rack, :3]).T
    cos, sin = np.cos(boxes[rack, YAW]), np.sin(boxes[rack, YAW])
    offsets = np.column_stack([cos * dx + sin * dy, cos * dy - sin * dx, dz])
    kept[cycles[near[(abs(offsets) <= boxes[rack, LENGTH:] / 2).all(axis=1)]]] = False
    return kept


def averaged_and_filled(rows: Rows3D, samples: Samples) -> Rows3D:
    """Each track with its mean score, and a box in every sample of its span."""
    order = np.lexsort((rows.frames, rows.ids))
    scores = np.empty(len(rows))
    for track in np.split(order, np.flatnonzero(np.diff(rows.ids[order])) + 1) if len(rows) else []:
        scores[track] = rows.scores[track].mean()  # thresholds meet these exactly, so sum them as the devkit does
    rows = dataclasses.replace(rows, scores=scores)
    missing = np.where(np.diff(rows.ids[order]) == 0, np.diff(rows.frames[order]) - 1, 0)
    gaps = np.repeat(np.arange(len(missing)), missing)
    earlier, later = rows.take(order[gaps]), rows.take(order[gaps + 1])
    frames = earlier.frames + 1 + np.arange(len(gaps)) - np.searchsorted(gaps, gaps)
    times = samples.times_us
    # The devkit gives the later box the weight that belongs to the earlier, and published figures depend on it.
    weight = (times[later.frames] - times[frames]) / (times[later.frames] - times[earlier.frames])
    boxes = (1 - weight[:, None]) * earlier.boxes + weight[:, None] * later.boxes
    filled = dataclasses.replace(
        later, frames=frames, boxes=boxes, scores=(1 - weight) * earlier.scores + weight * later.scores
    )
    return Rows3D.concatenate([rows, filled])


def score_nuscenes(truth: Rows3D, tracks: Rows3D) -> Figures:
    """One class, from rows that are filtered and filled."""
    sides = Side.of(truth.frames, truth.ids), Side.of(tracks.frames, tracks.ids)
    scene = point_scene(sides[0], truth.boxes[:, :2], sides[1], tracks.boxes[:, :2], math.nextafter(_REACH_M, 0))
    scores, matches = tracks.scores[scene.tracks.rows], match_clear(scene, official=False)
    hit_scores = np.sort(scores[scene.partners(matches.chosen)[(matches.chosen >= 0) & ~matches.switch]])[::-1]
    recalls = np.arange(1, len(hit_scores) + 1) / max(len(truth), 1)
    targets = _TARGETS[: np.searchsorted(_TARGETS, recalls.max(initial=0), side="right")]
    thresholds = np.interp(targets, recalls, hit_scores).tolist() if len(targets) else []
    passes = {threshold: _run_pass(scene.keep(tracks=scores >= threshold)) for threshold in set(thresholds)}
    curve = [
        {"threshold": threshold, "target_recall": 100 * target} | passes[threshold]
        for threshold, target in zip(thresholds, targets.tolist(), strict=True)
    ]
    best = max(reversed(curve), key=lambda point: point["MOTA"]) if curve else {"threshold": None} | _run_pass(scene)
    return {
        "AMOTA": sum(point["MOTAR"] for point in curve) / RECALL_POINTS,
        "AMOTP": _REACH_M + sum(point["MOTP"] - _REACH_M for point in curve) / RECALL_POINTS,
        **{name: value for name, value in best.items() if name != "target_recall"},
        "truth_rows": len(truth),
        "curve": curve,
    }


def _run_pass(scene: Scene) -> Figures:
    matches = match_clear(scene, official=False)
    tally = count_rows(scene) | count_clear(scene, matches, official=False)
    figures, steady = pass_figures(tally, in_metres=True), tally["TP"] - tally["IDSW"]
    return figures | _delays(scene, matches.chosen >= 0) | {
        "MOTAR": max(0.0, percent(steady - tally["FP"], steady)),
        "MOTA": max(0.0, figures["MOTA"]),
        "MOTP": figures["MOTP"] if tally["TP"] else _REACH_M,
        "TP": steady,
        "MT": tally["MT"],
        "ML": tally["ML"],
        "FAF": percent(tally["FP"], len(np.union1d(scene.truth.frames, scene.tracks.frames))),
    }  # fmt: skip


def _delays(scene: Scene, matched: np.ndarray) -> Figures:
    """Of the objects that were found, the mean time until then (TID) and the mean longest gap (LGD), in seconds."""
    order = scene.truth.by_label
    objects, matched, places = scene.truth.labels[order], matched[order], np.arange(len(order))
    starts = np.flatnonzero(np.diff(objects, prepend=-1))
    if not matched.any():
        return {"TID": None, "LGD": None}
    born = np.searchsorted(objects, objects)
    gap = places - np.maximum.accumulate(np.where(matched, places, born - 1))
    wait = np.minimum.reduceat(np.where(matched, places - born, len(order)), starts)
    found = wait < len(order)
    longest = np.maximum.reduceat(gap, starts)
    return {"TID": _SAMPLE_S * float(wait[found].mean()), "LGD": _SAMPLE_S * float(longest[found].mean())}
