"""Score tracks from files, folders or memory."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from mottrack.errors import MottrackError
from mottrack.evaluation.inputs import Rows, numbering_error
from mottrack.evaluation.mistakes import Mistakes
from mottrack.evaluation.scores import Scores
from mottrack.evaluation.scoring import score_sequences
from mottrack.evaluation.settings import DEFAULT_DISTANCE_M, EvalSettings
from mottrack.formats.box_rows import BoxRows, Role
from mottrack.formats.boxes import read_boxes
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.point_rows import holds_points, read_points
from mottrack.formats.sequences import pair_sequences, sequence_name
from mottrack.formats.settings import ReadSettings
from mottrack.results import TrackLog
from mottrack.settings import build

Source = str | PathLike[str] | TrackLog | BoxRows
Sources = Source | Mapping[str, Source]
_ROLES: tuple[Role, Role] = ("truth", "tracks")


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
    first_truth = next(iter(pairs.values()))[0]
    points = settings.scoring.max_distance_m is not None or _has_positions(first_truth, settings.reading_of("truth"))
    sequences = {}
    for name, sources in progress(pairs.items(), len(pairs), "Reading"):
        second = _load(sources[1], "tracks", points, settings.reading_of("tracks"))
        first = _load(sources[0], "truth", points, settings.reading_of("truth"), second)
        # A table's first frame is a guess, which two tables must share. A tracker often has no row in frame 0.
        guessed = first.layout == second.layout == "table" and settings.reading.first_frame is None
        if guessed and first.first_frame != second.first_frame and len(first.frames) and len(second.frames):
            raise numbering_error(first, second)
        sequences[name] = first, second
    return score_sequences(sequences, settings.scoring, _readings(sequences.values()) + notes)


def _readings(sequences: Collection[tuple[Rows, Rows]]) -> list[str]:
    """Which reading was taken of each side's files."""
    readings = {role: dict.fromkeys(pair[side].reading for pair in sequences) for side, role in enumerate(_ROLES)}
    return [f"Read the {role} as {reading}." for role, found in readings.items() for reading in found if reading]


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


def _has_positions(truth: Any, reading: ReadSettings) -> bool:
    return holds_points(truth, reading) if isinstance(truth, Path) else getattr(truth, "positions", None) is not None


def _load(source: Any, role: Role, points: bool, reading: ReadSettings, tracks: Rows | None = None) -> Rows:
    if isinstance(source, Path) and points:
        source = read_points(source, reading, tracks)
    elif isinstance(source, Path):
        info = find_sequence_info(source) if role == "truth" else None
        source = read_boxes(source, role, reading)
        source = source.replace(frame_count=info.frame_count) if info else source
    rows = Rows.of(source, role, points)
    is_ours = getattr(source, "observed", None) is not None  # mottrack's own tables always count from 1
    return dataclasses.replace(rows, layout="mottrack") if is_ours else rows
