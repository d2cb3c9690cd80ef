"""A video frame as a step, and what is taken from its picture. Files and live sources share it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import SettingsError
from mottrack.formats.boxes.camera_motion import read_camera_motion
from mottrack.formats.boxes.memory import as_detections, six_columns
from mottrack.formats.inputs import note_input
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import check_classes, class_numbers, given_class_names
from mottrack.formats.tables.writer import TableStream
from mottrack.picture import Picture
from mottrack.pixels.settings import PixelSettings
from mottrack.results import FrameResult, Tracks
from mottrack.run.clock import Clock
from mottrack.run.loop import Step

if TYPE_CHECKING:
    from mottrack.formats.video.read import Video

Embedder = Callable[[np.ndarray, np.ndarray], Any]  # a BGR image and its (n, 4) boxes, to (n, d) embeddings
_DETECTION_COLUMNS = ("x1", "y1", "x2", "y2", "score", "class_id")

_OUTAGE_S, _OUTAGE_STEPS = 1.0, 10  # a pause longer than both is no slow frame rate


@dataclass(slots=True)
class Frame:
    """detections: None where no detector ran. picture: kept only by a live run, which draws on it at once."""

    frame: int
    time_s: float
    detections: np.ndarray | None
    embeddings: Any = None
    camera_motion: np.ndarray | None = None
    picture: Picture | None = None

    def feed(self, tracker: BoxTracker, time_s: float) -> Tracks:
        if self.detections is None:
            return tracker.predict(time_s)
        return tracker.update(self.detections, time_s, embeddings=self.embeddings, camera_motion=self.camera_motion)


class Observer:
    """Completes frames, in their order: runs the detector, and adds embeddings and the camera's motion."""

    def __init__(
        self, tracker: BoxTracker, pixels: PixelSettings, reading: ReadSettings, detects: bool, embed: Embedder | None
    ) -> None:
        self._tracker, self._classes, self._embed = tracker, reading.classes, embed
        self._detector: Any = _detector(pixels, reading, tracker.fps) if detects else None
        self._camera: Any = None
        self._warps: dict[int, np.ndarray] = {}
        self._pending_warp: np.ndarray | None = None
        if pixels.estimates_motion:
            from mottrack.pixels.camera_motion import CameraMotion

            self._camera = CameraMotion()
        elif pixels.camera_motion is not None:
            self._warps = read_camera_motion(pixels.camera_motion)
        self.describes = pixels.colour or embed is not None
        self.needs_pictures = detects or self.describes or pixels.estimates_motion
        self.adds_anything = self.needs_pictures or bool(self._warps)
        if self._detector is not None:
            self._given_names = given_class_names(reading.class_names or ())
            own_names = {} if callable(self._detector) else self._detector.class_names
            tracker.name_classes(own_names | self._given_names)
            if self._classes is not None and tracker.class_names:
                check_classes(self._classes, tracker.class_names)

    def warm_up(self, video: Video, first: int) -> None:
        if hasattr(self._detector, "warm_up") and not callable(self._detector):
            self._detector.warm_up(video.decode(first), video.times_s[first:] - video.times_s[first])

    def skip(self, frame: int, time_s: float) -> Frame:
        """A frame on which no detector runs, though the camera may move."""
        self._add_warp(frame)
        return Frame(frame, time_s, None)

    def complete(self, step: Frame, picture: Picture | None) -> Frame:
        """Add to the step, in place, what it lacks. One without detections gets the detector's."""
        self._add_warp(step.frame)
        step.camera_motion, self._pending_warp = self._pending_warp, None
        if picture is not None:
            if step.detections is None:
                step.detections = self._detect(picture)
            if self._camera is not None:
                step.camera_motion = self._camera.estimate(picture, step.detections)
            if step.embeddings is None and self.describes:
                step.embeddings = self._describe(picture, step.detections)
        return step

    def _add_warp(self, frame: int) -> None:
        if (warp := self._warps.get(frame)) is not None:
            earlier = self._pending_warp
            self._pending_warp = warp if earlier is None else warp @ np.vstack([earlier, (0, 0, 1)])

    def _detect(self, picture: Picture) -> np.ndarray:
        tracker, detector = self._tracker, self._detector
        output = detector(picture.to_bgr()) if callable(detector) else detector.detect(picture)
        found, names = as_detections(output, tracker.class_names)
        tracker.name_classes({**names, **self._given_names})
        if self._classes is None or not len(found):
            return found
        return found[np.isin(six_columns(found)[:, 5], class_numbers(self._classes, tracker.class_names, False))]

    def _describe(self, picture: Picture, found: np.ndarray) -> Any:
        if self._embed is not None:
            return self._embed(picture.to_bgr(), found[:, :4].copy()) if len(found) else None
        from mottrack.pixels.colour import describe_colours

        return describe_colours(picture, found)


def _detector(pixels: PixelSettings, reading: ReadSettings, fps: float) -> Any:
    if callable(pixels.detector):
        return pixels.detector
    if pixels.detector is not None:
        from mottrack.pixels.model import ModelDetector

        for file in Path(pixels.detector).expanduser().glob("*"):
            note_input(file)
        return ModelDetector(pixels.detector, pixels.detector_score, pixels.device)
    if reading.classes is not None:
        raise SettingsError("--classes needs --detections or --detector; the built-in detector knows no classes")
    from mottrack.pixels.background import BackgroundDetector

    return BackgroundDetector(fps / pixels.detect_every)


class _FrameLog:
    """A sink that writes a table's rows for each frame on which a detector ran."""

    def __init__(self, path: Path, stack: ExitStack, columns_of: Callable[[np.ndarray], dict[str, np.ndarray]]) -> None:
        self._table, self._columns_of = stack.enter_context(TableStream(path)), columns_of

    def add(self, step: Frame, tracks: FrameResult) -> None:
        if step.detections is not None:
            columns = self._columns_of(step.detections)
            count = len(next(iter(columns.values())))
            self._table.write(
                {"frame": np.full(count, step.frame + 1), "time_s": np.full(count, step.time_s)} | columns
            )


def detections_log(path: Path, stack: ExitStack, tracker: BoxTracker, has_classes: bool) -> _FrameLog:
    def columns_of(found: np.ndarray) -> dict[str, np.ndarray]:
        columns = dict(zip(_DETECTION_COLUMNS[: 6 if has_classes else 5], six_columns(found).T, strict=False))
        if has_classes:
            columns["class_id"] = np.nan_to_num(columns["class_id"], nan=-1).astype(int)
            columns["class_name"] = np.array([tracker.class_names.get(c, "") for c in columns["class_id"]], object)
        return columns

    return _FrameLog(path, stack, columns_of)


def debug_log(path: Path, stack: ExitStack, tracker: BoxTracker) -> _FrameLog:
    latest: dict[str, np.ndarray] = {}
    tracker.explain(latest.update)
    return _FrameLog(path, stack, lambda found: latest)


@dataclass
class Outage:
    """A time without frames, up to `time_s`. It ages the tracks as empty frames would have, and has no result."""

    frame: int
    time_s: float

    def feed(self, tracker: BoxTracker, time_s: float) -> None:
        for empty_s in np.linspace(tracker.time_s, time_s, _OUTAGE_STEPS + 1)[1:-1].tolist():
            tracker.update(np.empty((0, 5)), empty_s)


def with_outages(frames: Iterable[Step], tracker: BoxTracker, clock: Clock, step_s: float) -> Iterator[Step]:
    """The same frames, with an `Outage` for each long gap, also for one since the saved run."""
    for frame in frames:
        gap_s = frame.time_s + clock.offset_s - tracker.time_s
        if max(_OUTAGE_S, _OUTAGE_STEPS * step_s) < gap_s < math.inf:
            yield Outage(frame.frame, frame.time_s)
        step_s = gap_s or step_s  # infinite at a first frame, since the pace is not known yet
        yield frame
