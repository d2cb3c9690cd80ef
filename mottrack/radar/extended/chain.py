"""The default radar tracker's parts, put together on the core."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.records import Record, as_record, whole
from mottrack.core.table import Table, describe, list_unreported
from mottrack.core.tracker import Tracker
from mottrack.radar.extended.ground_filter import GroundMotion, principal_axes, probability
from mottrack.radar.extended.sensor import ExtendedSensor
from mottrack.radar.model import PX, PY, STATE, resolve
from mottrack.radar.points import Points
from mottrack.radar.settings import GroundSettings
from mottrack.radar.targets import COVARIANCE, FOOTPRINT, POSITION
from mottrack.results import SCORE


class ExtendedChain:
    def __init__(self, settings: GroundSettings, **partner_needs: float) -> None:
        """partner_needs: the fields of `Model` that a second sensor changes."""
        model, rules = resolve(settings)
        model = model._replace(**partner_needs)
        self.model = as_record(model._asdict())
        points = Points(settings.sensor, model.static_mps)
        self.sensor = ExtendedSensor(self.model, points)
        self.motion = GroundMotion(self.model, points.front)
        self.core = Tracker(Table(STATE), self.motion, self.sensor.associator, rules)

    def report(self, tentative: bool, out: np.ndarray) -> int:
        table = self.core.table
        return _report.unchecked(table.tracks, table.states, table.count, self.model, tentative, out)


@kernel
def is_shown(track: Record, state: Record, model: Record, tentative: bool) -> bool:
    if track.id == 0:
        return tentative and track.detection >= 0
    return track.evidence > model.report or state.held != 0


@kernel
def describe_target(track: Record, state: Record, out: np.ndarray, row: int) -> None:
    describe(track, out, row)
    out[row, SCORE] = probability(track.evidence)
    for index in range(4):
        out[row, POSITION + index] = state.mean[index]
    greater, lesser, cos, sin = principal_axes((state.extent[0], state.extent[1], state.extent[2]))
    out[row, FOOTPRINT], out[row, FOOTPRINT + 1] = math.sqrt(12 * greater), math.sqrt(12 * lesser)
    out[row, FOOTPRINT + 2] = math.atan2(sin, cos)
    P = state.cov
    out[row, COVARIANCE], out[row, COVARIANCE + 1], out[row, COVARIANCE + 2] = P[PX, PX], P[PX, PY], P[PY, PY]


@Stage
def _report(
    tracks: np.ndarray, states: np.ndarray, count: int, models: np.ndarray, tentative: bool, out: np.ndarray
) -> int:
    shown = whole(0)
    for row in range(count):
        if is_shown(tracks[row], states[row], models[0], tentative):
            describe_target(tracks[row], states[row], out, shown)
            shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
