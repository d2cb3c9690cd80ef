"""Save any tracker, and go on with it in another process."""

from __future__ import annotations

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

import mottrack
from mottrack.errors import InputError, SettingsError
from mottrack.formats.outputs import Outputs
from mottrack.formats.state import read_state, write_state
from mottrack.jobs.state import StateFiles
from mottrack.settings import build, flag, flatten

_TRACKERS = ("BoxTracker", "RadarTracker", "FusionTracker", "Box3DTracker")
_FILTERS = ("classes", "min_score")
Job = TypeVar("Job")


class Resumable(Protocol):
    def options(self) -> dict[str, Any]: ...

    def snapshot(self) -> dict[str, np.ndarray]: ...

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None: ...


AnyTracker = TypeVar("AnyTracker", bound=Resumable)


def save_state(tracker: Resumable, path: str | PathLike[str]) -> None:
    """Write a tracker's settings, tracks and next id to a file."""
    with Outputs() as outputs:
        store(outputs.reserve(Path(path)), tracker)


def load_state(path: str | PathLike[str]) -> Any:
    """The tracker that `save_state` wrote, which goes on exactly as the original would."""
    return _load(Path(path))[0]


def store(path: Path, tracker: Resumable, job: Any = None, **position: float) -> None:
    """position: where a command had got to, such as the number of frames done."""
    header = {"tracker": type(tracker).__name__, "options": tracker.options(), "position": position}
    header["filters"] = {name: value for name, value in flatten(job).items() if name in _FILTERS} if job else {}
    write_state(path, header, tracker.snapshot())


def resume(path: Path, kind: type[AnyTracker], settings: Any) -> tuple[AnyTracker, dict[str, float]]:
    """The stored tracker and position. Settings that the user gave again must agree with the stored ones."""
    tracker, position = _load(path)
    if not isinstance(tracker, kind):
        raise InputError(path, None, f"holds a {type(tracker).__name__}, and this command needs a {kind.__name__}")
    stored, defaults = tracker.options(), flatten(type(settings)())
    for name, value in flatten(settings).items():
        if value != defaults[name] and json.dumps(value, default=str) != json.dumps(stored[name], default=str):
            raise SettingsError(f"{flag(name)} is {value}, but {path} was saved with {stored[name]}; leave it out")
    return tracker, position


def with_saved_filters(job: Job) -> Job:
    """The job, with the filters of the run that it resumes, except where it has its own."""
    values = flatten(job)
    if values["resume"] is None:
        return job
    saved = read_state(values["resume"])[0].get("filters")
    unset = [name for name in _FILTERS if values[name] in (None, ())]
    kept = {name: saved[name] for name in unset if isinstance(saved, dict) and saved.get(name) not in (None, [])}
    return build(type(job), values | kept)


def saved_fps(files: StateFiles) -> float | None:
    return None if files.resume is None else getattr(_load(files.resume)[0], "fps", None)


def reserve(files: StateFiles, outputs: Outputs) -> Path | None:
    """Where to store the new state. Call it before other outputs are reserved: only this one may replace the old."""
    draft = files.save_state and outputs.reserve(files.save_state)
    outputs.protect(files.resume)
    return draft


def _upgraded(arrays: Mapping[str, np.ndarray], tracker: Resumable) -> Mapping[str, np.ndarray]:
    """From format version 1, in which only the trackers that take image boxes differ."""
    from mottrack.boxes.migration import upgrade_boxes, upgrade_fusion

    upgrade = {"BoxTracker": upgrade_boxes, "FusionTracker": upgrade_fusion}.get(type(tracker).__name__)
    return arrays if upgrade is None else upgrade(arrays, tracker.snapshot())


def _load(path: Path) -> tuple[Any, dict[str, float]]:
    header, arrays = read_state(path)
    if header.get("tracker") not in _TRACKERS:
        raise InputError(path, None, "is not a saved tracker state")
    try:
        tracker = getattr(mottrack, header["tracker"])(**header["options"])
        tracker.restore(_upgraded(arrays, tracker) if int(header["version"]) == 1 else arrays)
        return tracker, {name: float(value) for name, value in header["position"].items()}
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(path, None, f"is a damaged tracker state ({str(error)[:100]})") from None
