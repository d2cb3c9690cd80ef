"""Track a whole recording: every frame in turn, and then look-ahead."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.compiled import Stage
from mottrack.core.history import History
from mottrack.errors import LimitError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.clock import usual_step
from mottrack.pipeline.frames import FrameTracker
from mottrack.pipeline.recording import Timing
from mottrack.pipeline.report import Progress
from mottrack.pipeline.tracker_input import as_array
from mottrack.refine.look_ahead import look_ahead
from mottrack.refine.style import BOXES, Style
from mottrack.results import BOX, BOX_COLUMNS, BOX_VELOCITY, DETECTION, TrackLog

if TYPE_CHECKING:
    from mottrack.formats.video import Video

_BLOCK = 4096  # frames whose times and rows are looked up at once
_LONG_GAP = 10_000  # empty frames, after which the tracker takes the rest of a gap in one step


class RecordedRun:
    """rows: the detections, or None for the detector. every: detections are used on every nth frame."""

    def __init__(
        self,
        frames: FrameTracker,
        rows: BoxRows | None,
        timing: Timing,
        video: Video | None,
        size: tuple[int, int] | None,
        every: int,
    ) -> None:
        self.size = size
        self.frames, self.timing, self.video, self.every, self.phase = frames, timing, video, every, 0
        self._frame_of_row, self._found, self._looks = np.empty(0, int), np.empty((0, 6)), None
        if rows is not None:
            self.every, self.phase = rows.stride * every, rows.stride - 1
            if self.every > 1 and len(phases := np.unique(rows.frames % self.every)) == 1:
                self.phase = int(phases[0])
            frames.unused_count = int(np.count_nonzero(rows.frames % self.every != self.phase)) if every > 1 else 0
            if (np.diff(rows.frames) < 0).any():
                rows = rows.take(np.argsort(rows.frames, kind="stable"))
            self._frame_of_row, self._found = rows.frames, as_array(rows, frames.tracker)
            self._looks, self._error = rows.embeddings, rows.error

    def track(self, progress: Progress, *, online: bool, keep_ids: bool, first: int, offset_s: float) -> TrackLog:
        """keep_ids: look-ahead leaves the tracker's ids. first: a frame. offset_s: to the tracker's clock."""
        if online:
            return self._follow(progress, online, first, offset_s)
        tracker = self.frames.tracker
        keep_ids = keep_ids or tracker.settings.preset == "sort" or tracker.settings.lifecycle.max_objects is not None
        return look_ahead(
            self._follow(progress, online, first, offset_s),
            self._style(),
            times_of=self.timing.times_of,
            image_size=self.size,
            keep_ids=keep_ids,
        )

    def _style(self) -> Style:
        """Of look-ahead, within what the user's settings promise."""
        settings, frame_s = self.frames.tracker.settings, 1 / self.timing.fps
        style = BOXES.within(settings.lifecycle, frame_s)
        if settings.preset == "sort":
            style = style._replace(noise=1e-6, fill_s=np.inf)
        if self._looks is not None or self.frames.uses_colour:  # motion alone must not overrule appearance
            style = style._replace(cut_gap_s=np.inf, cut_distance=0)
        detector_step_s = max(usual_step(self._frame_of_row), self.every) * frame_s
        return style._replace(
            acceleration=style.acceleration * settings.agility, fill_s=max(style.fill_s, 1.5 * detector_step_s)
        )

    def _follow(self, progress: Progress, online: bool, first: int, offset_s: float) -> TrackLog:
        """Unless `online`, the log has the frames before confirmation, and by default the detections' own boxes."""
        frames, tracker, history = self.frames, self.frames.tracker, History(BOX_COLUMNS)
        as_detected = not online and tracker.settings.preset != "sort"
        pictures: Iterator[Any] = self._pictures() if frames.needs_pictures else itertools.repeat(None)
        steps = zip(self._steps(first), pictures, strict=False)
        for (frame, time_s, start, stop), picture in progress(steps, self.timing.frame_count - first, "Tracking"):
            if (frame - self.phase) % self.every:
                frames.skip(frame)
                if online:
                    history.add(frame, tracker.predict(time_s + offset_s))
                continue
            found = self._found[start:stop] if frames.detector is None else frames.detect(frame, picture)
            looks = None if self._looks is None else self._looks[start:stop]
            try:
                tracks = frames.update(frame, time_s + offset_s, found, picture, looks, tentative=not online)
            except LimitError as error:
                raise (self._error(start, str(error)) if stop > start else error) from None
            if as_detected:
                _use_detected_boxes.call(tracks.rows, found)
            history.add(frame, tracks)
        self._found = found = np.empty((0, 6))  # a long run's memory peaks below
        rows, shared = history.finish()
        del history
        shared.update(times_s=self.timing.times_of(shared["frames"]), scores=shared["scores"].copy())
        velocities = rows[:, BOX_VELOCITY:].copy() if online else None
        return TrackLog(
            **shared, boxes=rows[:, BOX : BOX + 4].copy(), velocities=velocities, class_names=tracker.class_names
        )

    def _steps(self, frame: int) -> Iterator[tuple[int, float, int, int]]:
        """Each frame, its time and its range of rows. Long stretches in which nothing can happen are left out."""
        tracker, count, empty = self.frames.tracker, self.timing.frame_count, 0
        ages_by_time = tracker.settings.lifecycle.max_age is None
        while frame < count:
            block = np.arange(frame, min(frame + _BLOCK, count) + 1)
            edges = np.searchsorted(self._frame_of_row, block).tolist()
            yield from zip(block.tolist(), self.timing.times_of(block[:-1]).tolist(), edges, edges[1:], strict=False)
            frame, empty = int(block[-1]), empty + _BLOCK if edges[0] == edges[-1] else 0
            if not self.frames.needs_pictures and (tracker.idle or (ages_by_time and empty > _LONG_GAP)):
                next_box = int(self._frame_of_row[edges[-1]]) if edges[-1] < len(self._frame_of_row) else count
                frame = max(frame, next_box - 2 * self.every)

    def _pictures(self) -> Iterator[Any]:
        assert self.video is not None
        if hasattr(self.frames.detector, "warm_up"):
            self.frames.detector.warm_up(self.video.decode(), self.video.times_s)
        return self.video.pictures()


@Stage
def _use_detected_boxes(rows: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(rows)):
        for side in range(4 if rows[row, DETECTION] >= 0 else 0):
            rows[row, BOX + side] = found[int(rows[row, DETECTION]), side]
