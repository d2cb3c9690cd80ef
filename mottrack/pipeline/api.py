"""Whole recordings in one call, for Python users."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.boxes.inputs import as_detections, names_in
from mottrack.errors import InputError, MottrackError, SettingsError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.classes import given_class_names
from mottrack.formats.row_filters import keep_classes
from mottrack.jobs.track import TrackJob
from mottrack.limits import MAX_FRAME
from mottrack.pipeline.report import no_progress
from mottrack.pipeline.track import track_recording
from mottrack.results import TrackLog
from mottrack.settings import build

_IN_MEMORY = Path("detections")


def track(detections: Any = None, video: str | PathLike[str] | None = None, **settings: Any) -> TrackLog:
    """Track a whole recording, as `mottrack track` does, and return every track in every frame.

    detections: a file or folder; a list with each frame's detections, as `BoxTracker.update` takes them; or one
    (n, 5 to 7) array of frame (from 1), x1, y1, x2, y2[, score[, class]].
    settings: any flag of the command, such as fps=30, online=True or overlay="tracks.mp4".
    """
    is_file = detections is None or isinstance(detections, str | PathLike)
    paths = {"detections": detections if is_file else _IN_MEMORY, "video": video and Path(video)}
    job = build(TrackJob, settings | paths)
    if job.is_live:
        raise SettingsError("a live source has no end; feed its frames to a BoxTracker, or use the command")
    return track_recording(job, no_progress, None if is_file else _as_rows(detections, job))[0]


def _as_rows(detections: Any, job: TrackJob) -> BoxRows:
    names = given_class_names(job.reading.class_names) if job.reading.class_names else {}
    first_frame, frame_count = 1 if job.reading.first_frame is None else job.reading.first_frame, None
    if getattr(detections, "ndim", None) == 2:
        array = np.asarray(detections, dtype=float)
        numbers = array[:, 0]
        if not 5 <= array.shape[1] <= 7 or (numbers % 1).any() or (abs(numbers) >= MAX_FRAME).any():
            raise MottrackError(
                f"detections have the shape {array.shape}; expected rows of frame, x1, y1, x2, y2[, score[, class]]"
            )
        frames, boxes = numbers.astype(np.int64) - first_frame, _six_columns(array[:, 1:])
    else:
        parts = []
        for frame in detections:
            parts.append(_six_columns(as_detections(frame)))
            names |= names_in(frame)
        frame_count, boxes = len(parts), np.concatenate([np.empty((0, 6)), *parts])
        frames = np.repeat(np.arange(frame_count), [len(part) for part in parts])
    rows = BoxRows(
        path=_IN_MEMORY,
        layout="array",
        reading="an array",
        error=lambda row, cause: InputError(_IN_MEMORY, None, f"row {row}: {cause}"),
        frames=frames,
        first_frame=first_frame,
        frame_count=frame_count,
        boxes=boxes[:, :4],
        scores=boxes[:, 4],
        classes=np.nan_to_num(boxes[:, 5], nan=-1).astype(np.int64),
        class_names=names,
    )
    return keep_classes(rows, job.reading.classes)


def _six_columns(boxes: np.ndarray) -> np.ndarray:
    padded = np.full((len(boxes), 6), (0, 0, 0, 0, 1.0, -1.0))
    padded[:, : boxes.shape[1]] = boxes
    return padded
