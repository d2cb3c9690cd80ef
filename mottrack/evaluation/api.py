"""Score tracks from files, folders or memory."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from mottrack.errors import MottrackError
from mottrack.evaluation.inputs import Rows
from mottrack.evaluation.mistakes import Mistakes
from mottrack.evaluation.scores import Scores
from mottrack.evaluation.scoring import score_sequences
from mottrack.evaluation.settings import DEFAULT_DISTANCE_M, EvalSettings
from mottrack.formats.box_rows import BoxRows, Role
from mottrack.formats.boxes import read_boxes
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.point_rows import holds_points, read_points
from mottrack.formats.sequences import pair_sequences, sequence_name
from mottrack.results import TrackLog
from mottrack.settings import build

Source = str | PathLike[str] | TrackLog | BoxRows
Sources = Source | Mapping[str, Source]


def evaluate(truth: Sources, tracks: Sources, **settings: Any) -> Scores:
    """HOTA, the CLEAR figures and IDF1, by sequence and pooled.

    Each side is a file, a folder of sequences, a `TrackLog`, or a dict of files or logs by sequence name.
    Settings are the flags of `mottrack eval`, such as `official=True`, `rules="MOT17"` or `iou=0.5`.
    """
    return score(truth, tracks, build(EvalSettings, settings))


def evaluate_points(
    truth: Sources, tracks: Sources, max_distance_m: float = DEFAULT_DISTANCE_M, **settings: Any
) -> Scores:
    """As `evaluate`, by the distance between positions, with GOSPA and the RMSE of position and velocity."""
    return evaluate(truth, tracks, max_distance_m=max_distance_m, **settings)


def find_mistakes(truth: Source, tracks: Source, **settings: Any) -> Mistakes:
    """The misses, false rows and switches of one sequence. `Scores.mistakes` has the same, without a second run."""
    found = evaluate(truth, tracks, **settings).mistakes
    if len(found) > 1:
        raise MottrackError(f"found {len(found)} sequences; use evaluate(...).mistakes for more than one")
    return next(iter(found.values()))


def score(
    truth: Sources,
    tracks: Sources,
    settings: EvalSettings,
    progress: Callable[[Any, int, str], Iterable[Any]] = lambda items, total, label: items,
) -> Scores:
    pairs, notes = _pair(truth, tracks)
    points = settings.scoring.max_distance_m is not None or _has_positions(next(iter(pairs.values()))[0])
    sequences = {
        name: (_load(first, "truth", points, settings), _load(second, "tracks", points, settings))
        for name, (first, second) in progress(pairs.items(), len(pairs), "Reading")
    }
    return score_sequences(sequences, settings.scoring, notes)


def _pair(truth: Any, tracks: Any) -> tuple[Mapping[str, tuple[Any, Any]], list[str]]:
    if isinstance(truth, Mapping) or isinstance(tracks, Mapping):
        if not (isinstance(truth, Mapping) and isinstance(tracks, Mapping) and truth and truth.keys() == tracks.keys()):
            raise MottrackError("give the truth and the tracks as two dicts with the same sequence names, or neither")
        return {str(name): (_as_path(truth[name]), _as_path(tracks[name])) for name in truth}, []
    truth, tracks = _as_path(truth), _as_path(tracks)
    if isinstance(truth, Path) and isinstance(tracks, Path):
        return pair_sequences(truth, tracks)
    path = truth if isinstance(truth, Path) else getattr(truth, "path", None)
    return {sequence_name(path) if path else "sequence": (truth, tracks)}, []


def _as_path(source: Any) -> Any:
    if isinstance(source, str | PathLike):
        return Path(source).expanduser()
    if not hasattr(source, "frames"):
        raise MottrackError(f"cannot score a {type(source).__name__}; give a path or a TrackLog")
    return source


def _has_positions(truth: Any) -> bool:
    return holds_points(truth) if isinstance(truth, Path) else getattr(truth, "positions", None) is not None


def _load(source: Any, role: Role, points: bool, settings: EvalSettings) -> Rows:
    if not isinstance(source, Path):
        return Rows.of(source, role, points)
    reading = settings.reading
    if role == "tracks" and settings.tracks_first_frame is not None:
        reading = dataclasses.replace(reading, first_frame=settings.tracks_first_frame)
    if points:
        return Rows.of(read_points(source, reading.first_frame), role, points)
    # A layout that records its own frames, such as a YOLO folder, leaves out the empty ones at the end.
    info = find_sequence_info(source) if role == "truth" else None
    return Rows.of(read_boxes(source, role, reading).replace(frame_count=info and info.frame_count), role, points)
