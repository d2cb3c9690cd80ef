"""Score sequences that are in memory: apply the rules, run every metric, and pool by sequence and by class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mottrack.evaluation.coverage import outside_regions, unlabelled_rows, why_few_match
from mottrack.evaluation.inputs import check_frames, checked_side
from mottrack.evaluation.metrics.clear import Matches, clear_figures, count_clear, count_rows, match_clear
from mottrack.evaluation.metrics.gospa import count_errors, count_gospa, point_figures
from mottrack.evaluation.metrics.hota import count_hota, hota_figures
from mottrack.evaluation.metrics.identity import count_identity, identity_figures
from mottrack.evaluation.metrics.scene import Scene, box_scene, point_scene
from mottrack.evaluation.metrics.sweep import sweep_clear
from mottrack.evaluation.metrics.tally import Figures, Tally, pool
from mottrack.evaluation.mistakes import collect_mistakes
from mottrack.evaluation.rules import ALL_CLASSES, apply_rules, choose_rules, split_classes, why_classes_differ
from mottrack.evaluation.scores import Scores
from mottrack.evaluation.settings import DEFAULT_DISTANCE_M, ScoreSettings
from mottrack.formats.rows import Rows
from mottrack.formats.tracks.points import PointRows
from mottrack.report import plural

_BOX_COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "IDSW", "FP", "FN", "Frag", "MT", "ML")
_ERRORS = ("GOSPA", "position_RMSE", "velocity_RMSE")
_POINT_COLUMNS = (*_ERRORS, "HOTA", "MOTA", "IDF1", "IDSW", "FP", "FN", "Frag", "MT", "ML")


@dataclass(frozen=True, eq=False)
class _Part:
    """One class of one sequence. The scene and its scores are kept only for the recall sweep."""

    sequence: str
    label: str
    tally: Tally
    scored_scene: tuple[Scene, np.ndarray] | None


def score_sequences(sequences: Mapping[str, tuple[Rows, Rows]], settings: ScoreSettings, notes: list[str]) -> Scores:
    """`sequences` holds the truth and the tracks of each."""
    truths = {name: truth for name, (truth, _) in sequences.items()}
    points = isinstance(next(iter(truths.values())), PointRows)
    rules = choose_rules(truths) if settings.rules == "auto" else dict.fromkeys(truths, settings.rules)
    plain = [sequences[name] for name in sequences if rules[name] == "plain"]
    obstacle = why_classes_differ([truth for truth, _ in plain], [tracks for _, tracks in plain])
    by_class = not (obstacle or settings.ignore_classes)

    parts, mistakes, frames, left_out = [], {}, {}, Counter[str]()
    findings: list[str] = []
    for name, (truth, tracks) in sequences.items():
        whole = _scene(truth, tracks, settings)
        scene = outside_regions(apply_rules(whole, truth, rules[name], name, left_out), truth, tracks, left_out)
        if cause := why_few_match(whole, truth, tracks):
            findings.append(f"In {name}, hardly any track meets the truth: {cause}.")
        if coverage := unlabelled_rows(truth, tracks):
            unlabelled, extent = coverage
            outcome = "--official counts the tracks in the others as false" if settings.official else "only those count"
            findings.append(f"The truth of {name} covers only {extent}; {outcome}.")
            scene = scene if settings.official else scene.keep(tracks=~unlabelled[scene.tracks.rows])
        scenes = split_classes(scene, truth, tracks) if by_class and rules[name] == "plain" else {ALL_CLASSES: scene}
        matched = []
        for label, scene in scenes.items():
            matches, tally = _count(scene, truth, tracks, settings.official)
            parts.append(_Part(name, label, tally, (scene, _scores_of(tracks)) if settings.amota else None))
            matched.append((scene, matches))
        mistakes[name] = collect_mistakes(truth, tracks, whole.truth.rows, matched)
        frames[name] = _frame_count(truth, tracks)

    def figures(chosen: Iterable[_Part], frame_count: int) -> Figures:
        return _figures(list(chosen), frame_count, settings.official, points)

    all_frames = sum(frames.values())
    by_sequence = {name: figures((p for p in parts if p.sequence == name), frames[name]) for name in sequences}
    labels = sorted(
        {part.label for part in parts} - {ALL_CLASSES}, key=lambda label: (len(label) * label.isdigit(), label)
    )
    classes = {label: figures((p for p in parts if p.label == label), all_frames) for label in labels}
    notes = [_describe(rules, settings, points), *notes, *findings]
    notes += [f"Left out {plural(count, 'row')} {cause}." for cause, count in left_out.items() if count]
    if obstacle and not settings.ignore_classes and any(truth.has_classes for truth, _ in plain):
        notes.append(f"Classes are not compared, because {obstacle}.")
    if len(classes) > 1 and not any(row["truth_rows"] and row["track_rows"] for row in classes.values()):
        notes.append("No class is in both the truth and the tracks. `eval --ignore-classes` scores them as one.")
    if empty := [name for name, row in by_sequence.items() if not row["truth_rows"]]:
        notes.append(f"No truth to score in {', '.join(empty)}: every track there is false.")
    swept = ("sAMOTA", "AMOTA", "AMOTP")[: 3 - points] if settings.amota else ()
    gate = {"max_distance_m": settings.max_distance_m or DEFAULT_DISTANCE_M} if points else {"iou": settings.iou}
    return Scores(
        overall=figures(parts, all_frames),
        sequences=by_sequence,
        classes=classes if len(classes) > 1 else {},
        protocol={"matching": "TrackEval" if settings.official else "motmetrics", "rules": rules, **gate},
        notes=notes,
        columns=(_POINT_COLUMNS if points else _BOX_COLUMNS) + swept,
        headline=(_ERRORS if points else ()) + ("HOTA", "MOTA", "IDF1", "IDSW", "FP", "FN") + swept[:1],
        mistakes=mistakes,
    )


def _scene(truth: Rows, tracks: Rows, settings: ScoreSettings) -> Scene:
    truth_side, track_side = checked_side(truth), checked_side(tracks)
    check_frames(truth, tracks)
    if not isinstance(truth, PointRows):
        return box_scene(truth_side, truth.shapes, track_side, tracks.shapes, settings.iou)
    axes, reach_m = min(truth.shapes.shape[1], tracks.shapes.shape[1]), settings.max_distance_m or DEFAULT_DISTANCE_M
    return point_scene(truth_side, truth.shapes[:, :axes], track_side, tracks.shapes[:, :axes], reach_m)


def _count(scene: Scene, truth: Rows, tracks: Rows, official: bool) -> tuple[Matches, Tally]:
    if official:
        matches = match_clear(scene, official)
        tally = count_clear(scene, matches, official)
    else:
        from mottrack.evaluation.metrics.accumulator import accumulate  # brings in motmetrics and pandas

        matches, tally = accumulate(scene)
    tally |= count_rows(scene) | count_hota(scene) | count_identity(scene, official)
    if isinstance(truth, PointRows):
        tally |= count_gospa(scene) | count_errors(scene, matches.chosen, truth.velocities, tracks.velocities)
    return matches, tally


def _figures(parts: list[_Part], frame_count: int, official: bool, points: bool) -> Figures:
    tally = pool(part.tally for part in parts) | {"frames": frame_count}
    figures = hota_figures(tally) | clear_figures(tally, points) | identity_figures(tally)
    figures |= point_figures(tally) if points else {}
    figures |= {name: tally[name] for name in ("frames", "objects", "tracks", "truth_rows", "track_rows")}
    scenes = [part.scored_scene for part in parts if part.scored_scene]
    return figures | sweep_clear(scenes, official, points) if scenes else figures


def _scores_of(tracks: Rows) -> np.ndarray:
    if tracks.scores is None:
        return np.ones(len(tracks.frames))
    if not np.isfinite(tracks.scores).all():
        raise tracks.error(int(np.isfinite(tracks.scores).argmin()), "the recall sweep needs a number as the score")
    return tracks.scores


def _frame_count(truth: Rows, tracks: Rows) -> int:
    """The sequence's length if it is known, else the span of the rows."""
    frames = np.concatenate([truth.frames, tracks.frames])
    return truth.frame_count or (int(np.ptp(frames)) + 1 if len(frames) else 0)


def _describe(rules: Mapping[str, str], settings: ScoreSettings, points: bool) -> str:
    used = Counter(rules.values())
    names = [
        f"{name} rules" + (f" ({count} of {len(rules)} sequences)" if len(used) > 1 else "")
        for name, count in used.items()
    ]
    matching = "as TrackEval does" if settings.official else "by motmetrics"
    gate = f"within {settings.max_distance_m or DEFAULT_DISTANCE_M:g} m" if points else f"at IoU {settings.iou:g}"
    return f"Scored under {', '.join(names)}, matched {matching} {gate}." + ("" if points else " MOTP is mean IoU.")
