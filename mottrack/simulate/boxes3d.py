"""A short drive down a bending street, with a 3D detector's usual faults: noise, misses, flips and stray boxes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottrack.geometry.boxes3d import YAW, image_boxes
from mottrack.geometry.projection import pose, transformed
from mottrack.results import TrackLog

FPS, IMAGE_SIZE = 10, (1242, 375)
PROJECTION = np.array([[621.0, -720, 0, 0], [180, 0, -720, 0], [1, 0, 0, 0]])
_CLASS_NAMES = {0: "Car", 1: "Pedestrian", 2: "Cyclist"}
_SIZES_M = np.array([(4.2, 1.75, 1.5), (0.8, 0.6, 1.75), (1.75, 0.6, 1.7)])
_BEND_RADIUS_M, _EGO_MPS, _CAMERA_HEIGHT_M, _RANGE_M = 120.0, 7.0, 1.65, 55.0
# class, distance along the street, offset to the left, speed along, speed across
_ACTORS = np.array(
    [
        *((0, along, -3.4, 0, 0) for along in (16, 23, 44, 51, 70)),
        *((0, along, 3.5, -9, 0) for along in (50, 85, 120)),
        (0, 14, 0, 8.5, 0),
        (2, 22, -1.7, 4.5, 0),
        (1, 30, -6, 1.3, 0),
        (1, 31, -6.8, 1.3, 0),
        (1, 40, 7, -1.2, 0),
        (1, 62, -5, 0, 1.4),
    ]
)


@dataclass(frozen=True, eq=False)
class Street:
    """truth and detections are in each frame's own axes; detections have the id -1. poses: (frames, 4, 4)."""

    truth: TrackLog
    detections: TrackLog
    poses: np.ndarray


def simulate_street(seed: int = 0, frames: int = 60) -> Street:
    rng, truth, detections = np.random.default_rng(seed), [], []
    classes, along, left, speed, drift = _ACTORS.T
    sizes = _SIZES_M[classes.astype(int)] * rng.normal(1, 0.04, (len(classes), 3))
    turns = _EGO_MPS * np.arange(frames) / FPS / _BEND_RADIUS_M
    poses = np.array([pose((*_on_street(turn, 0.0), _CAMERA_HEIGHT_M), (np.degrees(turn), 0, 0)) for turn in turns])
    for frame in range(frames):
        angles = (along + speed * frame / FPS) / _BEND_RADIUS_M
        world = np.column_stack([*_on_street(angles, left + drift * frame / FPS), sizes[:, 2] / 2])
        centres = transformed(np.linalg.inv(poses[frame]), world)
        boxes = np.column_stack([centres, angles + np.arctan2(drift, speed) - turns[frame], sizes])
        seen = (centres[:, 0] > 2) & (abs(centres[:, 1]) < 0.85 * centres[:, 0]) & (centres[:, 0] < _RANGE_M)
        truth.append(
            np.column_stack([np.full(len(boxes), frame), np.arange(len(boxes)), classes, np.ones(len(boxes)), boxes])[
                seen
            ]
        )
        detections.append(_detect(rng, frame, truth[-1]))
    return Street(_log(np.concatenate(truth)), _log(np.concatenate(detections)), poses)


def _on_street(angle: Any, left: Any) -> tuple[Any, Any]:
    return (_BEND_RADIUS_M - left) * np.sin(angle), _BEND_RADIUS_M - (_BEND_RADIUS_M - left) * np.cos(angle)


def _detect(rng: np.random.Generator, frame: int, truth: np.ndarray) -> np.ndarray:
    """Rows are frame, id, class, score, then the box. Scores are log-odds that fall with range."""
    rows = truth[rng.random(len(truth)) > 0.12]
    boxes, spread = rows[:, 4:], np.where(rows[:, 2:3] == 0, 1.0, 0.5)
    rows[:, 3] = rng.normal(9 - 0.12 * boxes[:, 0], 1.5)
    boxes += spread * rng.normal(0, (0.12, 0.1, 0.05, 0.04, 0.12, 0.05, 0.05), boxes.shape)
    boxes[:, YAW] += np.pi * (rng.random(len(rows)) < 0.08)
    for kind in rng.integers(3, size=rng.poisson(1.0)).tolist():
        ahead = rng.uniform(8, _RANGE_M)
        centre = ahead, ahead * rng.uniform(-0.7, 0.7), _SIZES_M[kind, 2] / 2 - _CAMERA_HEIGHT_M
        rows = np.vstack([rows, (frame, -1, kind, rng.normal(0.5, 1.2), *centre, rng.uniform(-3, 3), *_SIZES_M[kind])])
    rows[:, 1] = -1
    return rng.permutation(rows)


def _log(rows: np.ndarray) -> TrackLog:
    frames, ids, classes = rows[:, :3].astype(np.int64).T
    return TrackLog(
        frames=frames,
        times_s=frames / FPS,
        ids=ids,
        scores=rows[:, 3],
        classes=classes,
        detection_index=np.arange(len(rows)) - np.searchsorted(frames, frames),
        boxes=image_boxes(rows[:, 4:], PROJECTION, IMAGE_SIZE),
        positions=rows[:, 4:7],
        extras=dict(zip(("yaw", "l", "w", "h"), rows[:, 7:].T, strict=True)),
        class_names=_CLASS_NAMES,
    )
