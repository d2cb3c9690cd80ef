"""A running maximum-likelihood estimate of how each class moves, and of how noisy its boxes are.

For a stint, a track carries probes: copies of its filter, each with one variance raised a little. How the likelihood of
the next box differs among them gives the gradient and the information for a step of Fisher scoring. Innovations count
by their Student-t weight, so a wrong match does little. A probe holds its value and rate as offsets from the track's
own, and so follows whatever moves the track.
"""

from __future__ import annotations

import math

from mottrack.boxes.kernels.model import ACCELERATION, HEIGHT, NOISE, PROBES, UNCHANGED, WANDER, WIDTH, X, Y
from mottrack.boxes.kernels.scene import SIZE_NOISE, STEADY_FOOT
from mottrack.compiled import kernel
from mottrack.core.axis_filter import COVARIANCE, RATE, RATE_VARIANCE, VALUE, VARIANCE, correct_axis, predict_axis
from mottrack.core.records import Record
from mottrack.geometry.boxes import Box

_NUDGE = 0.2  # the share by which a probe raises its variance
_STINT_HITS = 24
# Probes cost time. So after the first stints only a share of the hits are probed, and stints begin some frames apart.
_EAGER_STINTS, _PROBED_SHARE, _STINT_SPACING = 24, 0.1, 3
_FIT_SAMPLES = 8  # between steps of the fit
_PRIOR_INFORMATION = 2.0  # a first guess at a variance is good to about a factor of 2
_LEAST_SHARE = 0.01  # of a first guess. A variance that reached 0 could never grow again
_ANCHOR_PRIOR = 3.0  # the weight of some twenty hits, for the centre
_SPEED_HIT = 5  # at which a new track's speed is known
_SPEED_PRIOR, _SPEED_MEMORY = 2, 50  # tracks
_SPEED_JUMP, _LEAST_SPEED = 5.0, 0.5  # the most that one track counts, as times the usual speed; sizes a second
_STEP_MEMORY, _FOOT_PRIOR = 100, 5  # hits
_FOOT_ERRORS = (0.002, 0.2)  # heights; less is finer than any detector, and more is a wrong match


@kernel
def renew_probes(state: Record, scene: Record, frame: float) -> None:
    """Count a hit against the track's stint, or begin one if its class has room."""
    scene.probe_credit += _PROBED_SHARE
    is_turn = scene.probe_credit >= _STINT_HITS and frame >= scene.stint_frame + _STINT_SPACING
    if state.probed:
        state.probed -= 1
    elif is_turn or scene.stints < _EAGER_STINTS:
        scene.probe_credit = 0.0
        scene.stint_frame = frame
        scene.stints += 1
        state.probed = _STINT_HITS
        for probe in range(4 * PROBES):
            state.probes[probe, VALUE] = state.probes[probe, RATE] = 0.0
            for column in (VARIANCE, COVARIANCE, RATE_VARIANCE):
                state.probes[probe, column] = state.axes[probe // PROBES, column]


@kernel
def _raised(changed: int, variance: int) -> float:
    return 1 + _NUDGE if changed == variance else 1.0


@kernel
def predict_probes(state: Record, axis: int, dt_s: float, acceleration: float, swerve: float, wander: float) -> None:
    for changed in range(PROBES):
        density = acceleration * _raised(changed, ACCELERATION) + swerve
        predict_axis(state.probes, PROBES * axis + changed, dt_s, density, wander * _raised(changed, WANDER), 0.0)


@kernel
def correct_probes(state: Record, model: Record, scene: Record, axis: int, innovation: float, noise: float) -> None:
    """Call it before the track's own filter takes the innovation. noise: without the user's `jitter`."""
    probes, first = state.probes, PROBES * axis
    plain_innovation = innovation - probes[first + UNCHANGED, VALUE]
    precision = 1 / (probes[first + UNCHANGED, VARIANCE] + noise)
    distance = plain_innovation**2 * precision
    weight = (model.tails + 1) / (model.tails + distance)
    for changed in (NOISE, WANDER, ACCELERATION):
        innovation_slope = (innovation - probes[first + changed, VALUE] - plain_innovation) / _NUDGE
        variance = probes[first + changed, VARIANCE] + noise * _raised(changed, NOISE)
        variance_slope = (variance * precision - 1) / _NUDGE
        scene.gradient[axis, changed] += (weight * distance - 1) * variance_slope / 2
        scene.gradient[axis, changed] -= weight * plain_innovation * innovation_slope * precision
        scene.information[axis, changed] += weight * innovation_slope**2 * precision + variance_slope**2 / 2

    own_step = innovation / (state.axes[axis, VARIANCE] + noise * model.jitter**2)
    for changed in range(PROBES):
        probe = first + changed
        correct_axis(probes, probe, innovation - probes[probe, VALUE], noise * _raised(changed, NOISE))
        probes[probe, VALUE] -= own_step * state.axes[axis, VARIANCE]
        probes[probe, RATE] -= own_step * state.axes[axis, COVARIANCE]


@kernel
def count_sample(model: Record, scene: Record) -> None:
    """After a probed hit. Now and then, step the variances and the anchor to what such hits have shown."""
    scene.samples += 1
    if scene.samples % _FIT_SAMPLES:
        return
    keep = model.sample_memory / (model.sample_memory + _FIT_SAMPLES)
    for axis in range(4):
        least_noise = model.noise * (SIZE_NOISE if axis >= WIDTH else 1.0)
        least = least_noise**2, _LEAST_SHARE * model.wander**2, _LEAST_SHARE * model.acceleration**2
        for variance in (NOISE, WANDER, ACCELERATION):
            step = scene.gradient[axis, variance] / (scene.information[axis, variance] + _PRIOR_INFORMATION)
            stepped = scene.variances[axis, variance] * math.exp(min(max(step, -1.0), 1.0))
            scene.variances[axis, variance] = max(stepped, least[variance])
            scene.gradient[axis, variance] = 0.0
            scene.information[axis, variance] *= keep
    for axis in (X, Y):
        anchor = scene.anchor_sum[axis] / (scene.anchor_weight[axis] + _ANCHOR_PRIOR)
        scene.anchor[axis] = model.anchor_share * min(max(anchor, -0.5), 0.5)
        scene.anchor_sum[axis] *= keep
        scene.anchor_weight[axis] *= keep


@kernel
def learn_anchor(scene: Record, axis: int, innovation: float, size_innovation: float, weight: float) -> None:
    """The anchor is the point whose innovation is not correlated with that of the size: for a dancer, near the feet."""
    centre_innovation = innovation - scene.anchor[axis] * size_innovation
    scene.anchor_sum[axis] -= weight * centre_innovation * size_innovation
    scene.anchor_weight[axis] += weight * size_innovation**2


@kernel
def foot_error(expected: Box, box: Box) -> float:
    """In heights."""
    return abs(box[Y] + box[HEIGHT] / 2 - expected[Y] - expected[HEIGHT] / 2) / expected[HEIGHT]


@kernel
def foot_trust(mean_error: float) -> float:
    """How far a foot line with this mean error counts, from 0 to 1."""
    return min(1.0, (STEADY_FOOT / mean_error) ** 2)


@kernel
def learn_foot(model: Record, scene: Record, expected: Box, box: Box) -> None:
    error = _FOOT_ERRORS[0] + min(foot_error(expected, box), _FOOT_ERRORS[1])
    scene.foot_count = min(scene.foot_count + 1, model.sample_memory)
    scene.foot_error += (error - scene.foot_error) / (scene.foot_count + _FOOT_PRIOR)


@kernel
def learn_first_speed(scene: Record, track: Record, state: Record) -> None:
    if track.hits + 1 != _SPEED_HIT:
        return
    scene.speed_count = min(scene.speed_count + 1, _SPEED_MEMORY)
    unit = state.axes[WIDTH, VALUE] * state.axes[HEIGHT, VALUE] * scene.pace**2
    for axis in (X, Y):
        usual = scene.speed_variances[axis]
        square = min((state.axes[axis, RATE] ** 2 + state.axes[axis, RATE_VARIANCE]) / unit, _SPEED_JUMP**2 * usual)
        scene.speed_variances[axis] = max(
            usual + (square - usual) / (scene.speed_count + _SPEED_PRIOR), _LEAST_SPEED**2
        )


@kernel
def learn_cadence(model: Record, scene: Record, state: Record, gap_s: float) -> None:
    """How often the track's boxes come, and those of its class. One long gap is an occlusion; two are a cadence."""
    is_second_box = state.gap_s == 0
    state.step_s = min(gap_s, (scene.step_s or gap_s) if is_second_box else state.gap_s)
    state.gap_s = gap_s
    state.age_s += gap_s
    if is_second_box and scene.step_s:
        return
    if scene.step_count == 0:
        scene.step_s = state.step_s
    scene.step_count = min(scene.step_count + (not is_second_box), _STEP_MEMORY)
    scene.step_s += (min(state.step_s, 2 * scene.step_s) - scene.step_s) / max(scene.step_count, 1)
    scene.pace = min(1.0, model.slowest_step_s / scene.step_s)
