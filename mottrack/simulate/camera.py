"""What a camera and its detector make of a scenario."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mottrack.geometry.projection import CAMERA_AXES, Calibration, pose
from mottrack.settings import Settings, numbers_like, parse_size, setting
from mottrack.simulate.truth import Truth

CLASS_NAMES = {0: "person", 1: "car", 2: "truck"}
_LEAST_VISIBLE = 0.4


@dataclass(frozen=True, eq=False)
class CameraFrames:
    """times_s: (frames,) on the camera's clock. detections: for each frame, (n, 6) x1, y1, x2, y2, score, class.

    truth: at the frames' true times. boxes: (frames, targets, 4) the true boxes, NaN out of view. dark: (frames,).
    """

    times_s: np.ndarray
    detections: list[np.ndarray]
    truth: Truth
    boxes: np.ndarray
    dark: np.ndarray

    @property
    def class_names(self) -> dict[int, str]:
        return dict(CLASS_NAMES)


class Camera(Settings):
    """A simulated camera beside the radar. The same seed gives the same boxes."""

    image_size: tuple[int, int] = setting((800, 450), "In px.", parse=parse_size)
    fov_deg: float = setting(80.0, "Across the image.", valid=(1, 150))
    distortion: tuple[float, ...] = setting((0.0,) * 5, "As in OpenCV.", parse=numbers_like("K1,K2,P1,P2,K3"))
    position: tuple[float, ...] = setting((-1.5, 0.0, 0.8), "From the radar, in m.", parse=numbers_like("X,Y,Z"))
    angles: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "In degrees: left, down.", parse=numbers_like("YAW,PITCH,ROLL")
    )
    radar_height: float = setting(0.7, "Above the ground, in m.", valid=(0, 1e4))
    fps: float = setting(20.0, "Frames a second.", valid=(0.01, 1000))
    time_offset_s: float = setting(0.0, "Added to the camera's times, it gives the radar's.", valid=(-1e9, 1e9))
    prob_detection: float = setting(0.95, "The chance that a visible target gets a box.", valid=(0, 1))
    jitter: float = setting(0.025, "Noise of a box's edges, as a share of its size.", valid=(0, 0.2))
    false_boxes: float = setting(0.05, "Mean false boxes a frame.", valid=(0, 1000))
    dark: tuple[tuple[float, ...], ...] = setting(
        (), "Stretches without boxes.", parse=numbers_like("START_S,END_S"), repeat=True
    )
    seed: int = setting(0, "Of all that is random.", valid=(0, 2**63))

    @property
    def calibration(self) -> Calibration:
        (width, height), focal = self.image_size, self.image_size[0] / 2 / np.tan(np.radians(self.fov_deg) / 2)
        return Calibration(
            camera_matrix=np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]),
            distortion=np.array(self.distortion),
            radar_to_camera=CAMERA_AXES @ np.linalg.inv(pose(self.position, self.angles)),
            radar_height=self.radar_height,
            image_size=self.image_size,
            time_offset_s=self.time_offset_s,
        )

    def cuboids(self, truth: Truth) -> np.ndarray:
        """(times, targets, 8, 2) the pixels of each target's bottom and top corners, NaN behind the camera."""
        ground = np.tile(truth.corners(), 2)
        heights = np.broadcast_to(np.repeat([0, 1], 4) * truth.sizes[:, 2:] - self.radar_height, ground.shape)
        return self.calibration.project(np.stack([ground.real, ground.imag, heights], axis=-1))

    def observe(self, truth: Truth) -> CameraFrames:
        rng, (width, height) = np.random.default_rng([self.seed, 2]), self.image_size
        truth = truth.at(truth.times_s[0] + np.arange(int(np.ptp(truth.times_s) * self.fps + 1e-6) + 1) / self.fps)
        pixels, edges = self.cuboids(truth), np.array([width, height] * 2)
        whole = np.concatenate([pixels.min(axis=2), pixels.max(axis=2)], axis=2)
        boxes = whole.clip(0, edges)
        boxes[~(_areas(boxes) > _LEAST_VISIBLE * _areas(whole))] = np.nan
        dark = np.array([any(start <= time_s < end for start, end in self.dark) for time_s in truth.times_s])
        numbers = {name: number for number, name in CLASS_NAMES.items()}
        classes, detections = np.array([numbers[kind] for kind in truth.kinds]), []
        for true_boxes, states, is_dark in zip(boxes, truth.states, dark, strict=True):
            low, high = (
                np.maximum(true_boxes[:, None, :2], true_boxes[:, :2]),
                np.minimum(true_boxes[:, None, 2:], true_boxes[:, 2:]),
            )
            shared = np.nan_to_num(_areas(np.concatenate([low, high], axis=2))) * (states[:, 0] < states[:, :1])
            visible = 1 - shared.max(axis=1, initial=0) / _areas(true_boxes)
            seen = (visible > _LEAST_VISIBLE) & (rng.random(len(visible)) < self.prob_detection)
            sizes = np.tile(true_boxes[seen, 2:] - true_boxes[seen, :2], 2)
            noisy = (true_boxes[seen] + rng.normal(0, self.jitter * sizes + 0.3)).clip(0, edges)
            real = np.column_stack(
                [noisy, rng.uniform(0.8, 0.98, len(noisy)) * (0.5 + 0.5 * visible[seen]), classes[seen]]
            )
            corner = rng.uniform(0, 0.85, (rng.poisson(self.false_boxes), 2)) * self.image_size
            far_corner = corner + rng.uniform(0.03, 0.15, corner.shape) * height
            false = np.column_stack(
                [corner, far_corner, rng.uniform(0.3, 0.6, len(corner)), rng.integers(0, 3, len(corner))]
            )
            detections.append(np.empty((0, 6)) if is_dark else rng.permutation(np.vstack([real, false])))
        return CameraFrames(truth.times_s - self.time_offset_s, detections, truth, boxes, dark)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)
