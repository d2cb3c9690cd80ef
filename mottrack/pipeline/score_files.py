"""What `eval` and `eval3d` share: naming the trackers that they compare, and writing their figures."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.evaluation.scores import Scores, side_by_side
from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.pipeline.report import Report

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def name_trackers(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path under the shortest ending that sets it apart."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    if not whole or len(set(whole)) < len(whole):
        raise SettingsError("--tracks names the same path twice" if whole else "--tracks is required")
    endings = ([str(Path(*path.parts[-length:])) for path in whole] for length in itertools.count(1))
    return dict(zip(next(names for names in endings if len(set(names)) == len(names)), paths, strict=True))


def reserve(outputs: Outputs, wanted: Mapping[str, Path | None]) -> dict[str, Path]:
    """A draft for each output that was asked for."""
    if (plot := wanted.get("plot")) and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(plot, None, "must end in .png, .svg or .pdf")
    return {name: outputs.reserve(path) for name, path in wanted.items() if path is not None}


def write_figures(drafts: Mapping[str, Path], results: Mapping[str, Scores]) -> None:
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


def report(results: Mapping[str, Scores], outputs: Iterable[Path | None]) -> Report:
    """The table goes to standard output, unless a file does."""
    table = side_by_side(results) if len(results) > 1 else next(iter(results.values())).table()
    notes = dict.fromkeys(
        note if all(note in other.notes for other in results.values()) else f"{name}: {note}"
        for name, scores in results.items()
        for note in scores.notes
    )
    written = [path for path in outputs if path is not None]
    return Report(list(notes), table, outputs=written)
