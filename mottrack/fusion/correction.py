"""How well a box fits a track, and what the track learns from it.

A box measures its centre's column, its bottom and its height. The filter holds each object's height and the level of
the ground under it, so while the radar gives the range these are learned, and without the radar they give the range.
"""

from __future__ import annotations

import math

import numpy as np

from mottrack.boxes.kernels.detections import CX, CY, STRENGTH, H, W
from mottrack.compiled import kernel
from mottrack.core.records import Record, whole
from mottrack.fusion.model import GROUND, NUDGE, RATE, TALL, WIDER
from mottrack.fusion.projection import (
    BOTTOM,
    CENTRE,
    CUT_ACROSS,
    CUT_DOWN,
    HEIGHT,
    SLOPES,
    VARIANCES,
    WIDTH,
    Vector,
    project_track,
)
from mottrack.radar.extended.ground_filter import absorb
from mottrack.radar.model import PX, PY

_TAIL = 5.0  # degrees of freedom of the errors: a hidden foot or a raised arm moves an edge far more than jitter does
_WIDTH_STD = 0.3  # of the log of a box's width


@kernel
def give_height(state: Record, camera: Record, tall: float) -> None:
    """Start the two states that only the camera uses."""
    state.mean[TALL], state.cov[TALL, TALL] = tall, (camera.tall_std * tall / camera.tall) ** 2
    slope = camera.slope_std**2 * (state.mean[PX] ** 2 + state.mean[PY] ** 2)
    state.mean[GROUND], state.cov[GROUND, GROUND] = camera.level, camera.level_variance + slope + 0.05**2
    state.partner_notes[RATE] = camera.seen_share


@kernel
def noises(camera: Record, expected: np.ndarray, row: int, strength: float) -> Vector:
    """The variances of the three measurements. Where the image's edge cuts a box, it says less."""
    weak, floor = 1 + camera.weak_noise * max(1 - strength, 0.0), 1 + (camera.aim_noise_rad * camera.focal[0]) ** 2
    cut = floor + expected[row, CUT_DOWN] ** 2 + (expected[row, CUT_ACROSS] / 4) ** 2
    return (
        weak * (camera.centre_noise * expected[row, WIDTH]) ** 2 + floor + (expected[row, CUT_ACROSS] / 2) ** 2,
        weak * (camera.bottom_noise * expected[row, HEIGHT]) ** 2 + cut,
        weak * (camera.height_noise * expected[row, HEIGHT]) ** 2 + cut,
    )


@kernel
def _residuals(camera: Record, expected: np.ndarray, row: int, found: np.ndarray, box: int) -> tuple[Vector, float]:
    """Of the three measurements, with the box cut to the image as the expected one is; and the ratio of the widths."""
    left, right = max(found[box, CX] - found[box, W] / 2, 0.0), min(found[box, CX] + found[box, W] / 2, camera.size[0])
    top, bottom = max(found[box, CY] - found[box, H] / 2, 0.0), min(found[box, CY] + found[box, H] / 2, camera.size[1])
    residuals = (
        (left + right) / 2 - expected[row, CENTRE],
        bottom - expected[row, BOTTOM],
        bottom - top - expected[row, HEIGHT],
    )
    return residuals, max(right - left, 1.0) / expected[row, WIDTH]


@kernel
def log_ratio(camera: Record, expected: np.ndarray, row: int, found: np.ndarray, box: int) -> float:
    """The log of how much likelier the box is to be the track's than to be anything else."""
    residuals, widths = _residuals(camera, expected, row, found, box)
    noise = noises(camera, expected, row, found[box, STRENGTH])
    misfit, volume = 1 + (2 * (widths - 1) / (widths + 1) / _WIDTH_STD) ** 2 / _TAIL / 2, 1.0
    for index in range(3):
        variance = expected[row, VARIANCES + index] + noise[index]
        misfit, volume = misfit * (1 + residuals[index] ** 2 / variance / _TAIL), volume * variance
    room = camera.size[0] * expected[row, HEIGHT] ** 2 / (2 * math.pi) ** 1.5  # any column, about that size and row
    return camera.sharpness + math.log(room / math.sqrt(volume) / misfit**3)


@kernel
def absorb_box(
    state: Record, camera: Record, expected: np.ndarray, row: int, found: np.ndarray, box: int, share: float
) -> None:
    """Correct the track, and leave its new expectations in `row`. share: how much of the box is news, up to 1."""
    mean, memory = state.mean, state.partner_notes
    residuals, widths = _residuals(camera, expected, row, found, box)
    noise, start = (
        noises(camera, expected, row, found[box, STRENGTH]),
        (mean[PX], mean[PY], mean[TALL], mean[GROUND]),
    )
    for index in range(3):
        first = SLOPES + 4 * index
        x, y, tall, ground = (
            expected[row, first],
            expected[row, first + 1],
            expected[row, first + 2],
            expected[row, first + 3],
        )
        done = x * (mean[PX] - start[0]) + y * (mean[PY] - start[1])
        done += tall * (mean[TALL] - start[2]) + ground * (mean[GROUND] - start[3])
        squared_innovation = residuals[index] ** 2 / (expected[row, VARIANCES + index] + noise[index])
        weight = share / noise[index] / (1 + squared_innovation / _TAIL)
        absorb(state, whole(6), (x, y, 0.0, 0.0, tall, ground), weight * (residuals[index] - done), weight)
    mean[TALL] = max(mean[TALL], 0.1 * camera.tall)
    if expected[row, CUT_ACROSS] < 1:
        rate = 0.3 * share if state.partner_s < math.inf else 0.7
        memory[WIDER] = min(max(memory[WIDER] + rate * 2 * (widths - 1) / (widths + 1), -1.0), 1.0)
    if project_track(state, camera, memory[WIDER], expected, row):
        residuals, widths = _residuals(camera, expected, row, found, box)
        width, height, pull = expected[row, WIDTH], expected[row, HEIGHT], camera.detection_share
        for index, nudge in enumerate((residuals[0] / width, residuals[1] / height, residuals[2] / height, widths - 1)):
            memory[NUDGE + index] += pull * (nudge - memory[NUDGE + index])
