"""The camera's geometry as the kernels hold it, and its numbers for the two presets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mottrack.core.records import as_record
from mottrack.fusion.settings import FusionSettings
from mottrack.geometry.projection import Calibration, pose
from mottrack.radar.model import FIRST_PARTNER_STATE

# The camera adds the object's height and the level of the ground under it to the radar's filter.
TALL, GROUND = FIRST_PARTNER_STATE, FIRST_PARTNER_STATE + 1
# What it remembers of a track, in `partner_notes`: how often it lately had a box; how much wider its boxes are than
# its footprint, as a log; and the box to report less the projected one, as shares of the box's size.
RATE, WIDER, NUDGE = range(3)
USUAL_SIZES_M = {  # length, width and height
    "person": (0.6, 0.6, 1.7),
    "pedestrian": (0.6, 0.6, 1.7),
    "bicycle": (1.8, 0.6, 1.1),
    "cyclist": (1.8, 0.6, 1.75),
    "motorcycle": (2.1, 0.8, 1.2),
    "dog": (0.9, 0.4, 0.55),
    "car": (4.4, 1.8, 1.5),
    "van": (5.4, 2.0, 2.1),
    "truck": (14.0, 2.5, 3.0),
    "bus": (12.0, 2.5, 3.2),
}


class CameraModel(NamedTuple):
    """Noises are standard deviations, as shares of the box's size. Evidence is log-odds for a tenth of a second."""

    tall: float  # an object's height in m, and its spread
    tall_std: float
    slope_std: float  # how far the ground may lie from the calibrated level, for each m of range
    ground_wander: float  # the density of its change, for each m² of range, as the platform pitches
    centre_noise: float
    bottom_noise: float
    height_noise: float
    aim_noise_rad: float  # of the calibration, which no size of a box reduces
    weak_noise: float  # further variance for each unit of missing strength
    sharpness: float  # log of how much likelier a perfect match is than a false box, for one unit of each spread
    first_evidence: float  # the most that a track's first box gives, and each later one
    hit_evidence: float
    sure_strength: float  # a weaker box is evidence against a track that the radar does not see
    birth: float  # the evidence of a track that a sure box starts
    seen_share: float  # of frames in which an object in view has a box
    detection_share: float  # of the reported box; the rest is the filter's
    least_gain: float  # the log-likelihood ratio that a match needs
    radar_doubt: float  # taken from the evidence of a radar birth, since a box can make it up
    first_gain: float  # the same for a track without a recent box
    rivalry_power: float  # how fast a match counts for less as its rivals come near it
    radar_bonus: float  # to the gain of a confirmed track that the radar sees


PRESETS = {
    "people": CameraModel(
        tall=1.7,
        tall_std=0.2,
        slope_std=0.005,
        ground_wander=1e-5,
        centre_noise=0.1,
        bottom_noise=0.04,
        height_noise=0.09,
        aim_noise_rad=0.003,
        weak_noise=18,
        sharpness=2,
        first_evidence=4,
        hit_evidence=0.9,
        sure_strength=0.8,
        birth=-2.5,
        seen_share=0.7,
        least_gain=-2,
        first_gain=-1,
        rivalry_power=2,
        radar_bonus=0,
        radar_doubt=0,
        detection_share=0.4,
    ),
    "vehicles": CameraModel(
        tall=1.55,
        tall_std=0.55,
        slope_std=0.01,
        ground_wander=1e-4,
        centre_noise=0.055,
        bottom_noise=0.15,
        height_noise=0.08,
        aim_noise_rad=0.0005,
        weak_noise=8,
        sharpness=2,
        first_evidence=5.5,
        hit_evidence=0.9,
        sure_strength=0.75,
        birth=-4,
        seen_share=0.7,
        least_gain=3.5,
        first_gain=-1.5,
        rivalry_power=5,
        radar_bonus=14,
        radar_doubt=0.9,
        detection_share=0.8,
    ),
}

LEARNED = ["size", "level", "level_variance", "boxed_share"]  # the fields of the camera's record that change
_UNKNOWN_HEIGHT_M, _UNKNOWN_HEIGHT_STD_M = 1.2, 1.5


def camera_model(settings: FusionSettings) -> CameraModel:
    model, size = PRESETS[settings.ground.preset], settings.ground.object_size
    noises = {name: getattr(model, name) * settings.jitter for name in ("centre_noise", "bottom_noise", "height_noise")}
    return model._replace(tall=model.tall * size, tall_std=model.tall_std * size, **noises)


def new_camera(calibration: Calibration, settings: FusionSettings) -> np.ndarray:
    """One record with the preset's numbers and the camera's geometry."""
    sensor, matrix, height = settings.ground.sensor, calibration.camera_matrix, calibration.radar_height
    to_radar = np.linalg.inv(pose(sensor.mount_position, sensor.mount_angles))
    geometry = {
        "to_camera": (calibration.radar_to_camera @ to_radar)[:3],  # from the tracks' frame
        "focal": matrix.diagonal()[:2],
        "centre": matrix[:2, 2],
        "skew": matrix[0, 1],
        "lens": calibration.lens,
        "widest": calibration.widest_squared,
        "size": np.array(calibration.image_size or 2 * matrix[:2, 2]),  # in px; if not given, it grows with the boxes
        "size_known": calibration.image_size is not None,
        "level": sensor.mount_position[2] - (_UNKNOWN_HEIGHT_M if height is None else height),  # of the ground
        "level_variance": _UNKNOWN_HEIGHT_STD_M**2 if height is None else 0.0,
        "boxed_share": 0.0,  # of the radar's lasting tracks in view that get boxes, which shows that it works
        "frame_s": 0.0,  # since the frame before the latest
    }
    return as_record(camera_model(settings)._asdict() | geometry)
