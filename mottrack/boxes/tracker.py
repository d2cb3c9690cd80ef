"""`BoxTracker`: detections in, tracks out, one frame at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mottrack.boxes.camera import warp_tracks
from mottrack.boxes.explain import Explained
from mottrack.boxes.inputs import as_detections, as_looks, as_warp, names_in
from mottrack.boxes.model import HEIGHT, POSITION_COLUMNS, STATE, WIDTH, X, Y, resolve
from mottrack.boxes.motion import BoxMotion, estimate
from mottrack.boxes.scene import new_memory
from mottrack.boxes.sensor import BoxSensor
from mottrack.boxes.settings import BoxSettings
from mottrack.compiled import Stage
from mottrack.core.arguments import ClassNames, checked_fps, checked_step, names_by_number
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import RATE, VARIANCE
from mottrack.core.records import as_record, copy_fields
from mottrack.core.table import Table, describe
from mottrack.core.tracker import Tracker
from mottrack.errors import SettingsError
from mottrack.geometry import centred_box
from mottrack.results import BOX, BOX_COLUMNS, BOX_VELOCITY, DETECTION, Tracks
from mottrack.settings import build, flatten, parse_size

_FLOAT = np.dtype(np.float64)


class BoxTracker:
    """Follows image boxes from frame to frame. A frame's result uses no later frame.

    fps: frames a second; each `update` without a time is one frame later.
    image_size: width and height in px. With it, a track that has left the image ends.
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
        model, rules = resolve(self.settings, self.fps, self.image_size)
        self._model = as_record(model._asdict())
        memory = new_memory()
        self._sensor = BoxSensor(self._model, _class_groups(self.settings, self.class_names), memory)
        self._core = Tracker(Table(STATE, POSITION_COLUMNS), BoxMotion(self._model, memory), GlobalNearest(), rules)
        self._out = np.zeros((64, BOX_COLUMNS))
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
        count = _report.call(
            table.tracks, table.states, table.count, self._model, self._sensor.memory, tentative, self._out
        )
        return Tracks(self._out[:count].copy(), self._core.time_s)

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
        return self._core.snapshot() | {"memory": self._sensor.memory.copy()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._core.restore(arrays)
        copy_fields(arrays["memory"], self._sensor.memory)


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


@Stage
def _report(
    tracks: np.ndarray,
    states: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    tentative: bool,
    out: np.ndarray,
) -> int:
    model, memory, shown = models[0], memories[0], 0
    # Without the image's size, its edges are as far as detections have shown them.
    left, right = (0.0, model.image_width) if model.image_width else (memory.left, memory.right)
    for row in range(count):
        track, state = tracks[row], states[row]
        x, y, width, height = estimate(state)
        if track.detection >= 0 and (track.id or tentative):
            share, seen = model.detection_share, state.seen
            x, y = x + share * (seen[X] - x), y + share * (seen[Y] - y)
            width, height = width + share * (seen[WIDTH] - width), height + share * (seen[HEIGHT] - height)
        else:
            leaving = not left < x - 0.6 * width < x + 0.6 * width < right
            vague = state.axes[X, VARIANCE] > model.coast_spread**2 * width * min(width, height)
            if track.id == 0 or track.lost_s > model.coast_s or track.seen_s <= 0.5 or leaving or vague:
                continue
        describe(track, out, shown)
        out[shown, BOX], out[shown, BOX + 1], out[shown, BOX + 2], out[shown, BOX + 3] = centred_box(
            x, y, width, height
        )
        for axis in (X, Y):
            out[shown, BOX_VELOCITY + axis] = state.axes[axis, RATE] * (model.steps_per_s or 1.0)
        shown += 1
    return shown
