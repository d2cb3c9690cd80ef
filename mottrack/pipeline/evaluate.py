"""`mottrack eval`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.evaluation.api import score
from mottrack.evaluation.scores import Scores
from mottrack.formats.outputs import Outputs
from mottrack.formats.sequences import pair_sequences
from mottrack.formats.table_writer import write_table
from mottrack.jobs.evaluate import EvalJob
from mottrack.pipeline.report import Progress, Report
from mottrack.pipeline.score_files import name_trackers, report, reserve, write_figures


def run(job: EvalJob, progress: Progress) -> Report:
    trackers = name_trackers(job.tracks)
    inputs = [file for path in job.tracks for pair in pair_sequences(job.truth, path)[0].values() for file in pair]
    wanted = {"json": job.json, "csv": job.csv, "events": job.events, "plot": job.plot}
    with Outputs(*inputs) as outputs:
        drafts = reserve(outputs, wanted)
        results = {name: score(job.truth, path, job.settings, progress) for name, path in trackers.items()}
        write_figures(drafts, results)
        if "events" in drafts:
            _write_events(drafts["events"], results)
        if "plot" in drafts:
            _plot(drafts["plot"], results)
    return report(results, wanted.values())


def _write_events(path: Path, results: Mapping[str, Scores]) -> None:
    blocks = []
    for tracker, scores in results.items():
        for sequence, mistakes in scores.mistakes.items():
            events = mistakes.events()
            labels = ({"tracker": tracker} if len(results) > 1 else {}) | {"sequence": sequence}
            blocks.append({name: np.full(len(events["frame"]), label) for name, label in labels.items()} | events)
    write_table(path, {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]})


def _plot(path: Path, results: Mapping[str, Scores]) -> None:
    from mottrack.render.timeline import Timeline, plot_timelines

    panels: dict[str, list[Timeline]] = {}
    for tracker, scores in results.items():
        for sequence, found in scores.mistakes.items():
            row = scores.sequences[sequence]
            title = f"{sequence}, {tracker}: HOTA {row['HOTA']:.1f}, IDF1 {row['IDF1']:.1f}, IDSW {row['IDSW']}"
            timeline = Timeline(title, found.frames + found.first_frame, found.truth_ids, found.track_ids, found.switch)
            panels.setdefault(sequence, []).append(timeline)
    plot_timelines(path, list(panels.values()))
