"""Track a whole recording: every frame in turn, and then look-ahead."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.boxes.model import constants_of
from mottrack.boxes.tracker import BoxTracker
from mottrack.core.history import History
from mottrack.errors import LimitError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.clock import usual_step
from mottrack.geometry import NO_BOUNDS
from mottrack.pipeline.frames import FrameTracker, Observation
from mottrack.pipeline.recording import Timing
from mottrack.pipeline.report import Progress
from mottrack.pipeline.tracker_input import as_array
from mottrack.refine.look_ahead import look_ahead
from mottrack.refine.style import BOXES, Style
from mottrack.results import BOX, BOX_COLUMNS, BOX_VELOCITY, TrackLog

if TYPE_CHECKING:
    from mottrack.formats.video import Video

_BLOCK = 4096  # frames whose times and rows are looked up at once
_LONG_GAP = 10_000  # empty frames, after which the tracker takes the rest of a gap in one step
_FIT_BOXES, _FIT_FRAMES = 30_000, 30_000  # far more than the estimates remember, and a small part of a long run
_PATIENT_RATE, _PATIENT_STEPS = 10, 15  # detections a second, and in all, at which a real object gives many boxes
_STYLE_CONSTANTS = ("noise", "weak_noise", "link_s", "link_bonus", "fill_s", "faint_share")
_SKIPPED = np.empty((0, 6))  # in place of the detections of a frame on which no detector ran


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
        self.size, self._running, self._frame = size, frames.tracker, 0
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
        self._step = max(usual_step(self._frame_of_row), self.every)  # frames between detections

    def track(self, progress: Progress, *, online: bool, keep_ids: bool, first: int, offset_s: float) -> TrackLog:
        """keep_ids: look-ahead leaves the tracker's ids. first: a frame. offset_s: to the tracker's clock."""
        if online:
            return self._follow(self._observations(progress, first, offset_s), online)
        tracker, observations = self.frames.tracker, self._observations(progress, first, offset_s)
        is_textbook = tracker.settings.preset == "sort"
        if not is_textbook:
            tracker.serve_look_ahead(0.0 if keep_ids else self._patience())
            observations = observations if tracker.learned else self._after_fit(observations)
        keep_ids = keep_ids or is_textbook or tracker.settings.lifecycle.max_objects is not None
        return look_ahead(
            self._follow(observations, online),
            self._style(),
            times_of=self.timing.times_of,
            image_size=self.size,
            edges=NO_BOUNDS if is_textbook else tracker.edges,
            keep_ids=keep_ids,
        )

    def _patience(self) -> float:
        rate, steps = self.timing.fps / self._step, self.timing.frame_count / self._step
        return min(1.0, rate / _PATIENT_RATE, steps / _PATIENT_STEPS)

    def _style(self) -> Style:
        """Of look-ahead, within what the user's settings promise."""
        settings, frame_s = self.frames.tracker.settings, 1 / self.timing.fps
        constants: dict[str, Any] = constants_of(settings)
        style = BOXES._replace(**{name: constants[name] for name in _STYLE_CONSTANTS})
        style = style.paced(self._step * frame_s, constants["slowest_step_s"]).within(settings.lifecycle, frame_s)
        if settings.preset == "sort":
            style = style._replace(noise=1e-6, fill_s=np.inf)
        if self._looks is not None or self.frames.uses_colour:  # motion alone must not overrule appearance
            style = style._replace(cut_gap_s=np.inf, cut_distance=0)
        return style._replace(acceleration=style.acceleration * settings.agility)

    def _follow(self, observations: Iterator[Observation], online: bool) -> TrackLog:
        """Unless `online`, the log has the frames before confirmation, and by default the detections' own boxes."""
        frames, tracker, history = self.frames, self.frames.tracker, History(BOX_COLUMNS)
        try:
            for observation in observations:
                self._frame, time_s, found = observation[:3]
                if found is not _SKIPPED:
                    history.add(self._frame, frames.update(observation, tentative=not online))
                elif online:
                    history.add(self._frame, tracker.predict(time_s))
        except LimitError as error:
            start, stop = np.searchsorted(self._frame_of_row, (self._frame, self._frame + 1)).tolist()
            raise (self._error(start, str(error)) if stop > start else error) from None
        observation = (0, 0.0, _SKIPPED, None, None)
        self._found = found = np.empty((0, 6))  # a long run's memory peaks below
        rows, shared = history.finish()
        del history
        shared.update(times_s=self.timing.times_of(shared["frames"]), scores=shared["scores"].copy())
        velocities = rows[:, BOX_VELOCITY:].copy() if online else None
        return TrackLog(
            **shared, boxes=rows[:, BOX : BOX + 4].copy(), velocities=velocities, class_names=tracker.class_names
        )

    def _after_fit(self, observations: Iterator[Observation]) -> Iterator[Observation]:
        """The same observations, once a trial run on the opening of them has taught the tracker its estimates."""
        tracker, opening, boxes = self.frames.tracker, [], 0
        self._running = trial = BoxTracker(**tracker.options())
        for observation in observations:
            opening.append(observation)
            self._frame, time_s, found, _, warp = observation
            if found is not _SKIPPED:
                trial.update(found, time_s, camera_motion=warp)
            boxes += len(found)
            if boxes >= _FIT_BOXES or len(opening) >= _FIT_FRAMES:
                break
        tracker.learn_from(trial)
        self._running = tracker
        yield from opening
        yield from observations

    def _observations(self, progress: Progress, first: int, offset_s: float) -> Iterator[Observation]:
        frames = self.frames
        pictures: Iterator[Any] = self._pictures() if frames.needs_pictures else itertools.repeat(None)
        steps = zip(self._steps(first), pictures, strict=False)
        for (frame, time_s, start, stop), picture in progress(steps, self.timing.frame_count - first, "Tracking"):
            if (frame - self.phase) % self.every:
                frames.skip(frame)
                yield frame, time_s + offset_s, _SKIPPED, None, None
                continue
            found = self._found[start:stop] if frames.detector is None else frames.detect(frame, picture)
            looks = None if self._looks is None else self._looks[start:stop]
            yield frames.observe(frame, time_s + offset_s, found, picture, looks)

    def _steps(self, frame: int) -> Iterator[tuple[int, float, int, int]]:
        """Each frame, its time and its range of rows. Long stretches in which nothing can happen are left out."""
        count, empty = self.timing.frame_count, 0
        ages_by_time = self._running.settings.lifecycle.max_age is None
        while frame < count:
            block = np.arange(frame, min(frame + _BLOCK, count) + 1)
            edges = np.searchsorted(self._frame_of_row, block).tolist()
            yield from zip(block.tolist(), self.timing.times_of(block[:-1]).tolist(), edges, edges[1:], strict=False)
            frame, empty = int(block[-1]), empty + _BLOCK if edges[0] == edges[-1] else 0
            if not self.frames.needs_pictures and (self._running.idle or (ages_by_time and empty > _LONG_GAP)):
                next_box = int(self._frame_of_row[edges[-1]]) if edges[-1] < len(self._frame_of_row) else count
                frame = max(frame, next_box - 2 * self.every)

    def _pictures(self) -> Iterator[Any]:
        assert self.video is not None
        if hasattr(self.frames.detector, "warm_up"):
            self.frames.detector.warm_up(self.video.decode(), self.video.times_s)
        return self.video.pictures()
