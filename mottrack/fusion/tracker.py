"""`FusionTracker`: radar scans and camera frames in, one set of tracks out."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.boxes.inputs import as_detections
from mottrack.boxes.scene import check_restored
from mottrack.core.arguments import ClassNames, checked_step, checked_time, names_by_number
from mottrack.core.assignment import GlobalNearest
from mottrack.core.delay import DelayLine
from mottrack.core.records import restore_into
from mottrack.errors import SettingsError
from mottrack.formats.calibration import calibration_from
from mottrack.fusion.camera import CameraSensor
from mottrack.fusion.fused import FUSED_COLUMNS, FusedTracks, report
from mottrack.fusion.model import camera_model, new_eye
from mottrack.fusion.settings import FusionSettings
from mottrack.projection import Calibration
from mottrack.radar.extended import ExtendedChain
from mottrack.radar.model import PRESETS
from mottrack.radar.points import as_points
from mottrack.radar.tracker import FIRST_STEP_S
from mottrack.settings import build, flatten

_RADAR, _CAMERA = range(2)  # a scan goes before a frame of the same time, so that the frame's result has it
_FLOAT = np.dtype(np.float64)
_ROUNDING_S = 1e-6  # an offset must not put a frame before the scan of the same moment


class FusionTracker:
    """Follows objects on the ground plane with a radar and a camera. A result uses no later measurement.

    calibration: from `read_calibration`, or the same keys in a dict.
    class_names: by class number. A known name, such as "car" or "person", gives a new track its likely height.
    settings: any field of `FusionSettings`.

    Call `update_radar` and `update_camera` in time order, or `add_radar` and `add_camera` as measurements arrive.
    """

    def __init__(
        self,
        calibration: Calibration | Mapping[str, Any],
        preset: str = "vehicles",
        *,
        class_names: ClassNames = None,
        **settings: Any,
    ) -> None:
        self.settings = build(FusionSettings, settings | {"preset": preset})
        if isinstance(calibration, str | PathLike):
            raise SettingsError("calibration is a path; read it with mottrack.read_calibration first")
        values = calibration.values() if isinstance(calibration, Calibration) else calibration
        self.calibration = calibration_from(Path("calibration"), values)
        if self.settings.time_offset_s is not None:
            self.calibration = dataclasses.replace(self.calibration, time_offset_s=self.settings.time_offset_s)
        self.class_names = names_by_number(class_names)
        self.reset()

    def reset(self) -> None:
        """Forget every track and all that was learned, and count ids from 1 again."""
        model = camera_model(self.settings)
        chain = ExtendedChain(
            self.settings.ground,
            dimensions=6,
            birth=PRESETS[self.settings.ground.preset].birth - model.radar_doubt,
            ground_wander=model.ground_wander,
        )
        self._core, self._radar, self._shares, self._nearest = (
            chain.core,
            chain.sensor,
            chain.core.associator,
            GlobalNearest(),
        )
        self._camera = CameraSensor(model, new_eye(self.calibration, self.settings), chain.sensor, self.class_names)
        self._scan_s = self._frame_s = -math.inf
        self._line = DelayLine(self.settings.max_delay_s)
        self._out = np.zeros((64, FUSED_COLUMNS))

    def update_radar(self, points: Any, time_s: float, ego_velocity: Any = None) -> None:
        """Take one scan, as `RadarTracker.update` does. `tracks()` gives the result, if it is wanted between frames."""
        core = self._core
        time_s, dt_s = checked_step(time_s, core.time_s, FIRST_STEP_S, _ROUNDING_S)
        if ego_velocity is not None:
            self._radar.points.set_ego(ego_velocity)
        self._radar.load(points, min(time_s - self._scan_s, 1.0) if self._scan_s > -math.inf else FIRST_STEP_S)
        self._scan_s, core.associator = time_s, self._shares
        core.step(self._radar, time_s, dt_s)

    def update_camera(self, detections: Any, time_s: float) -> FusedTracks:
        """Take one frame's boxes, as `BoxTracker.update` does, and return the confirmed tracks.

        time_s: on the camera's clock; the result's time is on the radar's.
        """
        return self._step_camera(detections, checked_time(time_s) + self.calibration.time_offset_s)

    def _step_camera(self, detections: Any, time_s: float) -> FusedTracks:
        plain = type(detections) is np.ndarray and detections.dtype is _FLOAT and detections.flags.carray
        if not (plain and detections.ndim == 2 and 4 <= detections.shape[1] <= 6):
            detections = as_detections(detections)
        core = self._core
        time_s, dt_s = checked_step(time_s, core.time_s, FIRST_STEP_S, _ROUNDING_S)
        self._camera.load(detections, min(time_s - self._frame_s, 1.0) if self._frame_s > -math.inf else FIRST_STEP_S)
        self._frame_s, core.associator = time_s, self._nearest
        core.step(self._camera, time_s, dt_s)
        return self.tracks()

    def add_radar(self, points: Any, time_s: float) -> list[FusedTracks]:
        """Take a scan that may be up to `max_delay_s` late. Returns a result for each frame whose wait is over."""
        self._line.push(checked_time(time_s), _RADAR, as_points(points), self._core.time_s)
        return self._release(False)

    def add_camera(self, detections: Any, time_s: float) -> list[FusedTracks]:
        """As `add_radar`, for a frame's boxes."""
        time_s = checked_time(time_s) + self.calibration.time_offset_s
        self._line.push(time_s, _CAMERA, as_detections(detections), self._core.time_s)
        return self._release(False)

    def flush(self) -> list[FusedTracks]:
        """Use all that `add_radar` and `add_camera` still hold, and return the results of those frames."""
        return self._release(True)

    def _release(self, everything: bool) -> list[FusedTracks]:
        frames = []
        for time_s, sensor, measurement in self._line.release(everything):
            if sensor == _RADAR:
                self.update_radar(measurement, time_s)
            else:
                frames.append(self._step_camera(measurement, time_s))
        return frames

    def name_classes(self, names: Mapping[int, str]) -> None:
        """Add to `class_names`."""
        self.class_names = {**self.class_names, **names}
        self._camera.name_classes(self.class_names)

    def tracks(self, tentative: bool = False) -> FusedTracks:
        """The tracks at the latest measurement. With `tentative`, those not yet confirmed come too, with the id 0."""
        table, camera, now_s = self._core.table, self._camera, self._core.time_s
        if table.count > len(self._out):
            self._out = np.zeros((table.capacity, FUSED_COLUMNS))
        count = report.call(
            table.tracks, table.states, table.count, camera.ground, camera.model, camera.eye, tentative, self._out
        )
        return FusedTracks(self._out[:count].copy(), now_s)

    @property
    def skipped(self) -> dict[str, int]:
        """Points that were garbage or out of bounds, boxes that were unusable or too weak, and late measurements."""
        boxes = {f"{reason}_boxes": int(self._camera.memory[reason][0]) for reason in ("unusable", "too_weak")}
        return self._radar.points.skipped | boxes | {"late": self._line.late}

    @property
    def uses_rcs(self) -> bool:
        """Whether the settings need the points' fifth column."""
        return self.settings.ground.sensor.min_rcs is not None

    def options(self) -> dict[str, Any]:
        """The arguments that make a new tracker like this one."""
        return {"calibration": self.calibration.values(), "class_names": self.class_names, **flatten(self.settings)}

    def snapshot(self) -> dict[str, np.ndarray]:
        """Copies of all that the tracker has learned or still holds, for `restore` on one with the same `options`."""
        waiting = sorted(self._line.waiting)
        arrays = self._radar.learned() | self._camera.learned()
        arrays |= {f"waiting_{place}": entry[3] for place, entry in enumerate(waiting)}
        arrays["waiting"] = np.reshape([entry[:2] for entry in waiting], (-1, 2))
        arrays["clocks"] = np.array([self._scan_s, self._frame_s, self._line.newest_s, self._line.late])
        return self._core.snapshot() | {name: array.copy() for name, array in arrays.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._core.restore(arrays)
        restore_into(self._radar.learned() | self._camera.learned(), arrays)
        check_restored(self._camera.scenes, np.empty(0))
        self._line = DelayLine(self.settings.max_delay_s)
        self._scan_s, self._frame_s, self._line.newest_s, late = arrays["clocks"].tolist()
        self._line.late = int(late)
        for place, (time_s, sensor) in enumerate(arrays["waiting"].tolist()):
            self._line.push(time_s, int(sensor), arrays[f"waiting_{place}"], -math.inf)
