"""Which rows count: the MOTChallenge benchmarks' rules on distractors, and plain rules for a user's own classes."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

import numpy as np

from mottrack.errors import SettingsError
from mottrack.evaluation.metrics.clear import overlap_gains
from mottrack.evaluation.metrics.matching import match_frames
from mottrack.evaluation.metrics.scene import Scene
from mottrack.formats.rows import Rows

_PEDESTRIAN = 1
_DISTRACTORS = {"MOT16": (2, 7, 8, 12), "MOT17": (2, 7, 8, 12), "MOT20": (2, 6, 7, 8, 12)}
_DISTRACTOR_IOU = 0.5
ALL_CLASSES = ""


def choose_rules(truths: Mapping[str, Rows]) -> dict[str, str]:
    """Each sequence's rules. Only a benchmark's name can make a row vanish that the truth flags as one to score."""
    named = {name: _rules_of_name(name, truth) for name, truth in truths.items()}
    guessed = {name: _rules_of_layout(truth) for name, truth in truths.items() if not named[name]}
    return {name: named[name] or ("plain" if "plain" in guessed.values() else guessed[name]) for name in truths}


def _rules_of_name(name: str, truth: Rows) -> str | None:
    edition = re.match(r"MOT(16|17|20)(?!\d)", name, re.IGNORECASE)
    return f"MOT{edition[1]}" if edition and truth.layout == "mot" and truth.has_classes else None


def _rules_of_layout(truth: Rows) -> str:
    if truth.layout != "mot":
        return "plain"
    if truth.flags is not None and 2 * np.count_nonzero(truth.flags % 1) > len(truth.flags):
        return "plain"  # a tracker's output as the truth: these are scores, which the benchmarks would cut to 0
    if truth.classes is None or truth.flags is None or not truth.has_classes:
        return "MOT15"
    return "MOT17" if (truth.classes[truth.flags != 0] == _PEDESTRIAN).all() else "plain"


def apply_rules(scene: Scene, truth: Rows, rules: str, name: str, left_out: Counter[str]) -> Scene:
    """The scene without the rows that do not count. Adds their numbers to `left_out`, by cause."""
    flags = np.ones(len(scene.truth)) if truth.flags is None else truth.flags[scene.truth.rows]
    scored = flags != 0 if rules == "plain" else abs(flags) >= 1
    left_out["of the truth flagged 0"] += int((~scored).sum())
    if rules not in _DISTRACTORS or not len(scene.truth):
        return scene.keep(truth=scored)
    if truth.classes is None or not truth.has_classes:
        raise SettingsError(
            f"{rules} rules need a class in column 8 of the truth, and {name} has none; use --rules MOT15"
        )
    classes, kept = truth.classes[scene.truth.rows], np.ones(len(scene.tracks), bool)
    distractors = np.isin(classes, _DISTRACTORS[rules])
    if distractors.any():
        partners = scene.partners(match_frames(scene, overlap_gains(scene, _DISTRACTOR_IOU)))[distractors]
        kept[partners[partners >= 0]] = False
    for number, count in zip(*np.unique(classes[scored & (classes != _PEDESTRIAN)], return_counts=True), strict=True):
        left_out[f"of the truth in class {number} (--rules plain scores every class)"] += int(count)
    left_out["of the tracks on distractors"] += int((~kept).sum())
    return scene.keep(scored & (classes == _PEDESTRIAN), kept)


def why_classes_differ(truths: list[Rows], tracks: list[Rows]) -> str | None:
    """Why the classes of the two sides cannot be compared, if they cannot."""
    truths, tracks = ([rows for rows in side if len(rows.frames)] for side in (truths, tracks))
    if not truths or not all(rows.has_classes for rows in truths):
        return "the truth has none"
    if not all(rows.has_classes for rows in tracks):
        return "the tracks have none"
    if len({bool(rows.class_names) for rows in truths + tracks}) > 1:
        return "one side has names and the other only numbers"
    return None


def split_classes(scene: Scene, truth: Rows, tracks: Rows) -> dict[str, Scene]:
    """A scene for each class on either side. Names match without regard to case."""
    first, second = _class_masks(truth, scene.truth.rows), _class_masks(tracks, scene.tracks.rows)
    no_truth, no_tracks = np.zeros(len(scene.truth), bool), np.zeros(len(scene.tracks), bool)
    parts = {name: scene.keep(first.get(name, no_truth), second.get(name, no_tracks)) for name in first | second}
    return parts or {ALL_CLASSES: scene}


def _class_masks(source: Rows, rows: np.ndarray) -> dict[str, np.ndarray]:
    classes = np.full(len(rows), -1) if source.classes is None else source.classes[rows]
    masks: dict[str, np.ndarray] = {}
    for number in np.unique(classes).tolist():
        name = source.class_names.get(number, str(number) if number >= 0 else "none")
        name = unicodedata.normalize("NFKC", name).strip().casefold()
        masks[name] = masks.get(name, False) | (classes == number)
    return masks
