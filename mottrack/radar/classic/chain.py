"""The classic chain's parts, put together on the core."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from mottrack.compiled import Stage, kernel
from mottrack.core.assignment import GlobalNearest
from mottrack.core.lifecycle import Rules
from mottrack.core.records import Record, as_record, whole
from mottrack.core.soft_association import JointProbabilistic, Nearest
from mottrack.core.table import Table, list_unreported
from mottrack.core.tracker import Associator, Tracker
from mottrack.radar.classic.motion import STATE, ClassicMotion, new_design
from mottrack.radar.classic.sensor import ClusterSensor
from mottrack.radar.extended.chain import describe_target
from mottrack.radar.extended.ground_filter import principal_axes
from mottrack.radar.model import resolve
from mottrack.radar.points import Points
from mottrack.radar.settings import RadarSettings
from mottrack.radar.targets import FOOTPRINT

_ASSOCIATORS: dict[str, Callable[[], Associator]] = {"nn": Nearest, "gnn": GlobalNearest, "jpda": JointProbabilistic}


class _Preset(NamedTuple):
    cluster_m: float
    acceleration: float  # densities
    turning: float
    max_age_s: float
    coast_s: float  # how long a lost track is shown
    length_std: float  # of the returns' positions
    width_std: float
    least_std: float
    dense_returns: float  # from so many a scan, the limbs show
    limb_spread: float  # of their Doppler


_PRESETS = {
    "people": _Preset(0.9, 0.8, 0.3, 2.5, 0.45, 0.13, 0.13, 0.1, 6, 0.8 / 3),
    "vehicles": _Preset(2.8, 4.0, 0.03, 1.5, 0.25, 1.2, 0.55, 0.5, 16, 1 / 3),
}


class ClassicChain:
    def __init__(self, settings: RadarSettings) -> None:
        ground, chosen = settings.ground, settings.chain
        model, preset = resolve(ground)[0], _PRESETS[ground.preset]
        self._coast_s = preset.coast_s
        acceleration = preset.acceleration * ground.agility**2
        speeds = model.speed_x, 2 * model.speed_y
        design = new_design(
            chosen.motion or "cv",
            chosen.filter or "ekf",
            acceleration,
            2 * acceleration,
            preset.turning * ground.agility**2,
            speeds,
        )
        outside = 1 - (chosen.gate_probability or 0.999)
        chain = {
            "cluster_m": chosen.cluster_m or preset.cluster_m * ground.object_size,
            **{name: getattr(preset, name) * ground.object_size for name in ("length_std", "width_std", "least_std")},
            "dense_returns": preset.dense_returns,
            "limb_spread": preset.limb_spread,
            "min_points": chosen.min_points or 2,
            "dbscan": chosen.clustering != "euclidean",
            "gate": chdtri(2, outside),
            "doppler_gate": chdtri(3, outside),
            "match_size": bool(chosen.match_size),
            "match_rcs": bool(chosen.match_rcs),
        }
        points = Points(ground.sensor, model)
        associator = _ASSOCIATORS[chosen.association or "gnn"]()
        self.sensor = ClusterSensor(as_record(model._asdict() | chain), design, points, associator)
        rules = Rules(min_hits=3, tentative_age_s=0.15, max_age_s=preset.max_age_s, young_share=0.2)
        self.core = Tracker(
            Table(STATE), ClassicMotion(design, points.front), associator, rules.overridden(ground.lifecycle)
        )

    def report(self, tentative: bool, out: np.ndarray) -> int:
        table = self.core.table
        return _report.unchecked(table.tracks, table.states, table.count, self._coast_s, tentative, out)


@kernel
def _describe(track: Record, state: Record, out: np.ndarray, row: int) -> None:
    describe_target(track, state, out, row)
    greater, lesser, cos, sin = principal_axes((state.extent[0], state.extent[1], state.extent[2]))
    out[row, FOOTPRINT], out[row, FOOTPRINT + 1] = math.sqrt(12 * greater), math.sqrt(12 * lesser)
    out[row, FOOTPRINT + 2] = math.atan2(sin, cos)


@Stage
def _report(
    tracks: np.ndarray, states: np.ndarray, count: int, coast_s: float, tentative: bool, out: np.ndarray
) -> int:
    shown = whole(0)
    for row in range(count):
        track = tracks[row]
        is_shown = track.lost_s <= coast_s if track.id else tentative and track.detection >= 0
        if is_shown:
            _describe(track, states[row], out, shown)
            shown += 1
    list_unreported(tracks, count, out, shown)
    return shown
