"""The default radar tracker's parts, put together on the core."""

from __future__ import annotations

import math

import numpy as np

from mottrack.compiled import Stage, kernel
from mottrack.core.records import Record, as_record, whole
from mottrack.core.table import Table, describe, list_unreported
from mottrack.core.tracker import Tracker
from mottrack.radar.extended.ground_filter import GroundMotion, length_of, one_sided_share, probability
from mottrack.radar.extended.likelihood import along_and_across
from mottrack.radar.extended.sensor import ExtendedSensor
from mottrack.radar.extended.shape import away_share, hidden_length
from mottrack.radar.front import in_view
from mottrack.radar.model import PX, PY, RECENT_S, STATE, VX, VY, resolve
from mottrack.radar.points import Points
from mottrack.radar.settings import GroundSettings
from mottrack.radar.targets import COVARIANCE, FOOTPRINT, POSITION, VELOCITY
from mottrack.results import SCORE

_OFF_CENTRE = 0.15  # of the size; the middle of an L of two faces lies about so far from the centre, on each axis
_CLEAR_IMAGE = 0.6  # of recent scans; a confirmed track that looks like an image so often is not shown
_GHOST_S = 1.0  # nor one that a partner has denied for so long


class ExtendedChain:
    def __init__(self, settings: GroundSettings, **partner_needs: float) -> None:
        """partner_needs: the fields of `Model` that a second sensor changes."""
        model, rules = resolve(settings)
        model = model._replace(**partner_needs)
        self.model = as_record(model._asdict())
        points = Points(settings.sensor, model)
        self.sensor = ExtendedSensor(self.model, points)
        self.motion = GroundMotion(self.model, points.front)
        self.core = Tracker(Table(STATE), self.motion, self.sensor.associator, rules)

    def report(self, tentative: bool, out: np.ndarray) -> int:
        table = self.core.table
        return _report.unchecked(table.tracks, table.states, table.count, self.model, self.motion.front, tentative, out)


@kernel
def is_shown(track: Record, state: Record, model: Record, front: Record, tentative: bool) -> bool:
    if track.id == 0:
        return tentative and track.detection >= 0
    has_left = track.unseen_s > 0 and state.partner_s > RECENT_S and not in_view(front, state.mean[PX], state.mean[PY])
    is_image = state.image >= _CLEAR_IMAGE and state.partner_s > RECENT_S
    exists = track.evidence > model.report or state.held != 0
    return exists and not (has_left or is_image or state.denied_s >= _GHOST_S)


@kernel
def describe_target(track: Record, state: Record, out: np.ndarray, row: int) -> None:
    """Fill a result's row from a filter's first four states, all but the footprint."""
    describe(track, out, row)
    out[row, SCORE], column = probability(track.evidence), COVARIANCE
    for i in range(4):
        out[row, POSITION + i] = state.mean[i]
        for j in range(i, 4):
            out[row, column] = state.cov[i, j]
            column += 1


@kernel
def describe_body(track: Record, state: Record, model: Record, front: Record, out: np.ndarray, row: int) -> None:
    """With its velocity as seen from the platform, which moves and turns."""
    describe_target(track, state, out, row)
    mean, turning = state.mean, front.yaw_rate
    out[row, VELOCITY] = mean[VX] - front.ego[0] + turning * mean[PY]
    out[row, VELOCITY + 1] = mean[VY] - front.ego[1] - turning * mean[PX]
    # The filter follows the middle of the returns. Where they come from the near faces, the rest lies behind those.
    share, hidden = one_sided_share(state, model, front), hidden_length(state, model)
    shift = share * hidden / 2 * away_share(state, front)
    out[row, POSITION] += shift * state.heading[0]
    out[row, POSITION + 1] += shift * state.heading[1]
    along, across = _OFF_CENTRE * (length_of(state) + 2 * hidden), _OFF_CENTRE * state.width
    xx, xy, yy = along_and_across(state, share * along**2, share * across**2)
    out[row, COVARIANCE] += xx
    out[row, COVARIANCE + 1] += xy
    out[row, COVARIANCE + 4] += yy
    out[row, FOOTPRINT], out[row, FOOTPRINT + 1] = length_of(state), state.width
    out[row, FOOTPRINT + 2] = math.atan2(state.heading[1], state.heading[0])


@Stage
def _report(
    tracks: np.ndarray,
    states: np.ndarray,
    count: int,
    models: np.ndarray,
    fronts: np.ndarray,
    tentative: bool,
    out: np.ndarray,
) -> int:
    shown = whole(0)
    for row in range(count):
        if is_shown(tracks[row], states[row], models[0], fronts[0], tentative):
            describe_body(tracks[row], states[row], models[0], fronts[0], out, shown)
            shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
