"""Score tracks from files, folders or memory."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from mottrack.errors import MottrackError
from mottrack.evaluation.inputs import numbering_error
from mottrack.evaluation.scores import Scores
from mottrack.evaluation.scoring import score_sequences
from mottrack.evaluation.settings import DEFAULT_DISTANCE_M, EvalSettings
from mottrack.formats.boxes.read import read_boxes
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Role, Rows
from mottrack.formats.sequences import find_sequence_info, pair_sequences, sequence_name
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.filters import refuse_unused
from mottrack.formats.tracks.points import PointRows, holds_points, read_points
from mottrack.keywords import EvalKeywords
from mottrack.report import Progress, no_progress
from mottrack.results import TrackLog
from mottrack.settings import build, refuse_given, spells_out

Source = str | PathLike[str] | TrackLog | BoxRows
Sources = Source | Mapping[str, Source]
_ROLES: tuple[Role, Role] = ("truth", "tracks")


@spells_out(EvalSettings)
def evaluate(
    truth: Sources, tracks: Sources, *, max_distance_m: float | None = None, **settings: Unpack[EvalKeywords]
) -> Scores:
    """HOTA, the CLEAR figures and IDF1, by sequence and pooled.

    Each side is a file, a folder of sequences, a `TrackLog`, or a dict of files or logs by sequence name.
    Settings are the flags of `mottrack eval`, such as `official=True`, `rules="MOT17"` or `iou=0.5`.
    """
    return score(truth, tracks, build(EvalSettings, {**settings, "max_distance_m": max_distance_m}))


@spells_out(EvalSettings)
def evaluate_points(
    truth: Sources, tracks: Sources, max_distance_m: float = DEFAULT_DISTANCE_M, **settings: Unpack[EvalKeywords]
) -> Scores:
    """As `evaluate`, by the distance between positions, with GOSPA and the RMSE of position and velocity."""
    return evaluate(truth, tracks, max_distance_m=max_distance_m, **settings)


def score(
    truth: Sources,
    tracks: Sources,
    settings: EvalSettings,
    progress: Progress = no_progress,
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
    if points:
        refuse_given(settings, ["iou"], "is for boxes; positions are matched within --max-distance-m")
    if any(isinstance(source, Path) for pair in pairs.values() for source in pair):
        refuse_unused(settings.reading, [rows for pair in sequences.values() for rows in pair])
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
        raise MottrackError(
            f"cannot score a {type(source).__name__}; give a path or a TrackLog, as `read_tracks` makes of a table"
        )
    return source


def _has_positions(truth: Any, reading: ReadSettings) -> bool:
    return holds_points(truth, reading) if isinstance(truth, Path) else getattr(truth, "positions", None) is not None


def _load(source: Any, role: Role, points: bool, reading: ReadSettings, tracks: Rows | None = None) -> Rows:
    rows: Rows
    if not isinstance(source, Path):
        rows = _rows_in_memory(source, role, points)
    elif points:
        rows = read_points(source, reading, tracks)
    else:
        rows = read_boxes(source, role, reading)
        if role == "truth" and (info := find_sequence_info(source)):
            rows = rows.replace(frame_count=info.frame_count)
    is_ours = rows.observed is not None  # mottrack's own tables always count from 1
    return rows.replace(layout="mottrack") if is_ours else rows


def _rows_in_memory(source: TrackLog | BoxRows, role: Role, points: bool) -> Rows:
    name, kind = ("positions", PointRows) if points else ("boxes", BoxRows)
    if (shapes := getattr(source, name, None)) is None:
        raise MottrackError(f"no {name} in the {role}")
    return kind.of_log(source, role, **{name: shapes}) if isinstance(source, TrackLog) else source
