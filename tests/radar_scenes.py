"""Small radar scenes and the ways to run them, shared by the radar and fusion tests."""

import dataclasses

import numpy as np

from mottrack import RadarTracker, track_radar
from mottrack.simulate.scenes import named_scene

NOTHING = np.empty((0, 4))


def returns(rng, position, velocity, count=4, spread=0.1, doppler_std=0.05):
    """The points of one object."""
    x, y = (np.asarray(position) + rng.normal(0, spread, (count, 2))).T
    distance = np.hypot(x, y)
    doppler = (x * velocity[0] + y * velocity[1]) / distance + rng.normal(0, doppler_std, count)
    return np.column_stack([distance, np.arctan2(y, x), np.zeros(count), doppler])


def moving(rng, start, velocity, time_s, **details):
    return returns(rng, np.add(start, np.multiply(velocity, time_s)), velocity, **details)


def follow(scan_at, duration_s, preset="people", dt=0.1, **settings):
    """The result of each scan, where `scan_at(rng, time_s)` gives a list of objects' points."""
    rng, tracker = np.random.default_rng(0), RadarTracker(preset, **settings)
    times_s = np.arange(round(duration_s / dt)) * dt
    return [tracker.update(np.vstack([NOTHING, *scan_at(rng, time_s)]), time_s) for time_s in times_s]


def ids_of(results):
    return sorted({track_id for result in results for track_id in result.ids.tolist()})


def simulated(name, seed=0):
    scene = named_scene(name, seed)
    return scene.radar.observe(scene.scenario.generate_ground_truth())


def tracked(recording, preset="vehicles", **settings):
    return track_radar(dataclasses.replace(recording, truth=None), preset, **settings)
