"""The state of an image track, and the numbers that make the two presets."""

from __future__ import annotations

import math
from typing import NamedTuple

from mottrack.boxes.settings import BoxSettings
from mottrack.core.lifecycle import Rules
from mottrack.core.records import float_record

X, Y, WIDTH, HEIGHT = range(4)
# axes: the filter, for cx, cy, w, h. seen: the last detection. surprise: its residuals, in standard deviations.
# strength: the smoothed relative score. rival: the fit of the second-best detection. on_trial: see `scene.py`.
STATE = float_record(axes=(4, 5), seen=4, surprise=4, strength=1, group=1, rival=1, on_trial=1)
POSITION_COLUMNS = (0, 5)

COSTS = ("combined", "iou", "mahalanobis", "gated_iou")
COMBINED, IOU, MAHALANOBIS, GATED_IOU = range(4)
MAHALANOBIS_GATE = 9.21  # chi-square, 99%, for the two coordinates of the centre


class BoxModel(NamedTuple):
    """Lengths are shares of the box's size and times are seconds, except where a name says px.

    A strength is a score relative to the detector's usual one. The defaults switch each part off.
    """

    # The filter
    steps_per_s: float = 0  # if not 0, the filter's unit of time is one frame at this rate
    first_variance_px: float = 0
    process_variance_px: float = 0
    noise_variance_px: float = 0
    min_size_px: float = 1e-9
    noise: float = 0
    weak_noise: float = 0  # further noise variance, for each unit of missing strength
    rival_noise: float = 0  # the same, for each unit of fit of a second detection
    first_speed: float = 0
    acceleration: float = 0
    swerve: float = 0  # further acceleration, as a share of the speed
    wander: float = 0
    first_growth: float = 0
    growth: float = 0
    resize: float = 0
    camera_follow: float = 0  # share of the tracks' common residual that moves them all
    camera_push: float = 0  # of that shift, what is added to their velocities, per second
    # What is learned from the scene
    lag_agility: float = 0  # how much the process noise rises when residuals keep their sign
    lag_trust: float = 0  # how much the measurement noise falls then
    axis_bias: float = 0  # how much the process noise falls on the axis along which objects move less
    threshold_trust: float = 0  # how much weak boxes are trusted, if the detector has cut off the weakest
    birth_trust: float = 0  # evidence that a new track starts with, if new tracks have proved real
    # Matching
    cost: float = IOU
    iou_threshold: float = 0.3
    margin_sigmas: float = 0
    least_fit: float = 0
    weak_price: float = 0
    weak_lost_price: float = 0
    match_bonus: float = 0
    foot_price: float = 0
    width_price: float = 0
    strength_change_price: float = 0
    lost_price: float = 0
    young_price: float = 0
    tentative_price: float = 0
    return_share: float = 0  # of the overlap with a lost track's last detection
    leap_sizes: float = 0  # how far a track of unknown velocity may jump in one frame
    look_weight: float = 0.1  # gain for each unit of log-likelihood from appearance
    look_memory_s: float = 0.4
    # Scores and births
    min_score: float = -math.inf
    probability_floor: float = -math.inf
    birth_strength: float = -math.inf
    birth_overlap: float = math.inf
    sure_strength: float = 0
    patience: float = 0  # how fast steady hits lower the strength that counts as sure, per second
    strength_memory_s: float = 0.5
    # Output
    coast_s: float = 0
    coast_spread: float = math.inf  # a lost track is not reported once its position is less certain than this
    detection_share: float = 0  # of the reported box; the rest is the filter's
    # The user's filters and image
    min_area: float = 0
    max_area: float = math.inf
    min_aspect: float = 0
    max_aspect: float = math.inf
    image_width: float = 0
    image_height: float = 0
    end_at_exit: float = 0


SORT = BoxModel(steps_per_s=1, first_variance_px=50, process_variance_px=0.05, noise_variance_px=5, min_size_px=1)
SORT_RULES = Rules(min_hits=3, tentative_age_s=0, tentative_unseen_s=0, max_age=30)

DEFAULT = BoxModel(
    noise=0.042,
    weak_noise=24,
    rival_noise=3.5,
    first_speed=2.6,
    acceleration=0.26,
    swerve=0.51,
    wander=0.094,
    first_growth=0.47,
    growth=0.028,
    resize=0.095,
    camera_follow=0.83,
    camera_push=1.6,
    lag_agility=2.7,
    lag_trust=1.5,
    axis_bias=3.2,
    threshold_trust=1,
    birth_trust=0.75,
    cost=COMBINED,
    margin_sigmas=2.3,
    least_fit=0.14,
    weak_price=0.8,
    weak_lost_price=0.37,
    match_bonus=0.49,
    foot_price=1.2,
    width_price=0.49,
    strength_change_price=0.95,
    lost_price=0.092,
    young_price=0.081,
    tentative_price=0.52,
    return_share=0.3,
    leap_sizes=4.5,
    probability_floor=0.1,
    birth_strength=0.39,
    birth_overlap=0.7,
    sure_strength=0.76,
    patience=0.46,
    strength_memory_s=0.58,
    coast_s=0.52,
    coast_spread=0.25,
    detection_share=0.39,
)
DEFAULT_RULES = Rules(
    confirm_evidence=0.45,
    tentative_evidence=-0.41,
    tentative_age_s=0.24,
    tentative_unseen_s=1.0,
    max_age_s=2.2,
)


def resolve(settings: BoxSettings, fps: float, image_size: tuple[int, int] | None) -> tuple[BoxModel, Rules]:
    """The preset's numbers, with the user's choices in their place."""
    model, rules = (SORT, SORT_RULES) if settings.preset == "sort" else (DEFAULT, DEFAULT_RULES)
    cost = model.cost if settings.cost is None else COSTS.index(settings.cost)
    width, height = image_size or (0, 0)
    model = model._replace(
        steps_per_s=model.steps_per_s * fps,
        cost=cost,
        iou_threshold=0 if cost == COMBINED else model.iou_threshold,
        probability_floor=model.probability_floor if settings.min_score is None else -math.inf,
        acceleration=model.acceleration * settings.agility,
        swerve=model.swerve * settings.agility,
        wander=model.wander * settings.agility,
        process_variance_px=model.process_variance_px * settings.agility**2,
        noise=model.noise * settings.jitter,
        noise_variance_px=model.noise_variance_px * settings.jitter**2,
        image_width=width,
        image_height=height,
        end_at_exit=settings.end_at_exit and image_size is not None,
    )
    same_names = ("iou_threshold", "min_score", "coast_s", "min_area", "max_area", "min_aspect", "max_aspect")
    chosen = {name: getattr(settings, name) for name in same_names} | {"sure_strength": settings.sure_score}
    model = model._replace(**{name: value for name, value in chosen.items() if value is not None})
    return model, rules.overridden(settings.lifecycle)
