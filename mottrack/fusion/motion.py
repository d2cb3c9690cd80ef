"""The radar's motion, and the slow drift of the two states that the camera adds."""

from __future__ import annotations

import numpy as np

from mottrack.compiled import InPlaceStage
from mottrack.core.table import Table
from mottrack.fusion.model import GROUND, TALL
from mottrack.radar.extended.ground_filter import LONGEST_STEP_S, GroundMotion
from mottrack.radar.front import beam_to
from mottrack.radar.model import PX, PY

_HEIGHT_WANDER = 1e-4  # m²/s: a centimetre in a second, as a pose changes


class FusedMotion:
    def __init__(self, radar: GroundMotion, ground_wander: float) -> None:
        self.radar, self.ground_wander = radar, ground_wander

    def predict(self, table: Table, dt_s: float) -> None:
        if dt_s:
            self.radar.predict(table, dt_s)
            _drift.unchecked(table.states, table.count, self.radar.front, self.ground_wander, min(dt_s, LONGEST_STEP_S))


@InPlaceStage
def _drift(states: np.ndarray, count: int, fronts: np.ndarray, ground_wander: float, dt_s: float) -> None:
    for row in range(count):
        state = states[row]
        if state.cov[GROUND, GROUND] and not state.held:
            distance = beam_to(fronts[0], state.mean[PX], state.mean[PY])[2]
            state.cov[GROUND, GROUND] += ground_wander * distance**2 * dt_s
            state.cov[TALL, TALL] += _HEIGHT_WANDER * dt_s
