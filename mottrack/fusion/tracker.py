"""`FusionTracker`: radar scans and camera frames in, one set of tracks out."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mottrack.boxes.kernels.scene import check_restored
from mottrack.core.arguments import checked_step, checked_time
from mottrack.core.records import Fields
from mottrack.core.tracker import Tracker
from mottrack.core.wrapper import SensorTracker
from mottrack.errors import SettingsError
from mottrack.formats.boxes.memory import BOX_WIDTHS, as_detections
from mottrack.formats.radar.calibration import calibration_from
from mottrack.formats.radar.memory import as_points
from mottrack.formats.tables.classes import names_by_number
from mottrack.formats.tables.memory import is_plain
from mottrack.fusion.camera import CameraSensor
from mottrack.fusion.delay import DelayLine
from mottrack.fusion.fused import FUSED_COLUMNS, FusedTracks, LoggedFusedTracks, report
from mottrack.fusion.model import camera_model, new_camera
from mottrack.fusion.motion import FusedMotion
from mottrack.fusion.settings import FusionSettings
from mottrack.geometry.projection import Calibration
from mottrack.keywords import FusionKeywords
from mottrack.radar.extended.chain import ExtendedChain
from mottrack.radar.model import PRESETS
from mottrack.radar.points import checked_motion
from mottrack.radar.remarks import DopplerFindings
from mottrack.radar.tracker import FIRST_STEP_S
from mottrack.settings import ClassNames, build, spells_out

_MOTION, _RADAR, _CAMERA = -1, 0, 1  # a scan goes before a frame of the same time, so that the frame's result has it
_ROUNDING_S = 1e-6  # an offset must not put a frame before the scan of the same moment
_LONGEST_PERIOD_S = 1.0  # a sensor that was silent for longer was not measuring


class FusionTracker(SensorTracker[FusedTracks]):
    """Follows objects on the ground plane with a radar and a camera. A result uses no later measurement.

    calibration: from `read_calibration`, or the same keys in a dict.
    class_names: by class number. A known name, such as "car" or "person", gives a new track its likely size.

    Call `update_radar` and `update_camera` in time order, or `add_radar` and `add_camera` as measurements arrive.
    """

    settings: FusionSettings
    _result = FusedTracks

    @spells_out(FusionSettings)
    def __init__(
        self,
        calibration: Calibration | Mapping[str, Any],
        preset: str = "vehicles",
        *,
        class_names: ClassNames | None = None,
        **settings: Unpack[FusionKeywords],
    ) -> None:
        chosen = build(FusionSettings, {**settings, "preset": preset}, beside=("class_names",))
        if isinstance(calibration, str | PathLike):
            raise SettingsError("calibration is a path; read it with mottrack.read_calibration first")
        values = calibration.values() if isinstance(calibration, Calibration) else calibration
        self.calibration = calibration_from(Path("calibration"), values)
        if chosen.time_offset_s is not None:
            self.calibration = dataclasses.replace(self.calibration, time_offset_s=chosen.time_offset_s)
        super().__init__(chosen, names_by_number(class_names))

    def _build(self) -> Tracker:
        ground, model = self.settings.ground, camera_model(self.settings)
        chain = ExtendedChain(ground, dimensions=6, birth=PRESETS[ground.preset].birth - model.radar_doubt)
        chain.core.motion = FusedMotion(chain.motion, model.ground_wander)
        self._radar = chain.sensor
        self._camera = CameraSensor(new_camera(self.calibration, self.settings), chain.sensor, self.class_names)
        self._last_scan_s = self._last_frame_s = -math.inf
        self._line = DelayLine(self.settings.max_delay_s)
        return chain.core

    def update_radar(self, points: Any, time_s: float, ego_velocity: Any = None, yaw_rate: Any = None) -> None:
        """Take one scan, as `RadarTracker.update` does. `tracks()` gives the result, if it is wanted between frames."""
        with self._lock:
            time_s, dt_s = checked_step(time_s, self._core.time_s, FIRST_STEP_S, _ROUNDING_S)
            if ego_velocity is not None or yaw_rate is not None:
                self._radar.points.set_motion(checked_motion(ego_velocity, yaw_rate))
            self._radar.load(points, _period_s(self._last_scan_s, time_s))
            self._last_scan_s = time_s
            self._core.step(self._radar, time_s, dt_s)

    def update_camera(self, detections: Any, time_s: float) -> FusedTracks:
        """Take one frame's boxes, as `BoxTracker.update` does, and return the confirmed tracks.

        time_s: on the camera's clock; the result's time is on the radar's.
        """
        with self._lock:
            time_s = checked_time(time_s) + self.calibration.time_offset_s
            return self._step_camera(
                detections if is_plain(detections, BOX_WIDTHS) else self._as_boxes(detections), time_s
            )

    def _as_boxes(self, detections: Any) -> np.ndarray:
        boxes, names = as_detections(detections, self.class_names)
        self.name_classes(names)
        return boxes

    def _step_camera(self, detections: np.ndarray, time_s: float) -> FusedTracks:
        time_s, dt_s = checked_step(time_s, self._core.time_s, FIRST_STEP_S, _ROUNDING_S)
        self._camera.load(detections, _period_s(self._last_frame_s, time_s))
        self._last_frame_s = time_s
        self._core.step(self._camera, time_s, dt_s)
        return self._report(self._shows_tentative)

    def add_radar(
        self, points: Any, time_s: float, ego_velocity: Any = None, yaw_rate: Any = None
    ) -> list[FusedTracks]:
        """Take a scan that may be up to `max_delay_s` late. Returns a result for each frame whose wait is over."""
        with self._lock:
            time_s, points, motion = checked_time(time_s), as_points(points), checked_motion(ego_velocity, yaw_rate)
            if time_s >= self._core.time_s and not np.isnan(motion).all():
                self._line.push(time_s, _MOTION, motion, self._core.time_s)
            self._line.push(time_s, _RADAR, points, self._core.time_s)
            return self._release(False)

    def add_camera(self, detections: Any, time_s: float) -> list[FusedTracks]:
        """As `add_radar`, for a frame's boxes."""
        with self._lock:
            time_s = checked_time(time_s) + self.calibration.time_offset_s
            self._line.push(time_s, _CAMERA, self._as_boxes(detections), self._core.time_s)
            return self._release(False)

    def flush(self) -> list[FusedTracks]:
        """Use all that `add_radar` and `add_camera` still hold, and return the results of those frames."""
        with self._lock:
            return self._release(True)

    def _release(self, everything: bool) -> list[FusedTracks]:
        frames = []
        for time_s, sensor, measurement in self._line.release(everything):
            if sensor == _MOTION:
                self._radar.points.set_motion(measurement)
            elif sensor == _RADAR:
                self.update_radar(measurement, time_s)
            else:
                frames.append(self._step_camera(measurement, time_s))
        return frames

    def _use_class_names(self) -> None:
        self._camera.name_classes(self.class_names)

    def _report(self, tentative: bool) -> FusedTracks:
        table = self._core.table
        out = np.empty((table.count, FUSED_COLUMNS))
        count = report.unchecked(
            table.tracks,
            table.states,
            table.count,
            self._radar.model,
            self._radar.points.front,
            self._camera.camera,
            tentative,
            out,
        )
        return self._result(out, count, self._core.time_s, self.class_names)

    @property
    def skipped(self) -> dict[str, int]:
        """Points that were garbage or out of bounds, boxes that were unusable or too weak, and late measurements."""
        boxes = {f"{reason}_boxes": int(self._camera.memory[reason][0]) for reason in ("unusable", "too_weak")}
        return self._radar.points.skipped | boxes | {"late": self._line.late}

    @property
    def doppler(self) -> DopplerFindings:
        """Whether the Doppler has proved to wrap, or to have the opposite sign."""
        return self._radar.points.doppler

    def log_covariances(self) -> None:
        """From now on, a result's log and table have the columns of its covariances too."""
        self._result = LoggedFusedTracks

    @property
    def uses_rcs(self) -> bool:
        """Whether the settings need the points' fifth column."""
        return self.settings.ground.sensor.min_rcs is not None

    def _arguments(self) -> dict[str, Any]:
        return {"calibration": self.calibration.values(), "class_names": self.class_names}

    def _remembered(self) -> dict[str, np.ndarray]:
        return self._radar.remembered() | self._camera.remembered()

    def snapshot(self) -> dict[str, np.ndarray]:
        """With the measurements that still wait for their turn."""
        with self._lock:
            clocks = {"last_scan_s": np.array(self._last_scan_s), "last_frame_s": np.array(self._last_frame_s)}
            return super().snapshot() | clocks | self._line.snapshot()

    def _finish_restore(self, snapshot: Fields) -> None:
        check_restored(self._camera.scenes, np.empty(0))
        self._last_scan_s, self._last_frame_s = float(snapshot["last_scan_s"]), float(snapshot["last_frame_s"])
        self._line = DelayLine(self.settings.max_delay_s)
        self._line.newest_s, self._line.late = float(snapshot["waiting.newest_s"]), int(snapshot["waiting.late"])
        for place, (time_s, sensor) in enumerate(
            zip(snapshot["waiting.times_s"], snapshot["waiting.ranks"], strict=True)
        ):
            rows = snapshot[f"waiting.{place}"]
            if sensor == _MOTION:
                measurement = rows.astype(float).reshape(3)
            else:
                measurement = as_points(rows) if sensor == _RADAR else self._as_boxes(rows)
            self._line.push(float(time_s), int(sensor), measurement, -math.inf)


def _period_s(last_s: float, time_s: float) -> float:
    """The time that a sensor's measurement stands for."""
    return min(time_s - last_s, _LONGEST_PERIOD_S) if last_s > -math.inf else FIRST_STEP_S
