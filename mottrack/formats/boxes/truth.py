"""The truth that goes with a run's detections, for `track --truth` and `tune`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes.read import read_boxes
from mottrack.formats.boxes.rows import BoxRows, VideoFacts
from mottrack.formats.settings import ReadSettings

_CHOICE = "give --apply-to both if the flags for reading describe the truth too, or else --apply-to detections"


def read_truth(path: Path, reading: ReadSettings, apply_to: str | None, facts: VideoFacts) -> BoxRows:
    """The flags describe the detections. Where they might be meant for the truth as well, the user must say."""
    if apply_to == "both":
        return read_boxes(path, "truth", dataclasses.replace(reading, classes=None, min_score=None), facts)
    try:
        truth = read_boxes(path, "truth", ReadSettings(image_size=reading.image_size, clip=reading.clip), facts)
    except InputError as error:
        if apply_to is None and (reading.columns or reading.format or reading.point_size):
            raise InputError(error.path, error.line, f"{error.cause}; {_CHOICE}") from None
        raise
    if apply_to is None and reading.first_frame not in (None, truth.first_frame):
        raise SettingsError(f"{path} seems to count from {truth.first_frame}, unlike --first-frame; {_CHOICE}")
    return truth


def of_tracked_classes(truth: BoxRows, wanted: tuple[str, ...] | None, names: Mapping[int, str]) -> BoxRows:
    """Without the classes that `--classes` left out, which are no misses. names: the detections' own."""
    if (
        wanted is None or truth.classes is None or truth.layout in ("mot", "visdrone")
    ):  # whose class numbers are the benchmark's
        return truth
    words = {word.lower() for word in wanted}
    numbers = {n for n, name in names.items() if name.lower() in words} | {int(w) for w in words if w.isdecimal()}
    if truth.class_names:
        words |= {names[number].lower() for number in numbers & names.keys()}
        numbers = {number for number, name in truth.class_names.items() if name.lower() in words}
    kept = np.isin(truth.classes, list(numbers))
    return truth.take(kept).said(f"without {(~kept).sum()} rows of other classes") if kept.any() else truth
