"""From a frame's detections or its picture to its tracks: the part that files and live sources share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import SettingsError
from mottrack.formats.camera_motion import read_camera_motion
from mottrack.formats.classes import class_numbers
from mottrack.formats.table_writer import TableStream
from mottrack.jobs.track import TrackJob
from mottrack.pipeline import state
from mottrack.pipeline.remarks import describe_learned, describe_left_out
from mottrack.results import Tracks
from mottrack.settings import flatten

if TYPE_CHECKING:
    from mottrack.picture import Picture

_DETECTION_COLUMNS = ("x1", "y1", "x2", "y2", "score", "class_id")
# A frame, its time, its detections, their embeddings, and the camera's motion since the last one
Observation = tuple[int, float, np.ndarray, np.ndarray | None, np.ndarray | None]


def start_tracker(job: TrackJob, fps: float, size: tuple[int, int] | None) -> tuple[BoxTracker, dict[str, float]]:
    """A new or a resumed tracker, and the frames and seconds that lie behind it."""
    if job.state.resume is None:
        return BoxTracker(fps, image_size=size, **flatten(job.tracking)), {"frames": 0, "next_s": 0.0}
    tracker, position = state.resume(job.state.resume, BoxTracker, job.tracking)
    tracker.reset_counts()
    return tracker, {"frames": 0, "next_s": max(tracker.tracks().time_s + 1 / fps, 0.0)} | position


class FrameTracker:
    """A tracker with the job's detector, camera motion, colours and logs around it."""

    def __init__(self, job: TrackJob, tracker: BoxTracker, reserve: Callable[[Path], Path], stack: ExitStack) -> None:
        pixels = job.pixels
        self.tracker, self._frame, self._time_s = tracker, 0, 0.0
        self.detector: Any = None
        self._warp: np.ndarray | None = None
        self.uses_colour, self._classes = pixels.colour, None
        self.unused_count, self._shows_learned = 0, job.show_learned
        self._camera: Any = None
        self._warps: dict[int, np.ndarray] = {}
        self._saved = pixels.save_detections and stack.enter_context(TableStream(reserve(pixels.save_detections)))
        if pixels.estimates_motion:
            from mottrack.pixels.camera_motion import CameraMotion

            self._camera = CameraMotion()
        elif pixels.camera_motion is not None:
            self._warps = read_camera_motion(pixels.camera_motion)
        if job.detections is None:
            self.detector = _detector(job, tracker.fps / pixels.detect_every)
            tracker.name_classes(self.detector.class_names)
            if job.reading.classes is not None:
                self._classes = class_numbers(job.reading.classes, self.detector.class_names)
        if job.debug_log is not None:
            log = stack.enter_context(TableStream(reserve(job.debug_log)))
            tracker.explain(lambda columns: log.write(self._stamp(len(columns["id"])) | columns))
        self.needs_pictures = job.detections is None or pixels.colour or pixels.estimates_motion

    def _stamp(self, count: int) -> dict[str, np.ndarray]:
        return {"frame": np.full(count, self._frame + 1), "time_s": np.full(count, self._time_s)}

    def detect(self, frame: int, picture: Picture) -> np.ndarray:
        self._frame, self._time_s = frame, picture.time_s
        found = np.array(self.detector.detect(picture), np.float64, order="C")
        if self._classes is not None:
            found = found[np.isin(found[:, 5], self._classes)]
        if self._saved:
            columns = self._stamp(len(found)) | dict(zip(_DETECTION_COLUMNS, found.T, strict=False))
            if "class_id" in columns:
                columns["class_id"] = found[:, 5].astype(int)
                columns["class_name"] = np.array(
                    [self.detector.class_names.get(c, "") for c in columns["class_id"]], object
                )
            self._saved.write(columns)
        return found

    def skip(self, frame: int) -> None:
        """Pass a frame on which no detector ran, but the camera may have moved."""
        if (warp := self._warps.get(frame)) is not None:
            self._warp = warp if self._warp is None else warp @ np.vstack([self._warp, (0, 0, 1)])

    def observe(
        self, frame: int, time_s: float, found: np.ndarray, picture: Picture | None, looks: np.ndarray | None
    ) -> Observation:
        """Add what the picture and the file of camera motion say. Call it for the frames in their order."""
        self.skip(frame)
        warp, self._warp = self._warp, None
        if picture is not None:
            if self._camera is not None:
                warp = self._camera.estimate(picture, found)
            if self.uses_colour and looks is None:
                from mottrack.pixels.colour import describe_colours

                looks = describe_colours(picture, found)
        return frame, time_s, found, looks, warp

    def update(self, observation: Observation, tentative: bool = False) -> Tracks:
        self._frame, self._time_s, found, looks, warp = observation
        return self.tracker.update(found, self._time_s, embeddings=looks, camera_motion=warp, tentative=tentative)

    def remarks(self, track_count: int, tracked_boxes: int | None = None) -> list[str]:
        """tracked_boxes: how many are in the result, if that is not what the tracker reported."""
        remarks = describe_left_out(self.tracker, track_count, self.unused_count, tracked_boxes)
        return remarks + (describe_learned(self.tracker) if self._shows_learned else [])


def _detector(job: TrackJob, fps: float) -> Any:
    pixels = job.pixels
    if pixels.detector is not None:
        from mottrack.pixels.model import ModelDetector

        return ModelDetector(pixels.detector, pixels.detector_score, pixels.device)
    if job.reading.classes is not None:
        raise SettingsError("--classes needs --detections or --detector; the built-in detector knows no classes")
    from mottrack.pixels.background import BackgroundDetector

    return BackgroundDetector(fps)
