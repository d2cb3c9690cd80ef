"""Score one tracker or several against one truth, and write the figures, the mistakes and the plots."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.evaluation.amota import score_3d
from mottrack.evaluation.api import score
from mottrack.evaluation.scores import Scores, side_by_side
from mottrack.evaluation.settings import AmotaSettings, EvalSettings
from mottrack.formats.outputs import Outputs
from mottrack.formats.tables.writer import write_table
from mottrack.report import Progress, Report

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
Wanted = Mapping[str, Path | None]  # where to write: json, csv, events and plot


def compare(truth: Path, tracks: Sequence[Path], wanted: Wanted, settings: EvalSettings, progress: Progress) -> Report:
    trackers, report = _name_trackers(tracks), Report()
    with Outputs(report) as outputs:
        drafts = _reserve(outputs, wanted)
        results = {name: score(truth, path, settings, progress) for name, path in trackers.items()}
        _write_figures(drafts, results)
        if "events" in drafts:
            _write_events(drafts["events"], results)
        if "plot" in drafts:
            _plot_timelines(drafts["plot"], results)
    return _with_scores(report, results)


def compare_3d(truth: Path, tracks: Sequence[Path], wanted: Wanted, settings: AmotaSettings) -> Report:
    trackers, report = _name_trackers(tracks), Report()
    with Outputs(report) as outputs:
        drafts = _reserve(outputs, wanted)
        results = {name: score_3d(truth, path, settings) for name, path in trackers.items()}
        _write_figures(drafts, results)
        if "plot" in drafts:
            _plot_recall(drafts["plot"], results)
    return _with_scores(report, results)


def _name_trackers(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path under the shortest ending that sets it apart."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    if not whole or len(set(whole)) < len(whole):
        raise SettingsError("--tracks names the same path twice" if whole else "--tracks is required")
    endings = ([str(Path(*path.parts[-length:])) for path in whole] for length in itertools.count(1))
    return dict(zip(next(names for names in endings if len(set(names)) == len(names)), paths, strict=True))


def _reserve(outputs: Outputs, wanted: Wanted) -> dict[str, Path]:
    """A draft for each output that was asked for."""
    if (plot := wanted.get("plot")) and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(plot, None, "must end in .png, .svg or .pdf")
    return {name: outputs.reserve(path) for name, path in wanted.items() if path is not None}


def _write_figures(drafts: Mapping[str, Path], results: Mapping[str, Scores]) -> None:
    if "json" in drafts:
        contents = {name: scores.to_dict() for name, scores in results.items()}
        content = {"trackers": contents} if len(results) > 1 else next(iter(contents.values()))
        drafts["json"].write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    if "csv" in drafts:
        rows = [
            {"tracker": name, "name": label} | row for name, scores in results.items() for label, row in scores.rows()
        ]
        names = dict.fromkeys(name for row in rows for name, value in row.items() if not isinstance(value, list))
        cells = {name: [np.nan if row.get(name) is None else row[name] for row in rows] for name in names}
        write_table(drafts["csv"], {name: np.array(column) for name, column in cells.items()}, decimals=6)


def _with_scores(report: Report, results: Mapping[str, Scores]) -> Report:
    """The table goes to standard output, unless a file does."""
    table = side_by_side(results) if len(results) > 1 else next(iter(results.values())).table()
    notes = dict.fromkeys(
        note if all(note in other.notes for other in results.values()) else f"{name}: {note}"
        for name, scores in results.items()
        for note in scores.notes
    )
    return Report(list(notes), table, outputs=report.outputs)


def _write_events(path: Path, results: Mapping[str, Scores]) -> None:
    blocks = []
    for tracker, scores in results.items():
        for sequence, mistakes in scores.mistakes.items():
            events = mistakes.events()
            labels = ({"tracker": tracker} if len(results) > 1 else {}) | {"sequence": sequence}
            blocks.append({name: np.full(len(events["frame"]), label) for name, label in labels.items()} | events)
    write_table(path, {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]})


def _plot_timelines(path: Path, results: Mapping[str, Scores]) -> None:
    from mottrack.render.timeline import Timeline, plot_timelines

    panels: dict[str, list[Timeline]] = {}
    for tracker, scores in results.items():
        for sequence, found in scores.mistakes.items():
            row = scores.sequences[sequence]
            title = f"{sequence}, {tracker}: HOTA {row['HOTA']:.1f}, IDF1 {row['IDF1']:.1f}, IDSW {row['IDSW']}"
            timeline = Timeline(title, found.frames + found.first_frame, found.truth_ids, found.track_ids, found.switch)
            panels.setdefault(sequence, []).append(timeline)
    plot_timelines(path, list(panels.values()))


def _plot_recall(path: Path, results: Mapping[str, Scores]) -> None:
    from mottrack.render.recall import plot_recall

    curves = {
        f"{name}, {tracker}" if len(results) > 1 else name: figures["curve"]
        for tracker, scores in results.items()
        for name, figures in scores.classes.items()
    }
    plot_recall(path, curves, "sMOTA" if "sAMOTA" in next(iter(results.values())).overall else "MOTAR")
