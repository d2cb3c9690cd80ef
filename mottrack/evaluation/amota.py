"""Score 3D tracks over recall, by the protocol that goes with their files: KITTI text or nuScenes JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.evaluation.kitti import CLASSES, score_kitti
from mottrack.evaluation.metrics.tally import Figures
from mottrack.evaluation.nuscenes import averaged_and_filled, in_scope, score_nuscenes
from mottrack.evaluation.scores import Scores
from mottrack.evaluation.settings import AmotaSettings
from mottrack.formats.boxes3d.kitti import DONT_CARE, find_sequences, read_kitti
from mottrack.formats.boxes3d.nuscenes import (
    BICYCLE_RACK,
    RANGES_M,
    Document,
    decode,
    is_around_origin,
    order_samples,
    rows_of,
)
from mottrack.formats.boxes3d.nuscenes_tables import read_scenes
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.formats.sequences import listed
from mottrack.keywords import AmotaKeywords
from mottrack.results import TrackLog
from mottrack.settings import build, spells_out

Source = str | PathLike[str] | TrackLog | Mapping[str, TrackLog]
_KITTI_COLUMNS = ("sAMOTA", "AMOTA", "AMOTP", "MOTA", "MOTP", "IDS", "FRAG", "FP", "FN", "MT", "ML")
_NUSCENES_COLUMNS = ("AMOTA", "AMOTP", "MOTAR", "MOTA", "MOTP", "Recall", "IDS", "FRAG", "FP", "FN", "MT", "ML")


@spells_out(AmotaSettings)
def evaluate_amota(truth: Source, tracks: Source, **settings: Unpack[AmotaKeywords]) -> Scores:
    """sAMOTA, AMOTA and AMOTP by class, with the CLEAR figures at the best threshold.

    Each side is a KITTI file or folder, a `TrackLog` of 3D boxes, or a dict of logs by sequence name. Tracks in a
    .json file are scored by the nuScenes protocol. Settings are the flags of `mottrack eval3d`, such as
    `classes="Car"`, `iou=0.5` or `as_published=True`.
    """
    return score_3d(truth, tracks, build(AmotaSettings, settings))


def score_3d(truth: Source, tracks: Source, settings: AmotaSettings) -> Scores:
    if isinstance(tracks, str | PathLike) and Path(tracks).suffix.lower() == ".json":
        if not isinstance(truth, str | PathLike):
            raise MottrackError("nuScenes results need a JSON file or the data set's folder as their truth")
        return _score_json(Path(truth).expanduser(), Path(tracks).expanduser(), settings)
    return _score_text(truth, tracks, settings)


def _score_text(truth: Source, tracks: Source, settings: AmotaSettings) -> Scores:
    truths, results = _sources(truth), _sources(tracks)
    if not truths:
        raise InputError(str(truth), None, "holds no sequences; expected a KITTI label file, NAME.txt, for each")
    if len(truths) == len(results) == 1 and (_is_one(truth) or _is_one(tracks)):
        results = dict(zip(truths, results.values(), strict=True))
    if missing := [name for name in truths if name not in results]:
        place = tracks if isinstance(tracks, str | PathLike) else "tracks"
        raise InputError(place, None, f"has no result for {listed(missing)}; an empty file stands for no tracks")
    labels = [_load(truths[name], "truth") for name in truths]
    found = [_load(results[name], "tracks") for name in truths]
    names, unscored = _choose_classes(labels, found, CLASSES, settings)

    mode, overlap, iou = "as published" if settings.as_published else "stateless", settings.overlap, settings.iou
    notes = [f"Scored by AB3DMOT's protocol, {mode}, at {overlap.upper()} IoU {iou:g}. MT and ML are in percent."]
    if extra := [name for name in results if name not in truths]:
        notes.append(f"Not scored, for want of truth: {listed(extra)}.")
    heights = np.concatenate([rows.image_boxes[:, 3] - rows.image_boxes[:, 1] for rows in found])
    if overlap == "3d" and len(heights) and not heights.any():  # the reference would excuse every false box as too low
        notes.append("The tracks' image boxes are placeholders, so no false box is excused by its size or place.")
        found = [dataclasses.replace(rows, image_boxes=rows.image_boxes * np.nan) for rows in found]
    protocol = {"name": "AB3DMOT", "mode": mode, "overlap": overlap, "iou": iou, "sequences": [*truths]}
    classes = {name: score_kitti(labels, found, name, settings) for name in names}
    return _scores(classes, protocol, notes + unscored, _KITTI_COLUMNS)


def _is_one(source: Source) -> bool:
    """Whether the user named a single sequence, which then needs no matching name."""
    return isinstance(source, TrackLog) or (not isinstance(source, Mapping) and Path(source).is_file())


def _sources(source: Source) -> Mapping[str, TrackLog | list[Path]]:
    if isinstance(source, str | PathLike):
        if Path(source).suffix.lower() == ".json":
            raise InputError(source, None, "is nuScenes truth, so the tracks must be a .json file too")
        return find_sequences(Path(source).expanduser())
    return source if isinstance(source, Mapping) else {"sequence": source}


def _load(source: TrackLog | list[Path], role: str) -> Rows3D:
    return Rows3D.of_log(source, role) if isinstance(source, TrackLog) else read_kitti(source)


def _score_json(truth_path: Path, tracks_path: Path, settings: AmotaSettings) -> Scores:
    if settings != AmotaSettings(classes=settings.classes):
        raise SettingsError(
            "--overlap, --iou and --as-published belong to KITTI's protocol, and these tracks are nuScenes JSON"
        )
    results = decode(tracks_path, Document).results
    document = read_scenes(truth_path, results.keys(), with_truth=True)
    samples = order_samples(truth_path, document)
    if missing := [token for token in samples.tokens if token not in results]:
        raise InputError(
            tracks_path, None, f"has no result for the sample {listed(missing, 2)}; [] stands for no tracks"
        )
    truth = rows_of(truth_path, document.results, samples, with_ids=True)
    tracks = rows_of(tracks_path, results, samples, with_ids=True)
    if len(unknown_rows := np.flatnonzero(~tracks.named(*RANGES_M, BICYCLE_RACK))):
        row = int(unknown_rows[0])
        raise tracks.error(row, f"the class is {tracks.names[row]}; nuScenes tracks {', '.join(RANGES_M)}")
    truth, tracks, notes = _filtered(truth, tracks, samples.ego)
    truth, tracks = averaged_and_filled(truth, samples), averaged_and_filled(tracks, samples)
    names, _ = _choose_classes([truth], [truth], RANGES_M, settings)  # a class that the tracks lack scores 0
    classes = {name: score_nuscenes(truth.take(truth.named(name)), tracks.take(tracks.named(name))) for name in names}
    notes.insert(0, "Scored by the nuScenes protocol, within 2 m. AMOTP and MOTP are in metres; lower is better.")
    return _scores(classes, {"name": "nuScenes", "sequences": [*samples.scenes]}, notes, _NUSCENES_COLUMNS)


def _filtered(truth: Rows3D, tracks: Rows3D, ego: np.ndarray) -> tuple[Rows3D, Rows3D, list[str]]:
    """The rows that nuScenes scores, and notes on the rest."""
    notes = []
    if np.isnan(ego).all() and is_around_origin(truth):
        notes.append("The truth gives no ego_translation, so ranges are measured from the origin.")
        ego = np.zeros_like(ego)
    elif unknown := int(np.isnan(ego[:, 0]).sum()):
        notes.append(f"The truth gives no ego_translation for {unknown:,} samples, so ranges are not filtered there.")
    labelled, found = in_scope(truth, truth, ego), in_scope(tracks, truth, ego)
    dropped_truth, dropped_tracks = (~labelled & ~truth.named(BICYCLE_RACK)).sum(), (~found).sum()
    if dropped_truth or dropped_tracks:
        notes.append(
            f"Left out {dropped_truth:,} boxes of the truth and {dropped_tracks:,} of the tracks: "
            "out of range, without returns, in a rack, or of another class."
        )
    return truth.take(labelled), tracks.take(found), notes


def _class_names(side: Sequence[Rows3D]) -> dict[str, str]:
    """Each class as it is spelled, by its name in lower case."""
    names = sorted({name for rows in side for name in set(rows.names.tolist())})
    return {name.lower(): name for name in names if name.lower() != DONT_CARE.lower()}


def _choose_classes(
    truths: Sequence[Rows3D], results: Sequence[Rows3D], usual: Collection[str], settings: AmotaSettings
) -> tuple[list[str], list[str]]:
    """The classes to score, as the truth spells them, and notes on the others."""
    labelled, tracked = _class_names(truths), _class_names(results)
    asked = list(dict.fromkeys(name.lower() for names in settings.classes for name in names))
    if not labelled or not set(asked) <= labelled.keys():
        absent = next((f" of the class {name}" for name in asked if name not in labelled), "")
        present = f"; it has {listed(labelled.values(), 10)}" if labelled else ""
        raise SettingsError(f"the truth has no boxes{absent}{present}")
    standard = [name.lower() for name in usual if name.lower() in labelled] or list(labelled)
    shared = [name for name in standard if name in tracked] or [name for name in labelled if name in tracked]
    chosen = asked or shared or standard
    others = [] if asked else [name for key, name in tracked.items() if key not in chosen]
    return [labelled[name] for name in chosen], [f"Not scored as classes: {listed(others)}."] if others else []


def _scores(classes: dict[str, Figures], protocol: dict[str, Any], notes: list[str], columns: Sequence[str]) -> Scores:
    """Overall, counts are summed and the other figures are the plain mean over classes."""
    overall = dict(next(iter(classes.values())))
    if len(classes) > 1:
        del overall["curve"], overall["threshold"]
        overall = {name: _combined([figures[name] for figures in classes.values()]) for name in overall}
    headline = [*columns[:4], "IDS"]
    return Scores(overall=overall, classes=classes, protocol=protocol, notes=notes, columns=columns, headline=headline)


def _combined(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return sum(known) if isinstance(known[0], int) else sum(known) / len(known)
