"""`mottrack tune`: search on some of the truth, and judge the result on the rest."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mottrack.boxes.settings import BoxSettings
from mottrack.errors import InputError, SettingsError, needs_extra
from mottrack.evaluation.api import evaluate
from mottrack.formats.box_rows import BoxRows, VideoFacts
from mottrack.formats.boxes import read_boxes
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.outputs import Outputs
from mottrack.formats.sequences import pair_sequences
from mottrack.formats.text import format_yaml
from mottrack.jobs.track import TrackJob
from mottrack.jobs.tune import TuneJob
from mottrack.pipeline.recording import Timing, refuse_other_video
from mottrack.pipeline.report import Progress, Report, no_progress, plural
from mottrack.pipeline.track import track_recording
from mottrack.pipeline.truth import of_tracked_classes, read_truth
from mottrack.settings import build, declared, flatten

_LEAST_GAIN = 0.3  # on the held-out part; a smaller one is within the noise of a few id switches
_STRETCHES, _LEAST_FRAMES = 3, 30


class Clip(NamedTuple):
    name: str
    detections: BoxRows
    truth: BoxRows
    fps: float
    size: tuple[int, int] | None


def run(job: TuneJob, progress: Progress) -> Report:
    with needs_extra("tune", "mottrack tune"):
        import optuna

    clips = [_load(job, *pair) for paths in zip(job.detections, job.truth, strict=True) for pair in _pair(*paths)]
    noun = "sequence" if len(clips) >= 3 else "stretch"
    parts = clips if len(clips) >= 3 else [part for clip in clips for part in _stretches(clip)]
    held_out, searched = parts[1::3], [part for index, part in enumerate(parts) if index % 3 != 1]
    defaults = flatten(BoxSettings())
    fixed = {name: value for name, value in flatten(job.tracking).items() if value != defaults[name]}
    space = _space(fixed)

    with Outputs(*(rows.path for clip in clips for rows in (clip.detections, clip.truth))) as outputs:
        path = outputs.reserve(job.output)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=job.seed))
        for _ in progress(range(job.trials), job.trials, "Searching"):
            trial = study.ask()
            values = {name: trial.suggest_float(name, low, high, log=low > 0) for name, (low, high) in space.items()}
            study.tell(trial, _score(job, searched, fixed | values))
        best = {name: float(f"{value:.3g}") for name, value in study.best_params.items()}
        (before, after), (held_before, held_after) = (
            [_score(job, part, fixed | values) for values in ({}, best)] for part in (searched, held_out)
        )
        gains = after > before and held_after - held_before >= _LEAST_GAIN
        chosen = fixed | (best if gains else {}) | ({"online": True} if job.online else {})
        comment = f"# {job.metric} on held-out truth: {held_before:.2f} untuned, {held_after:.2f} tuned\n"
        path.write_text(comment + format_yaml(chosen), encoding="utf-8")

    verdict = (
        f"The tuned settings gain {held_after - held_before:.2f} {job.metric} on truth that the search did not see."
    )
    rows = [
        f"{job.metric:24}{'defaults':>10}{'tuned':>10}",
        f"{'searched, ' + plural(len(searched), noun):24}{before:10.2f}{after:10.2f}",
        f"{'held out, ' + plural(len(held_out), noun):24}{held_before:10.2f}{held_after:10.2f}",
        verdict if gains else "The defaults are as good, so the file keeps them.",
    ]
    return Report(
        [f"Held out: {', '.join(part.name for part in held_out)}."], "\n".join(rows), outputs=outputs.destinations
    )


def _pair(detections: Path, truth: Path) -> list[tuple[str, Path, Path]]:
    """Each sequence's name, detections and truth."""
    beside = [(file.parents[1].name, file) for file in sorted(truth.glob("*/gt/gt.txt"))]
    if beside and all((detections / name / "det" / "det.txt").is_file() for name, _ in beside):
        return [(name, detections / name / "det" / "det.txt", file) for name, file in beside]
    return [(name, found, labelled) for name, (labelled, found) in pair_sequences(truth, detections)[0].items()]


def _load(job: TuneJob, name: str, detections: Path, truth: Path) -> Clip:
    info = find_sequence_info(detections) or find_sequence_info(truth)
    size = job.reading.image_size or (info.image_size if info else None)
    facts = VideoFacts(size=size, fps=job.fps)
    found = read_boxes(detections, "detections", dataclasses.replace(job.reading, min_score=None), facts)
    labelled = read_truth(truth, job.reading, job.apply_to, facts)
    labelled = of_tracked_classes(labelled, job.reading.classes, found.class_names)
    for rows in (found, labelled):
        refuse_other_video(rows, None)
        if not len(rows):
            raise InputError(rows.path, None, "is empty")
    clip = Clip(name, found, labelled, Timing.choose(None, job.fps, found, info).fps, size)
    return _cut(
        clip, name, int(labelled.frames.min()), int(labelled.frames.max()) + 1
    )  # the truth may cover only a part


def _cut(clip: Clip, name: str, start: int, stop: int) -> Clip:
    found, labelled = (
        rows.take((start <= rows.frames) & (rows.frames < stop)) for rows in (clip.detections, clip.truth)
    )
    return clip._replace(name=name, detections=found.replace(frame_count=stop), truth=labelled)


def _stretches(clip: Clip) -> list[Clip]:
    start, stop = int(clip.truth.frames.min()), int(clip.truth.frames.max()) + 1
    if stop - start < _LEAST_FRAMES:
        raise InputError(clip.truth.path, None, f"covers {stop - start} frames; tuning takes at least {_LEAST_FRAMES}")
    edges = np.linspace(start, stop, _STRETCHES + 1).round().astype(int).tolist()
    return [_cut(clip, f"{clip.name} frames {a + 1} to {b}", a, b) for a, b in itertools.pairwise(edges)]


def _space(fixed: dict[str, Any]) -> dict[str, tuple[float, float]]:
    settled = {*fixed, *(["max_age_s"] if "max_age" in fixed else []), *(["sure_score"] if "min_hits" in fixed else [])}
    space = {field.name: field.metadata["tune"] for _, field, _ in declared(BoxSettings) if field.metadata["tune"]}
    if not space.keys() - settled:
        raise SettingsError("every setting that can be tuned is given, so there is nothing to search")
    return {name: bounds for name, bounds in space.items() if name not in settled}


def _score(job: TuneJob, clips: list[Clip], values: dict[str, Any]) -> float:
    logs = {}
    for index, clip in enumerate(clips):
        recording = {"detections": clip.detections.path, "fps": clip.fps, "image_size": clip.size, "online": job.online}
        logs[f"{clip.name} {index}"] = track_recording(
            build(TrackJob, values | recording), no_progress, clip.detections
        )[0]
    truth = dict(zip(logs, (clip.truth for clip in clips), strict=True))
    return float(evaluate(truth, logs, official=True)[job.metric] or 0)
