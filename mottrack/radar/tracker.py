"""`RadarTracker`: points in, tracks out, one scan at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from mottrack.core.arguments import checked_step
from mottrack.core.tracker import Tracker
from mottrack.core.wrapper import SensorTracker
from mottrack.keywords import RadarKeywords
from mottrack.radar.extended.chain import ExtendedChain
from mottrack.radar.points import checked_motion
from mottrack.radar.remarks import DopplerFindings
from mottrack.radar.settings import RadarSettings
from mottrack.radar.targets import TARGET_COLUMNS, LoggedTargets, Targets
from mottrack.settings import build, spells_out

if TYPE_CHECKING:
    from mottrack.radar.classic.chain import ClassicChain

FIRST_STEP_S = 0.1  # what the first scan counts for


class RadarTracker(SensorTracker[Targets]):
    """Follows objects through radar scans, on the ground plane. A scan's result uses no later scan.

    Any of `association`, `motion`, `filter` and the like selects the classic chain.
    """

    settings: RadarSettings
    _result = Targets

    @spells_out(RadarSettings)
    def __init__(self, preset: str = "vehicles", **settings: Unpack[RadarKeywords]) -> None:
        super().__init__(build(RadarSettings, {**settings, "preset": preset}), {})

    def _build(self) -> Tracker:
        self._chain: ExtendedChain | ClassicChain
        if self.settings.chain.chosen:
            from mottrack.radar.classic import chain  # brings in SciPy

            self._chain = chain.ClassicChain(self.settings)
        else:
            self._chain = ExtendedChain(self.settings.ground)
        return self._chain.core

    def update(self, points: Any, time_s: float, ego_velocity: Any = None, yaw_rate: Any = None) -> Targets:
        """Take one scan, and return the confirmed tracks. Call it for empty scans too.

        points: (n, 4) range in m, azimuth (positive left) and elevation in rad, Doppler in m/s (positive receding).
        Doppler may be NaN or absent, and a fifth column is the RCS. A DataFrame is read by its column names.
        Garbage rows are counted in `skipped`.
        time_s: must not go back.
        ego_velocity, yaw_rate: the platform's vx, vy over the ground in m/s, and its turning to the left in rad/s. Each
        holds until it is given again.
        """
        with self._lock:
            sensor = self._chain.sensor
            time_s, dt_s = checked_step(time_s, self._core.time_s, FIRST_STEP_S)
            if ego_velocity is not None or yaw_rate is not None:
                sensor.points.set_motion(checked_motion(ego_velocity, yaw_rate))
            sensor.load(points, dt_s)
            self._core.step(sensor, time_s, dt_s)
            return self._report(self._shows_tentative)

    def _report(self, tentative: bool) -> Targets:
        out = np.empty((self._core.table.count, TARGET_COLUMNS))
        return self._result(out, self._chain.report(tentative, out), self._core.time_s, self.class_names)

    @property
    def skipped(self) -> dict[str, int]:
        """How many points so far were garbage, or removed by a bound on region, range or RCS."""
        return self._chain.sensor.points.skipped

    @property
    def doppler(self) -> DopplerFindings:
        """Whether the Doppler has proved to wrap, or to have the opposite sign."""
        return self._chain.sensor.points.doppler

    def log_covariances(self) -> None:
        """From now on, a result's log and table have the columns of its covariances too."""
        self._result = LoggedTargets

    @property
    def uses_rcs(self) -> bool:
        """Whether the settings need the points' fifth column."""
        return self.settings.ground.sensor.min_rcs is not None or bool(self.settings.chain.match_rcs)

    @property
    def ego_velocity(self) -> np.ndarray:
        """The platform's vx, vy in m/s, as given or as last estimated."""
        return self._chain.sensor.points.front["ego"][0].copy()

    def _remembered(self) -> dict[str, np.ndarray]:
        return self._chain.sensor.remembered()
