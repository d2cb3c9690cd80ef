"""`BoxTracker`: detections in, tracks out, one frame at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mottrack.boxes.camera import warp_tracks
from mottrack.boxes.explain import Explained
from mottrack.boxes.inputs import as_detections, as_looks, as_warp, names_in
from mottrack.boxes.model import POSITION_COLUMNS, STATE, resolve
from mottrack.boxes.motion import BoxMotion
from mottrack.boxes.report import report_tracks
from mottrack.boxes.scene import check_restored, copy_estimates, known_edges, new_memory, new_scenes, reset_counts
from mottrack.boxes.sensor import BoxSensor
from mottrack.boxes.settings import BoxSettings
from mottrack.boxes.summary import Learned, LeftOut, learned_by_class, left_out
from mottrack.core.arguments import ClassNames, checked_fps, checked_step, names_by_number
from mottrack.core.assignment import GlobalNearest
from mottrack.core.records import restore_into
from mottrack.core.table import Table
from mottrack.core.tracker import Tracker
from mottrack.errors import SettingsError
from mottrack.results import BOX_COLUMNS, DETECTION, Tracks
from mottrack.settings import build, flatten, parse_size

_FLOAT = np.dtype(np.float64)


class BoxTracker:
    """Follows image boxes from frame to frame. A frame's result uses no later frame.

    fps: frames a second; each `update` without a time is one frame later.
    image_size: width and height in px. Without it, the edges are learned from where boxes are cut.
    class_names: by class number, so that `class_groups` can use names.
    settings: any field of `BoxSettings`, such as preset="sort", min_hits=3 or max_age=30.
    """

    def __init__(
        self,
        fps: float = 30.0,
        *,
        image_size: tuple[int, int] | None = None,
        class_names: ClassNames = None,
        **settings: Any,
    ) -> None:
        self.settings = build(BoxSettings, settings)
        self.fps = checked_fps(fps)
        try:
            self.image_size = None if image_size is None else parse_size(image_size)
        except ValueError as error:
            raise SettingsError(f"image_size is {image_size!r}; {error}") from None
        self.class_names = names_by_number(class_names)
        self.reset()

    def reset(self) -> None:
        """Forget every track, and count ids from 1 again."""
        self._model, rules = resolve(self.settings, self.fps)
        memory, scenes = new_memory(self.image_size), new_scenes(self._model)
        self._sensor = BoxSensor(self._model, _class_groups(self.settings, self.class_names), memory, scenes)
        self._core = Tracker(Table(STATE, POSITION_COLUMNS), BoxMotion(self._model, scenes), GlobalNearest(), rules)
        self._out = np.zeros((64, BOX_COLUMNS))
        self._as_detected = False
        self._frame_s = 1 / self.fps

    def update(
        self,
        detections: Any,
        time_s: float | None = None,
        *,
        embeddings: Any = None,
        camera_motion: Any = None,
        tentative: bool = False,
    ) -> Tracks:
        """Take one frame's detections, and return the confirmed tracks. Call it for empty frames too.

        detections: (n, 4), (n, 5) or (n, 6): x1, y1, x2, y2 in px[, score[, class]]. An array, a list, a CPU
        tensor, supervision's `Detections` or Ultralytics' `Boxes`. Rows that are not finite or have no area are
        skipped, and counted in `skipped`.
        time_s: the frame's time, for a variable frame rate or dropped frames. It must not go back.
        embeddings: (n, d) an appearance vector for each detection, compared by cosine.
        camera_motion: the 2x3 matrix that takes the last frame's pixels to this one's.
        tentative: return the tracks that are not yet confirmed too, with the id 0.
        """
        if not (
            type(detections) is np.ndarray
            and detections.dtype is _FLOAT
            and detections.ndim == 2
            and 4 <= detections.shape[1] <= 6
            and detections.flags.carray
        ):
            detections, names = as_detections(detections), names_in(detections)
            self.name_classes(names)
        core = self._core
        if time_s is None:
            dt_s = self._frame_s
            time_s = core.time_s + dt_s if core.time_s > -math.inf else 0.0
        else:
            time_s, dt_s = checked_step(time_s, core.time_s, self._frame_s)
        if embeddings is None and camera_motion is None:
            self._sensor.load(detections, None)
        else:
            self._load_with_cues(detections, embeddings, camera_motion)
        core.step(self._sensor, time_s, dt_s)
        return self.tracks(tentative)

    def _load_with_cues(self, detections: np.ndarray, embeddings: Any, camera_motion: Any) -> None:
        table = self._core.table
        looks = None if embeddings is None else as_looks(embeddings, len(detections), table.descriptors.shape[1])
        warp = None if camera_motion is None else as_warp(camera_motion)
        self._sensor.load(detections, looks)
        if looks is not None and not table.descriptors.size:
            table.descriptors = np.zeros((table.capacity, looks.shape[1]), np.float32)
        if warp is not None:
            warp_tracks(table.states, table.count, warp)

    def predict(self, time_s: float) -> Tracks:
        """The latest tracks, moved on to `time_s`, for a frame on which no detector ran. The tracker is not changed."""
        tracks = self.tracks()
        if len(tracks):
            tracks.boxes[:] += np.tile(tracks.velocities * (time_s - tracks.time_s), 2)
            tracks.rows[:, DETECTION] = -1
        return Tracks(tracks.rows, time_s)

    def name_classes(self, names: Mapping[int, str]) -> None:
        """Add to `class_names`."""
        if not names.items() <= self.class_names.items():
            self.class_names = {**self.class_names, **names}
            self._sensor.groups = _class_groups(self.settings, self.class_names)

    def explain(self, listener: Callable[[dict[str, np.ndarray]], None]) -> None:
        """From now on, give `listener` each frame's predictions and candidate matches, as named columns."""
        self._core.associator = Explained(self._core.associator, self._core.table, self._sensor, listener)

    def tracks(self, tentative: bool = False) -> Tracks:
        """The latest frame's tracks. With `tentative`, those not yet confirmed come too, with the id 0."""
        table = self._core.table
        if table.count > len(self._out):
            self._out = np.zeros((table.capacity, BOX_COLUMNS))
        count = report_tracks.call(
            table.tracks,
            table.states,
            table.count,
            self._model,
            self._sensor.memory,
            tentative,
            self._as_detected,
            self._out,
        )
        return Tracks(self._out[:count].copy(), self._core.time_s)

    def serve_look_ahead(self, patience: float) -> None:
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

    @property
    def live_ids(self) -> set[int]:
        """The ids that can still appear, those of lost tracks included."""
        table = self._core.table
        return set(table.tracks["id"][: table.count].tolist()) - {0}

    @property
    def idle(self) -> bool:
        """Whether there is no track at all, so that an empty frame would change nothing but the time."""
        return self._core.table.count == 0

    def options(self) -> dict[str, Any]:
        """The arguments that make a new tracker like this one."""
        return {
            "fps": self.fps,
            "image_size": self.image_size,
            "class_names": self.class_names,
            **flatten(self.settings),
        }

    def snapshot(self) -> dict[str, np.ndarray]:
        """Copies of all that the tracker has learned, for `restore` on a tracker with the same `options`."""
        return self._core.snapshot() | {"memory": self._sensor.memory.copy(), "scenes": self._sensor.scenes.copy()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._core.restore(arrays)
        restore_into({"memory": self._sensor.memory, "scenes": self._sensor.scenes}, arrays)
        check_restored(self._sensor.scenes, self._core.table.states["scene"])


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
