"""`Box3DTracker`: 3D detections in, tracks out, one frame at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mottrack.boxes3d.detections import WIDTHS, new_memory
from mottrack.boxes3d.model import POSITION_COLUMNS, STATE, resolve
from mottrack.boxes3d.motion import Box3DMotion, estimate
from mottrack.boxes3d.results import BOX, COLUMNS, VELOCITY, Tracks3D
from mottrack.boxes3d.sensor import Box3DSensor
from mottrack.boxes3d.settings import Box3DSettings
from mottrack.compiled import Stage
from mottrack.core.arguments import ClassNames, checked_fps, checked_step, names_by_number
from mottrack.core.assignment import GlobalNearest
from mottrack.core.axis_filter import RATE, VARIANCE
from mottrack.core.records import copy_fields
from mottrack.core.table import Table, describe
from mottrack.core.tracker import Tracker
from mottrack.errors import MottrackError
from mottrack.geometry3d import X, Y, Z, moved, turned
from mottrack.limits import MAX_COORDINATE
from mottrack.results import SCORE
from mottrack.settings import build, flatten

_EXPECTED = "expected (n, 7), (n, 8), (n, 9) or (n, 11): x, y, z, yaw, l, w, h[, score[, class[, vx, vy]]]"
_NO_POSE = np.eye(4)
_OVERCONFIDENCE = 4.0  # of a detector's log-odds; a track's score tempers them by this factor


class Box3DTracker:
    """Follows upright 3D boxes from frame to frame. A frame's result uses no later frame.

    fps: frames a second; each `update` without a time is one frame later.
    class_names: by class number. Names such as Car or Pedestrian choose how a class moves; without them, size does.
    settings: any field of `Box3DSettings`, such as preset="sort", affinity=["Car=giou"] or max_age=5.
    """

    def __init__(self, fps: float = 10.0, *, class_names: ClassNames = None, **settings: Any) -> None:
        self.settings = build(Box3DSettings, settings)
        self.fps = checked_fps(fps)
        self.class_names = names_by_number(class_names)
        self.reset()

    def reset(self) -> None:
        """Forget every track, and count ids from 1 again."""
        models, labels, rules = resolve(self.settings, self.class_names)
        self._sensor = Box3DSensor(models, labels, new_memory(self.settings))
        motion = Box3DMotion(models, self._sensor.memory)
        self._core = Tracker(Table(STATE, POSITION_COLUMNS), motion, GlobalNearest(), rules)
        self._out, self._from_world = np.zeros((64, COLUMNS)), np.eye(4)
        self._posed = False

    def update(self, detections: Any, time_s: float | None = None, pose: Any = None) -> Tracks3D:
        """Take one frame's detections, and return the confirmed tracks. Call it for empty frames too.

        detections: (n, 7, 8, 9 or 11): x, y, z, yaw, l, w, h[, score[, class[, vx, vy]]]. z is up, x, y, z is the
        centre in m, and yaw is in radians from x towards y. Rows that are not finite or have no volume are skipped,
        and counted in `skipped`.
        time_s: the frame's time, for a variable frame rate or dropped frames. It must not go back.
        pose: (4, 4) from this frame's axes to fixed ones with z up. Give it for every frame or for none.
        """
        core, detections = self._core, _as_detections(detections)
        started = core.time_s > -math.inf
        if time_s is None:
            time_s = core.time_s + 1 / self.fps if started else 0.0
        time_s, dt_s = checked_step(time_s, core.time_s, 1 / self.fps)
        if started and self._posed != (pose is not None):
            raise MottrackError("give a pose with every frame or with none, as tracks are kept in the poses' axes")
        self._posed = pose is not None
        self._sensor.load(detections, self._take_pose(pose) if self._posed else _NO_POSE, self._posed)
        core.step(self._sensor, time_s, dt_s)
        return self.tracks()

    def _take_pose(self, pose: Any) -> np.ndarray:
        try:
            pose = np.array(pose, np.float64, order="C")
        except (TypeError, ValueError):
            pose = np.empty(0)
        if pose.shape != (4, 4) or not _invert.call(pose, self._from_world):
            raise MottrackError("the pose must be a 4x4 matrix of a rotation and a shift, between axes that have z up")
        return pose

    def tracks(self, tentative: bool = False) -> Tracks3D:
        """The latest frame's tracks. With `tentative`, those not yet confirmed come too, with the id 0."""
        table, sensor = self._core.table, self._sensor
        if table.count > len(self._out):
            self._out = np.zeros((table.capacity, COLUMNS))
        count = _report.call(
            table.tracks,
            table.states,
            table.count,
            sensor.models,
            sensor.memory,
            self._from_world,
            tentative,
            self._out,
        )
        return Tracks3D(self._out[:count].copy(), self._core.time_s)

    @property
    def skipped(self) -> dict[str, int]:
        """How many detections so far were unusable, or scored under `min_score`."""
        return {reason: int(self._sensor.memory[reason][0]) for reason in ("unusable", "too_weak")}

    @property
    def idle(self) -> bool:
        """Whether there is no track at all, so that an empty frame would change nothing but the time."""
        return self._core.table.count == 0

    def options(self) -> dict[str, Any]:
        """The arguments that make a new tracker like this one."""
        return {"fps": self.fps, "class_names": self.class_names, **flatten(self.settings)}

    def snapshot(self) -> dict[str, np.ndarray]:
        """Copies of all that the tracker has learned, for `restore` on a tracker with the same `options`."""
        return self._core.snapshot() | {"memory": self._sensor.memory.copy(), "from_world": self._from_world.copy()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._core.restore(arrays)
        copy_fields(arrays["memory"], self._sensor.memory)
        self._from_world[:], self._posed = arrays["from_world"], bool(self._sensor.memory["posed"][0])
        known = np.isin(arrays["states"]["model"], np.arange(len(self._sensor.models)))
        if not known.all():
            raise MottrackError("the snapshot comes from a tracker with other classes")


def _as_detections(detections: Any) -> np.ndarray:
    try:
        array = np.array(detections, np.float64, order="C")
    except (TypeError, ValueError):
        raise MottrackError(f"detections are not rows of numbers of one length; {_EXPECTED}") from None
    if array.ndim == 2 and array.shape[1] in WIDTHS:
        return array
    if array.ndim in (1, 2) and len(array) == 0:
        return np.empty((0, 7))
    raise MottrackError(f"detections have the shape {array.shape}; {_EXPECTED}")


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
    return shown
