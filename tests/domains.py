"""Seeded scenes of several kinds, each with its truth and a rough detector's boxes."""

from dataclasses import dataclass

import numpy as np

import mottrack

IMAGE = np.array([1280.0, 720.0])


@dataclass
class Domain:
    """speed: sizes a second. turn_s: over which a velocity is forgotten. rests: the share of time spent still."""

    fps: float
    count: int
    size: tuple
    speed: float
    turn_s: float
    frames: int = 300
    upright: bool = False  # they move mostly sideways, are larger when lower, and hide those behind them
    rests: float = 0
    pose: float = 0.03  # how much the width varies; for upright ones, the head's height varies by half of that
    pan: float = 0  # the camera's speed, in sizes a second
    noise: float = 0.02
    scores: tuple = (0.75, 0.95)
    junk: int = 0  # weak false boxes that stand still

    def truth(self, rng):
        """(frames, count, 4) cx, cy, w, h."""
        dt, unit = 1 / self.fps, np.sqrt(np.prod(self.size))
        low, high = IMAGE * ((0.1, 0.6) if self.upright else 0.1), IMAGE * 0.9
        places, along = rng.uniform(low, high, (self.count, 2)), (1, 0.15) if self.upright else 1
        velocities = _drift(rng, (self.frames, self.count, 2), dt / self.turn_s) * self.speed * unit * along
        if self.rests:
            urge = _drift(rng, (self.frames, self.count, 1), dt / 2)
            velocities *= urge > np.quantile(urge, self.rests)
        paths = places - low + np.cumsum(velocities * dt, axis=0)
        feet = high - abs(paths % (2 * (high - low)) - (high - low))  # they turn back at the walls
        scale = feet[..., 1:] / high[1] if self.upright else 1
        sizes = self.size * scale * rng.uniform(0.85, 1.15, (self.count, 2))
        sizes = sizes * np.exp(_drift(rng, feet.shape, dt / 0.4) * self.pose * (1, 0.5 if self.upright else 1))
        camera = np.cumsum(_drift(rng, (self.frames, 1, 2), dt / 0.3) * self.pan * unit * dt, axis=0)
        return np.concatenate([feet + camera - sizes * (0, 0.5), sizes], axis=-1)

    def scene(self, seed):
        """The truth as a log, and each frame's detections."""
        rng = np.random.default_rng(seed)
        truth = self.truth(rng)
        errors = _drift(rng, truth.shape, 1 / 3)  # a detector's errors last for some frames
        usual, junk = rng.uniform(*self.scores, self.count), rng.uniform(0, IMAGE, (self.junk, 2))
        frames = []
        for boxes, error in zip(truth, errors, strict=True):
            corners = _corners(boxes)
            hidden = _hidden_shares(corners)
            rows = corners + error * np.tile(boxes[:, 2:], 2) * self.noise * (1 + 3 * hidden[:, None])
            scores = usual * (1 - 0.6 * hidden) + rng.normal(0, 0.03, self.count)
            seen = np.column_stack([rows, scores])[rng.random(self.count) > 0.04 + hidden**4]
            parts = seen[rng.random(len(seen)) < 0.08]
            parts = np.column_stack(
                [parts[:, :4] + rng.normal(0, 0.15, (len(parts), 4)) * self.size[0], parts[:, 4] / 3]
            )
            places = np.vstack([junk[rng.random(self.junk) < 0.8], rng.uniform(0, IMAGE, (rng.poisson(0.3), 2))])
            false = np.column_stack([places, places + self.size, rng.uniform(0.12, 0.35, len(places))])
            frames.append(np.vstack([seen, parts, false]).clip(None, (*[np.inf] * 4, 1)))
        return _log(truth, self.fps), frames


def _drift(rng, shape, rate):
    """Normal noise of variance 1 that forgets its past at this rate a frame."""
    values, keep = rng.normal(size=shape), np.exp(-rate)
    for frame in range(1, len(values)):
        values[frame] = keep * values[frame - 1] + np.sqrt(1 - keep**2) * values[frame]
    return values


def _corners(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)


def _hidden_shares(corners):
    """Of each box, by the box in front of it that covers most."""
    sides = np.minimum(corners[:, None, 2:], corners[:, 2:]) - np.maximum(corners[:, None, :2], corners[:, :2])
    shared = sides.clip(0).prod(axis=2) * (corners[:, 3] > corners[:, None, 3])
    return shared.max(axis=1) / (corners[:, 2:] - corners[:, :2]).prod(axis=1)


def _log(truth, fps):
    frames, ids = np.indices(truth.shape[:2]).reshape(2, -1)
    return mottrack.TrackLog(
        frames=frames, times_s=frames / fps, ids=ids + 1, scores=np.ones(len(ids)), classes=np.full(len(ids), -1),
        detection_index=ids, boxes=_corners(truth).reshape(-1, 4),
    )  # fmt: skip


DOMAINS = {
    "walkers": Domain(25, 22, (55, 150), speed=1, turn_s=6, upright=True, pose=0.08),
    "dancers": Domain(20, 9, (110, 260), speed=1, turn_s=0.8, upright=True, pose=0.2),
    "players": Domain(5, 14, (26, 60), speed=3, turn_s=1.5, frames=150, pose=0.12, pan=2),
    "handheld": Domain(10, 16, (40, 100), speed=0.8, turn_s=5, frames=200, upright=True, pan=3),
    "insects": Domain(15, 30, (18, 18), speed=7, turn_s=0.5, rests=0.4, pose=0.08, scores=(0.45, 0.8)),
    "traffic": Domain(10, 14, (90, 50), speed=1.5, turn_s=10, rests=0.5, scores=(0.3, 0.98), junk=8),
    "cells": Domain(1 / 300, 150, (26, 26), speed=0.2 / 300, turn_s=300, frames=60, noise=0.04),
    "swarm": Domain(500, 25, (30, 30), speed=120, turn_s=0.03, noise=0.07),
}


def hota(name, seeds=range(3), **settings):
    domain = DOMAINS[name]
    scenes = {str(seed): domain.scene(seed) for seed in seeds}
    tracks = {key: mottrack.track(frames, fps=domain.fps, **settings) for key, (_, frames) in scenes.items()}
    return mottrack.evaluate({key: truth for key, (truth, _) in scenes.items()}, tracks, official=True)["HOTA"]
