"""Search the box tracker's settings on some of the truth, and judge the result on the rest."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mottrack.api.settings import TrackSettings, TuneSettings
from mottrack.api.track import run_track
from mottrack.boxes.settings import BoxSettings
from mottrack.errors import InputError, SettingsError, needs_extra
from mottrack.evaluation.api import evaluate
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.boxes.memory import DetectionLog
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.boxes.truth import of_tracked_classes, read_truth
from mottrack.formats.outputs import Outputs
from mottrack.formats.sequences import find_sequence_info, pair_sequences
from mottrack.formats.text import format_yaml
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.settings import build, declared, flatten

_LEAST_GAIN = 0.3  # on the held-out part; a smaller one is within the noise of a few id switches
_STRETCHES, _LEAST_FRAMES = 3, 30


class _Sample(NamedTuple):
    name: str
    detections: BoxRows
    truth: BoxRows
    fps: float
    size: tuple[int, int] | None


def run_tune(inputs: list[tuple[Path, Path]], settings: TuneSettings, progress: Progress) -> Report:
    """inputs: detections with their truth, as files or as folders of sequences."""
    with needs_extra("tune", "mottrack tune"):
        import optuna

    samples = [_load(settings, *pair) for paths in inputs for pair in _pair(*paths)]
    noun = "sequence" if len(samples) >= 3 else "stretch"
    parts = samples if len(samples) >= 3 else [part for sample in samples for part in _stretches(sample)]
    held_out, searched = parts[1::3], [part for index, part in enumerate(parts) if index % 3 != 1]
    defaults = flatten(BoxSettings())
    fixed = {name: value for name, value in flatten(settings.tracking).items() if value != defaults[name]}
    space = _space(fixed)

    with Outputs() as outputs:
        path = outputs.reserve(settings.output)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=settings.seed))
        for _ in progress(range(settings.trials), settings.trials, "Searching"):
            trial = study.ask()
            values = {name: trial.suggest_float(name, low, high, log=low > 0) for name, (low, high) in space.items()}
            study.tell(trial, _score(settings, searched, fixed | values))
        best = {name: float(f"{value:.3g}") for name, value in study.best_params.items()}
        (before, after), (held_before, held_after) = (
            [_score(settings, part, fixed | values) for values in ({}, best)] for part in (searched, held_out)
        )
        gain = held_after - held_before
        is_better = after > before and gain >= _LEAST_GAIN
        chosen = fixed | (best if is_better else {}) | ({"online": True} if settings.online else {})
        comment = f"# {settings.metric} on held-out truth: {held_before:.2f} untuned, {held_after:.2f} tuned\n"
        path.write_text(comment + format_yaml(chosen), encoding="utf-8")

    verdict = f"The tuned settings gain {gain:.2f} {settings.metric} on truth that the search did not see."
    rows = [
        f"{settings.metric:24}{'defaults':>10}{'tuned':>10}",
        f"{'searched, ' + plural(len(searched), noun):24}{before:10.2f}{after:10.2f}",
        f"{'held out, ' + plural(len(held_out), noun):24}{held_before:10.2f}{held_after:10.2f}",
        verdict if is_better else "The defaults are as good, so the file keeps them.",
    ]
    return Report(
        [f"Held out: {', '.join(part.name for part in held_out)}."], "\n".join(rows), outputs=[settings.output]
    )


def _pair(detections: Path, truth: Path) -> list[tuple[str, Path, Path]]:
    """Each sequence's name, detections and truth."""
    beside = [(file.parents[1].name, file) for file in sorted(truth.glob("*/gt/gt.txt"))]
    if beside and all((detections / name / "det" / "det.txt").is_file() for name, _ in beside):
        return [(name, detections / name / "det" / "det.txt", file) for name, file in beside]
    return [(name, found, labelled) for name, (labelled, found) in pair_sequences(truth, detections)[0].items()]


def _load(settings: TuneSettings, name: str, detections: Path, truth: Path) -> _Sample:
    reading = settings.reading
    footage = Footage(None, settings.fps, reading.image_size, detections if find_sequence_info(detections) else truth)
    found = footage.read(detections, "detections", dataclasses.replace(reading, min_score=None))
    labelled = read_truth(truth, reading, settings.apply_to, footage.facts)
    labelled = of_tracked_classes(labelled, reading.classes, found.class_names)
    footage.check(labelled)
    for rows in (found, labelled):
        if not len(rows):
            raise InputError(rows.path, None, "is empty")
    sample = _Sample(name, found, labelled, footage.timing(found).fps, footage.size)
    return _cut(sample, name, int(labelled.frames.min()), int(labelled.frames.max()) + 1)  # it may cover only a part


def _cut(sample: _Sample, name: str, start: int, stop: int) -> _Sample:
    found, labelled = (
        rows.take((start <= rows.frames) & (rows.frames < stop)) for rows in (sample.detections, sample.truth)
    )
    return sample._replace(name=name, detections=found.replace(frame_count=stop), truth=labelled)


def _stretches(sample: _Sample) -> list[_Sample]:
    start, stop = int(sample.truth.frames.min()), int(sample.truth.frames.max()) + 1
    if stop - start < _LEAST_FRAMES:
        raise InputError(
            sample.truth.path, None, f"covers {stop - start} frames; tuning takes at least {_LEAST_FRAMES}"
        )
    edges = np.linspace(start, stop, _STRETCHES + 1).round().astype(int).tolist()
    return [_cut(sample, f"{sample.name} frames {a + 1} to {b}", a, b) for a, b in itertools.pairwise(edges)]


def _space(fixed: dict[str, Any]) -> dict[str, tuple[float, float]]:
    settled = {*fixed, *(["max_age_s"] if "max_age" in fixed else []), *(["sure_score"] if "min_hits" in fixed else [])}
    space = {field.name: field.metadata["tune"] for _, field, _ in declared(BoxSettings) if field.metadata["tune"]}
    if not space.keys() - settled:
        raise SettingsError("every setting that can be tuned is given, so there is nothing to search")
    return {name: bounds for name, bounds in space.items() if name not in settled}


def _score(settings: TuneSettings, samples: list[_Sample], values: dict[str, Any]) -> float:
    logs = {}
    for index, sample in enumerate(samples):
        chosen = build(TrackSettings, values | {"image_size": sample.size, "online": settings.online})
        detections = DetectionLog(sample.detections.in_frame_order(), sample.detections.frame_count or 0, sample.fps)
        logs[f"{sample.name} {index}"] = run_track(detections, None, chosen, no_progress)
    truth = dict(zip(logs, (sample.truth for sample in samples), strict=True))
    return float(evaluate(truth, logs, official=True)[settings.metric] or 0)
