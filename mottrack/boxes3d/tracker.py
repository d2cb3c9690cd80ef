"""`Box3DTracker`: 3D detections in, tracks out, one frame at a time."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np

from mottrack.boxes3d.detections import new_memory
from mottrack.boxes3d.model import POSITION_COLUMNS, STATE, resolve
from mottrack.boxes3d.motion import Box3DMotion, estimate
from mottrack.boxes3d.results import BOX, COLUMNS, VELOCITY, Tracks3D
from mottrack.boxes3d.sensor import Box3DSensor
from mottrack.boxes3d.settings import Box3DSettings
from mottrack.compiled import Stage
from mottrack.core.arguments import checked_fps, frame_step
from mottrack.core.axis_filter import RATE, VARIANCE
from mottrack.core.records import Fields
from mottrack.core.table import Table, describe, list_unreported
from mottrack.core.tracker import Tracker
from mottrack.core.wrapper import SensorTracker
from mottrack.errors import MottrackError
from mottrack.formats.boxes3d.memory import as_detections3d
from mottrack.formats.tables.classes import names_by_number
from mottrack.formats.tables.memory import as_floats
from mottrack.geometry.boxes3d import X, Y, Z, moved, turned
from mottrack.keywords import Box3DKeywords
from mottrack.limits import MAX_COORDINATE
from mottrack.results import SCORE
from mottrack.settings import ClassNames, build, spells_out

_BAD_POSE = "the pose must be a 4x4 matrix of a rotation and a shift, between axes that have z up"
_NO_POSE = np.eye(4)
_OVERCONFIDENCE = 4.0  # of a detector's log-odds; a track's score tempers them by this factor


class Box3DTracker(SensorTracker[Tracks3D]):
    """Follows upright 3D boxes from frame to frame. A frame's result uses no later frame.

    fps: frames a second; each `update` without a time is one frame later.
    class_names: by class number. Names such as Car or Pedestrian choose how a class moves; without them, size does.
    """

    settings: Box3DSettings

    @spells_out(Box3DSettings)
    def __init__(
        self, fps: float = 10.0, *, class_names: ClassNames | None = None, **settings: Unpack[Box3DKeywords]
    ) -> None:
        self.fps = checked_fps(fps)
        self._modelled_names = names_by_number(class_names)  # a class that is named later goes by its size
        super().__init__(build(Box3DSettings, settings, beside=("fps", "class_names")), self._modelled_names)

    def _build(self) -> Tracker:
        models, labels, rules = resolve(self.settings, self._modelled_names)
        self._sensor = Box3DSensor(models, labels, new_memory(self.settings))
        self._from_world = np.eye(4)
        self._posed = False
        motion = Box3DMotion(models, self._sensor.memory)
        return Tracker(Table(STATE, POSITION_COLUMNS), motion, self._sensor.associator, rules)

    def update(self, detections: Any, time_s: float | None = None, pose: Any = None) -> Tracks3D:
        """Take one frame's detections, and return the confirmed tracks. Call it for empty frames too.

        detections: (n, 7, 8, 9 or 11): x, y, z, yaw, l, w, h[, score[, class[, vx, vy]]]. z is up, x, y, z is the
        centre in m, and yaw is in radians from x towards y. A DataFrame is read by its column names. Rows that are
        masked, not finite or without a volume are skipped, and counted in `skipped`.
        time_s: the frame's time, for a variable frame rate or dropped frames. It must not go back.
        pose: (4, 4) from this frame's axes to fixed ones with z up. Give it for every frame or for none.
        """
        with self._lock:
            detections = as_detections3d(detections, self.class_names)
            time_s, dt_s = frame_step(time_s, self._core.time_s, 1 / self.fps)
            if self._core.time_s > -math.inf and self._posed != (pose is not None):
                raise MottrackError("give a pose with every frame or with none, as tracks are kept in the poses' axes")
            self._posed = pose is not None
            self._sensor.load(detections, self._take_pose(pose) if self._posed else _NO_POSE, self._posed)
            self._core.step(self._sensor, time_s, dt_s)
            return self._report(self._shows_tentative)

    def _take_pose(self, pose: Any) -> np.ndarray:
        pose = as_floats(pose, _BAD_POSE)
        if pose.shape != (4, 4) or not _invert.unchecked(pose, self._from_world):
            raise MottrackError(_BAD_POSE)
        return pose

    def _report(self, tentative: bool) -> Tracks3D:
        table, sensor = self._core.table, self._sensor
        out = np.empty((table.count, COLUMNS))
        count = _report.unchecked(
            table.tracks, table.states, table.count, sensor.models, sensor.memory, self._from_world, tentative, out
        )
        return Tracks3D(out, count, self._core.time_s, self.class_names)

    @property
    def skipped(self) -> dict[str, int]:
        """How many detections so far were unusable, or scored under `min_score`."""
        return {reason: int(self._sensor.memory[reason][0]) for reason in ("unusable", "too_weak")}

    def _arguments(self) -> dict[str, Any]:
        return {"fps": self.fps, "class_names": self._modelled_names}

    def _remembered(self) -> dict[str, np.ndarray]:
        return {"memory": self._sensor.memory, "from_world": self._from_world}

    def _finish_restore(self, snapshot: Fields) -> None:
        self._posed = bool(self._sensor.memory["posed"][0])
        if not np.isin(snapshot["states.model"], np.arange(len(self._sensor.models))).all():
            raise MottrackError("the snapshot comes from a tracker with other classes")


@Stage
def _invert(pose: np.ndarray, inverse: np.ndarray) -> bool:
    """Fill `inverse`, unless the pose is not rigid or lays boxes on their side."""
    for row in range(3):
        for other in range(3):
            product = pose[row, 0] * pose[other, 0] + pose[row, 1] * pose[other, 1] + pose[row, 2] * pose[other, 2]
            if not (abs(product - (row == other)) < 0.02 and abs(pose[row, 3]) < MAX_COORDINATE and pose[2, 2] > 0.5):
                return False
    for row in range(3):  # by cofactors: a rounded rotation's transpose would be metres off, far from the origin
        for column in range(3):
            a, b, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            inverse[row, column] = pose[a, c] * pose[b, d] - pose[a, d] * pose[b, c]
    determinant = pose[0, 0] * inverse[0, 0] + pose[0, 1] * inverse[1, 0] + pose[0, 2] * inverse[2, 0]
    for row in range(3):
        inverse[row, 3] = 0.0
        for column in range(3):
            inverse[row, column] /= determinant
            inverse[row, 3] -= inverse[row, column] * pose[column, 3]
    return True


@Stage
def _report(
    tracks: np.ndarray,
    states: np.ndarray,
    count: int,
    models: np.ndarray,
    memories: np.ndarray,
    from_world: np.ndarray,
    tentative: bool,
    out: np.ndarray,
) -> int:
    shown = 0
    for row in range(count):
        track, state = tracks[row], states[row]
        model, box = models[int(state.model)], moved(from_world, estimate(state))
        odds = state.strength - model.youth_doubt / math.sqrt(track.hits)
        if track.detection < 0:
            odds -= model.drift_doubt * math.sqrt(state.axes[X, VARIANCE])
            in_view = abs(math.atan2(box[Y], box[X])) <= memories[0].half_view
            if not (track.id and in_view and track.unseen_s <= model.coast_s + 1e-6 and odds >= model.coast_odds):
                continue
        elif not (track.id or tentative):
            continue
        describe(track, out, shown)
        if not model.keeps_score:
            out[shown, SCORE] = 1 / (1 + math.exp(min(-odds / _OVERCONFIDENCE, 50.0)))
        for axis, value in enumerate(box):
            out[shown, BOX + axis] = value
        for axis, value in enumerate(turned(from_world, state.axes[X, RATE], state.axes[Y, RATE], state.axes[Z, RATE])):
            out[shown, VELOCITY + axis] = value
        shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
