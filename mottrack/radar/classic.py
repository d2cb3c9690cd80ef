"""The classic chain's parts, put together on the core."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri

from mottrack.compiled import Stage
from mottrack.core.assignment import GlobalNearest
from mottrack.core.lifecycle import Rules
from mottrack.core.records import as_record, whole
from mottrack.core.soft_association import JointProbabilistic, Nearest
from mottrack.core.table import Table
from mottrack.core.tracker import Associator, Tracker
from mottrack.radar.cluster_sensor import ClusterSensor
from mottrack.radar.extended import describe_target
from mottrack.radar.model import resolve
from mottrack.radar.motion import STATE, ClassicMotion, new_design
from mottrack.radar.points import Points
from mottrack.radar.settings import RadarSettings

_ASSOCIATORS: dict[str, Associator] = {"nn": Nearest(), "gnn": GlobalNearest(), "jpda": JointProbabilistic()}
# The clustering distance in m, the densities of acceleration and turning, and how long a lost track is kept and shown.
_PRESETS = {"people": (0.9, 0.8, 0.3, 2.5, 0.45), "vehicles": (2.8, 4.0, 0.03, 1.5, 0.25)}


class ClassicChain:
    def __init__(self, settings: RadarSettings) -> None:
        ground, chosen = settings.ground, settings.chain
        model, (cluster_m, acceleration, turning, max_age_s, self._coast_s) = (
            resolve(ground)[0],
            _PRESETS[ground.preset],
        )
        acceleration, speeds = acceleration * ground.agility**2, (model.speed_x, 2 * model.speed_y)
        design = new_design(
            chosen.motion or "cv",
            chosen.filter or "ekf",
            acceleration,
            2 * acceleration,
            turning * ground.agility**2,
            speeds,
        )
        outside = 1 - (chosen.gate_probability or 0.999)
        chain = {
            "cluster_m": chosen.cluster_m or cluster_m * ground.object_size,
            "min_points": chosen.min_points or 2,
            "dbscan": chosen.clustering != "euclidean",
            "gate": chdtri(2, outside),
            "doppler_gate": chdtri(3, outside),
            "match_size": bool(chosen.match_size),
            "match_rcs": bool(chosen.match_rcs),
        }
        points = Points(ground.sensor, model.static_mps)
        self.sensor = ClusterSensor(as_record(model._asdict()), design, as_record(chain), points)
        rules = Rules(min_hits=3, tentative_age_s=0.15, max_age_s=max_age_s, young_share=0.2)
        associator = _ASSOCIATORS[chosen.association or "gnn"]
        self.core = Tracker(Table(STATE), ClassicMotion(design), associator, rules.overridden(ground.lifecycle))

    def report(self, tentative: bool, out: np.ndarray) -> int:
        table = self.core.table
        return _report.call(table.tracks, table.states, table.count, self._coast_s, tentative, out)


@Stage
def _report(
    tracks: np.ndarray, states: np.ndarray, count: int, coast_s: float, tentative: bool, out: np.ndarray
) -> int:
    shown = whole(0)
    for row in range(count):
        if tracks[row].lost_s <= coast_s if tracks[row].id else tentative and tracks[row].detection >= 0:
            describe_target(tracks[row], states[row], out, shown)
            shown += 1
    return shown
