"""`BoxTracker`: detections in, tracks out, one frame at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from mottrack.boxes.cues import as_embeddings, as_warp
from mottrack.boxes.explain import Explained
from mottrack.boxes.kernels.camera import warp_tracks
from mottrack.boxes.kernels.model import POSITION_COLUMNS, STATE, resolve
from mottrack.boxes.kernels.motion import BoxMotion
from mottrack.boxes.kernels.report import report_tracks
from mottrack.boxes.kernels.scene import (
    check_restored,
    copy_estimates,
    known_edges,
    new_memory,
    new_scenes,
    reset_counts,
)
from mottrack.boxes.kernels.sensor import BoxSensor
from mottrack.boxes.settings import BoxSettings
from mottrack.boxes.summary import Learned, LeftOut, learned_by_class, left_out
from mottrack.core.arguments import checked_fps, frame_step
from mottrack.core.records import Fields
from mottrack.core.table import Table
from mottrack.core.tracker import Tracker
from mottrack.core.wrapper import SensorTracker
from mottrack.errors import SettingsError
from mottrack.formats.boxes.memory import BOX_WIDTHS, as_detections
from mottrack.formats.tables.classes import names_by_number
from mottrack.formats.tables.memory import is_plain
from mottrack.keywords import BoxKeywords
from mottrack.results import BOX_COLUMNS, Tracks
from mottrack.settings import ClassNames, Numbers, build, parse_size, spells_out


class BoxTracker(SensorTracker[Tracks]):
    """Follows image boxes from frame to frame. A frame's result uses no later frame.

    fps: frames a second; each `update` without a time is one frame later.
    image_size: width and height in px. Without it, the edges are learned from where boxes are cut.
    class_names: by class number, so that `class_groups` can use names: a list, a dict, "coco" or a file of names.
    """

    settings: BoxSettings

    @spells_out(BoxSettings)
    def __init__(
        self,
        fps: float = 30.0,
        *,
        image_size: Numbers | None = None,
        class_names: ClassNames | None = None,
        **settings: Unpack[BoxKeywords],
    ) -> None:
        self.fps = checked_fps(fps)
        self._frame_s = 1 / self.fps
        try:
            self.image_size = None if image_size is None else parse_size(image_size)
        except ValueError as error:
            raise SettingsError(f"image_size is {image_size!r}; {error}") from None
        chosen = build(BoxSettings, settings, beside=("fps", "image_size", "class_names"))
        super().__init__(chosen, names_by_number(class_names))

    def _build(self) -> Tracker:
        self._model, rules = resolve(self.settings, self.fps)
        scenes = new_scenes(self._model)
        groups = _class_groups(self.settings, self.class_names)
        self._sensor = BoxSensor(self._model, groups, new_memory(self.image_size), scenes)
        self._as_detected = False
        return Tracker(Table(STATE, POSITION_COLUMNS), BoxMotion(self._model, scenes), self._sensor.associator, rules)

    def update(
        self, detections: Any, time_s: float | None = None, *, embeddings: Any = None, camera_motion: Any = None
    ) -> Tracks:
        """Take one frame's detections, and return the confirmed tracks. Call it for empty frames too.

        detections: (n, 4), (n, 5) or (n, 6): x1, y1, x2, y2 in px[, score[, class]], as an array, a list or a tensor.
        Or a DataFrame, which is read by its column names; supervision's `Detections`; or Ultralytics' `Results`.
        Rows that are masked, not finite or without an area are skipped, and counted in `skipped`.
        time_s: the frame's time, for a variable frame rate or dropped frames. It must not go back.
        embeddings: (n, d) an appearance vector for each detection, compared by cosine.
        camera_motion: the 2x3 matrix that takes the last frame's pixels to this one's.
        """
        self._lock.acquire()  # `with` takes twice as long, which a frame of a few boxes feels
        try:
            time_s, dt_s = frame_step(time_s, self._core.time_s, self._frame_s)
            if not is_plain(detections, BOX_WIDTHS):
                detections, names = as_detections(detections, self.class_names)
                self.name_classes(names)
            if embeddings is None and camera_motion is None:
                self._sensor.load(detections, None)
            else:
                self._load_with_cues(detections, embeddings, camera_motion)
            self._core.step(self._sensor, time_s, dt_s)
            return self._report(self._shows_tentative)
        finally:
            self._lock.release()

    def _load_with_cues(self, detections: np.ndarray, embeddings: Any, camera_motion: Any) -> None:
        table = self._core.table
        if embeddings is not None:
            embeddings = as_embeddings(embeddings, len(detections), table.embeddings.shape[1])
        warp = None if camera_motion is None else as_warp(camera_motion)
        self._sensor.load(detections, embeddings)
        if embeddings is not None and not table.embeddings.size:
            table.embeddings = np.zeros((table.capacity, embeddings.shape[1]), np.float32)
        if warp is not None:
            warp_tracks(table.states, table.count, warp)

    def _report(self, tentative: bool) -> Tracks:
        table = self._core.table
        out = np.empty((table.count, BOX_COLUMNS))
        count = report_tracks.unchecked(
            table.tracks, table.states, table.count, self._model, self._sensor.memory, tentative, self._as_detected, out
        )
        return Tracks(out, count, self._core.time_s, self.class_names)

    def _use_class_names(self) -> None:
        self._sensor.groups = _class_groups(self.settings, self.class_names)

    def explain(self, listener: Callable[[dict[str, np.ndarray]], None]) -> None:
        """From now on, give `listener` each frame's predictions and candidate matches, as named columns."""
        self._sensor.associator = Explained(self._sensor.associator, self._core.table, self._sensor, listener)

    def serve_smoother(self, patience: float) -> None:
        """Report each hit's own box, with the sides that an occluder cuts made whole, for a smoother to work on.

        patience: from 0 to 1, how far to wait for more evidence, since the frames before confirmation are kept.
        """
        self._as_detected = True
        if self.settings.lifecycle.min_hits is None:
            evidence = np.maximum(self._model["confirm_evidence"], patience * self._model["file_evidence"])
            self._model["confirm_evidence"] = self._core.lifecycle.rules["confirm_evidence"] = evidence

    def learn_from(self, other: BoxTracker) -> None:
        """Take over what another tracker has learned of the same input: its motion, noise, scores and edges."""
        copy_estimates(other._sensor.memory, other._sensor.scenes, self._sensor.memory, self._sensor.scenes)

    def reset_counts(self) -> None:
        """Start `skipped` and `left_out` from nothing, as for a new file. The tracks and the estimates stay."""
        reset_counts(self._sensor.memory, self._sensor.scenes)
        self._core.table.states["listed"] = 0

    @property
    def learned(self) -> dict[int, Learned]:
        """The present estimates for each class that has had a confirmed track. Boxes without a class are -1."""
        return learned_by_class(self._sensor.scenes)

    @property
    def left_out(self) -> LeftOut:
        """How many boxes so far went into no confirmed track, and the classes and lasting runs among them."""
        return left_out(self._sensor.memory[0], self._sensor.scenes)

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """The image's left, top, right and bottom, as given or as cut boxes have shown them; otherwise infinite."""
        return known_edges(self._sensor.memory)

    @property
    def skipped(self) -> dict[str, int]:
        """How many detections so far were unusable, too weak, or removed by a filter on size or shape."""
        return {reason: int(self._sensor.memory[reason][0]) for reason in ("unusable", "too_weak", "filtered")}

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score so far."""
        return float(self._sensor.memory["lowest"][0]), float(self._sensor.memory["highest"][0])

    def _arguments(self) -> dict[str, Any]:
        return {"fps": self.fps, "image_size": self.image_size, "class_names": self.class_names}

    def _remembered(self) -> dict[str, np.ndarray]:
        return {"memory": self._sensor.memory, "scenes": self._sensor.scenes}

    def _finish_restore(self, snapshot: Fields) -> None:
        check_restored(self._sensor.scenes, snapshot["states.scene"])


def _class_groups(settings: BoxSettings, class_names: Mapping[int, str]) -> np.ndarray:
    """(k, 2) a class, and the lowest class of its group."""
    if settings.mix_classes:
        return np.array([[-1.0, -1.0]])
    numbers = {name.lower(): number for number, name in class_names.items()}
    rows = []
    for group in settings.class_groups:
        members = [numbers.get(name.lower(), int(name) if name.isdecimal() else None) for name in group]
        present = [member for member in members if member is not None]
        rows += [(member, min(present)) for member in present]
    return np.array(rows, dtype=float).reshape(-1, 2)
