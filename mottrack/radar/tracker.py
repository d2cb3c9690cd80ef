"""`RadarTracker`: points in, tracks out, one scan at a time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from mottrack.core.arguments import checked_step
from mottrack.core.records import restore_into
from mottrack.radar.extended import ExtendedChain
from mottrack.radar.settings import RadarSettings
from mottrack.radar.targets import TARGET_COLUMNS, Targets
from mottrack.settings import build, flatten

if TYPE_CHECKING:
    from mottrack.radar.classic import ClassicChain

FIRST_STEP_S = 0.1  # what the first scan counts for


class RadarTracker:
    """Follows objects through radar scans, on the ground plane. A scan's result uses no later scan.

    settings: any field of `RadarSettings`, such as region=(0, 8, -4, 4), or association="jpda" for the classic chain.
    """

    def __init__(self, preset: str = "vehicles", **settings: Any) -> None:
        self.settings = build(RadarSettings, settings | {"preset": preset})
        self.reset()

    def reset(self) -> None:
        """Forget every track and the clutter, and count ids from 1 again."""
        self._chain: ExtendedChain | ClassicChain
        if self.settings.chain.chosen:
            from mottrack.radar import classic

            self._chain = classic.ClassicChain(self.settings)
        else:
            self._chain = ExtendedChain(self.settings.ground)
        self._out = np.zeros((64, TARGET_COLUMNS))

    def update(self, points: Any, time_s: float, ego_velocity: Any = None) -> Targets:
        """Take one scan, and return the confirmed tracks. Call it for empty scans too.

        points: (n, 4) range in m, azimuth (positive left) and elevation in rad, Doppler in m/s (positive receding).
        Doppler may be NaN or absent, and a fifth column is the RCS. Garbage rows are counted in `skipped`.
        time_s: must not go back. ego_velocity: the platform's vx, vy in m/s, from now on.
        """
        core, sensor = self._chain.core, self._chain.sensor
        time_s, dt_s = checked_step(time_s, core.time_s, FIRST_STEP_S)
        if ego_velocity is not None:
            sensor.points.set_ego(ego_velocity)
        sensor.load(points, dt_s)
        core.step(sensor, time_s, dt_s)
        return self.tracks()

    def tracks(self, tentative: bool = False) -> Targets:
        """The latest scan's tracks. With `tentative`, those not yet confirmed come too, with the id 0."""
        core = self._chain.core
        if core.table.count > len(self._out):
            self._out = np.zeros((core.table.capacity, TARGET_COLUMNS))
        return Targets(self._out[: self._chain.report(tentative, self._out)].copy(), core.time_s)

    @property
    def skipped(self) -> dict[str, int]:
        """How many points so far were garbage, or removed by a bound on region, range or RCS."""
        return self._chain.sensor.points.skipped

    @property
    def uses_rcs(self) -> bool:
        """Whether the settings need the points' fifth column."""
        return self.settings.ground.sensor.min_rcs is not None or bool(self.settings.chain.match_rcs)

    @property
    def ego_velocity(self) -> np.ndarray:
        """The platform's vx, vy in m/s, as given or as last estimated."""
        return self._chain.sensor.points.front["ego"][0].copy()

    def options(self) -> dict[str, Any]:
        """The arguments that make a new tracker like this one."""
        return flatten(self.settings)

    def snapshot(self) -> dict[str, np.ndarray]:
        """Copies of all that the tracker has learned, for `restore` on a tracker with the same `options`."""
        return self._chain.core.snapshot() | {
            name: array.copy() for name, array in self._chain.sensor.learned().items()
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._chain.core.restore(arrays)
        restore_into(self._chain.sensor.learned(), arrays)
