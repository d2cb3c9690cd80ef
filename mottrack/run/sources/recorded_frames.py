"""The frames of a recording: a file of detections, a video, or both."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import LimitError, MottrackError
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.timing import Timing, usual_step
from mottrack.report import Progress
from mottrack.results import TrackLog
from mottrack.run.clock import Clock
from mottrack.run.loop import follow
from mottrack.run.sources.frames import Frame, Observer
from mottrack.run.sources.spans import frame_spans

if TYPE_CHECKING:
    from mottrack.formats.video.read import Video

_FIT_BOXES, _FIT_FRAMES = 30_000, 30_000  # far more than the estimates remember, and a small part of a long run


class RecordedFrames:
    """rows: the detections, or None for the detector. every: detections are used on every nth frame of theirs.

    step: frames between detections. unused: boxes in the frames that are skipped.
    """

    def __init__(
        self,
        tracker: BoxTracker,
        observer: Observer,
        rows: BoxRows | None,
        timing: Timing,
        video: Video | None,
        every: int,
    ) -> None:
        self._running, self._observer, self._timing, self._video = tracker, observer, timing, video
        self._every, self._phase = every, 0
        self._frame_of_row = np.empty(0, int)
        self._found: np.ndarray | None = None
        self._embeddings: np.ndarray | None = None
        self._places: np.ndarray | None = None
        self.unused = 0
        if rows is not None:
            self._take(rows.in_frame_order(), every)
        self.step = max(usual_step(self._frame_of_row), self._every)
        self.has_embeddings = self._embeddings is not None or observer.describes

    def _take(self, rows: BoxRows, every: int) -> None:
        self._frame_of_row, self._error = rows.frames, rows.error
        self._embeddings, self._places = rows.embeddings, rows.places
        self._found, names = rows.as_array(self._running.class_names)
        self._running.name_classes(names)
        self._every, self._phase = rows.stride * every, rows.stride - 1
        if self._every > 1 and len(phases := np.unique(rows.frames % self._every)) == 1:
            self._phase = int(phases[0])
        if every > 1:
            self.unused = int(np.count_nonzero(rows.frames % self._every != self._phase))

    def frames(self, part: range, progress: Progress, with_skipped: bool) -> Iterator[Frame]:
        """Once only: the detections' memory is freed at the end, before a long run's peaks."""
        observer, found, embeddings = self._observer, self._found, self._embeddings
        self._found = self._embeddings = None
        every, phase = self._every, self._phase
        pictures: Iterator[Any] = itertools.repeat(None)
        spans = frame_spans(self._frame_of_row, self._timing, part, lambda: self._running, 2 * every)
        if observer.needs_pictures and self._video is not None:
            observer.warm_up(self._video, part.start)
            pictures, spans = self._video.pictures(part.start), frame_spans(self._frame_of_row, self._timing, part)
        steps = progress(zip(spans, pictures, strict=False), len(part), "Tracking")
        for (frame, time_s, start, stop), picture in steps:
            if picture is not None and picture.is_stand_in:
                picture = None
            if (every > 1 and (frame - phase) % every) or (found is None and picture is None):
                skipped = observer.skip(frame, time_s)
                if with_skipped:
                    yield skipped
                continue
            boxes = None if found is None else found[start:stop]
            step = Frame(frame, time_s, boxes, None if embeddings is None else embeddings[start:stop])
            yield observer.complete(step, picture) if observer.adds_anything else step

    def after_trial(self, frames: Iterator[Frame], clock: Clock) -> Iterator[Frame]:
        """The same frames, once a trial run on the opening of them has taught the tracker its estimates."""
        tracker, opening = self._running, []
        trial = BoxTracker(**tracker.options())

        def first_frames() -> Iterator[Frame]:
            boxes = 0
            for frame in frames:
                assert frame.detections is not None
                opening.append(frame)
                trial.name_classes(tracker.class_names)
                yield frame if frame.embeddings is None else dataclasses.replace(frame, embeddings=None)
                boxes += len(frame.detections)
                if boxes >= _FIT_BOXES or len(opening) >= _FIT_FRAMES:
                    return

        self._running = trial
        follow(first_frames(), trial, clock, [])
        tracker.learn_from(trial)
        self._running = tracker
        yield from opening
        yield from frames

    def located(self, error: LimitError) -> MottrackError:
        """The error, with the line of its frame's first row."""
        frame = -1 if error.frame is None else error.frame
        start, stop = np.searchsorted(self._frame_of_row, (frame, frame + 1)).tolist()
        return self._error(start, str(error)) if stop > start else error

    def with_given_indices(self, log: TrackLog) -> TrackLog:
        """With each `detection_index` among the frame's rows as they were given, before `classes` left some out."""
        if self._places is None or not len(log):
            return log
        rows = np.searchsorted(self._frame_of_row, log.frames) + log.detection_index
        return log.replace(detection_index=np.where(log.observed, self._places.take(rows, mode="clip"), -1))
