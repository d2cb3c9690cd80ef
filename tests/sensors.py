"""Each tracker behind one interface, with a seeded scene that is rougher than real data."""

from dataclasses import dataclass

import numpy as np

from mottrack import Box3DTracker, BoxTracker, FusionTracker, RadarTracker
from mottrack.simulate.camera import Camera

_STEPS_S, _CHANCES = [0, 1e-9, 0.05, 0.1, 3, 1e6], [0.04, 0.02, 0.45, 0.47, 0.015, 0.005]


def _boxes(rng, places, velocities):
    centres, sizes = (400, 225) + places[:, ::-1] * (-30, 0) + (0, 20), 900 / np.abs(places[:, :1]) * (0.5, 1.7)
    centres += rng.normal(0, 1, centres.shape)
    scores = rng.uniform(0.3, 1, len(places)).round(1)
    return np.column_stack([centres - sizes / 2, centres + sizes / 2, scores, rng.random(len(places)) < 0.1])


def _points(rng, places, velocities):
    places = np.repeat(places, 4, axis=0) + rng.normal(0, 0.1, (4 * len(places), 2))
    ranges = np.hypot(*places.T)
    doppler = (places * np.repeat(velocities, 4, axis=0)).sum(axis=1) / ranges
    return np.column_stack([ranges, np.arctan2(places[:, 1], places[:, 0]), 0 * ranges, doppler])


def _cuboids(rng, places, velocities):
    rest = rng.normal((0, 0, 4, 1.8, 1.5, 5), (0.1, 1, 0.1, 0.1, 0.1, 3), (len(places), 6))
    return np.column_stack([places + rng.normal(0, 0.1, places.shape), rest, np.zeros(len(places))])


@dataclass
class Rig:
    """A tracker's maker, and for each of its sensors the name of the method and the maker of detections."""

    make: object
    sensors: dict

    def steps(self, seed, count=150):
        """The method, detections and time of each step. Objects come and go; rows repeat, and some are garbage."""
        rng, time_s = np.random.default_rng(seed), 0.0
        places, velocities = rng.uniform((8, -8), (25, 8), (8, 2)), rng.normal(0, 1.5, (8, 2))
        for _ in range(count):
            step_s = rng.choice(_STEPS_S, p=_CHANCES)
            time_s, places = time_s + step_s, places + min(step_s, 1) * velocities
            new = rng.random(8) < 0.01
            places[new] = rng.uniform((8, -8), (25, 8), (new.sum(), 2))
            for method, detect in self.sensors.items():
                seen = rng.random(8) < rng.choice([0, 0.9], p=[0.05, 0.95])
                rows = detect(rng, places[seen], velocities[seen])
                wild = rows[: rng.poisson(0.5)] * rng.choice([1, 1e-6, 1e4, -1, np.nan])
                wild[:, 5:] = rows[: len(wild), 5:]
                yield method, np.vstack([rows, wild]), time_s


def take(tracker, method, detections, time_s):
    getattr(tracker, method)(detections, time_s)
    return tracker.tracks()


def _radar(preset="people", **settings):
    return Rig(lambda: RadarTracker(preset, **settings), {"update": _points})


RIGS = {
    "boxes": Rig(lambda: BoxTracker(image_size=(800, 450)), {"update": _boxes}),
    "boxes-sort": Rig(lambda: BoxTracker(preset="sort"), {"update": _boxes}),
    "boxes-closed": Rig(lambda: BoxTracker(max_objects=8), {"update": _boxes}),
    "radar": _radar(),
    "radar-vehicles": _radar("vehicles", estimate_ego=True),
    "radar-nn": _radar(association="nn", filter="kf"),
    "radar-gnn": _radar(association="gnn", motion="ca"),
    "radar-jpda": _radar(association="jpda", motion="imm", filter="ukf"),
    "fusion": Rig(
        lambda: FusionTracker(Camera().calibration, "people"), {"update_radar": _points, "update_camera": _boxes}
    ),
    "3d": Rig(lambda: Box3DTracker(class_names=["Car"]), {"update": _cuboids}),
    "3d-sort": Rig(lambda: Box3DTracker(class_names=["Car"], preset="sort"), {"update": _cuboids}),
}
