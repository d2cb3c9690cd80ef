"""The state of an image track, and the numbers that make the two presets."""

from __future__ import annotations

import math
from typing import NamedTuple

from mottrack.boxes.settings import BoxSettings
from mottrack.core.lifecycle import Rules
from mottrack.core.records import float_record

X, Y, WIDTH, HEIGHT = range(4)
# axes: the filter, for cx, cy, w, h. seen: the last detection. strength: the smoothed relative score.
STATE = float_record(axes=(4, 5), seen=4, strength=1, group=1)
POSITION_COLUMNS = (0, 5)

COSTS = ("combined", "iou", "mahalanobis", "gated_iou")
COMBINED, IOU, MAHALANOBIS, GATED_IOU = range(4)
MAHALANOBIS_GATE = 9.21  # chi-square, 99%, for the two coordinates of the centre


class BoxModel(NamedTuple):
    """Lengths are shares of the box's size and times are seconds, except where a name says px.

    A strength is a score relative to the detector's usual one. The defaults switch each part off.
    """

    # The filter
    per_frame: float = 0  # 1: one step a frame, whatever the time
    first_variance_px: float = 0
    process_variance_px: float = 0
    noise_variance_px: float = 0
    min_size_px: float = 1e-9
    centre_noise: float = 0
    size_noise: float = 0
    weak_noise: float = 0  # further noise variance, for each unit of missing strength
    first_speed: float = 0
    acceleration: float = 0
    wander: float = 0
    resize: float = 0
    camera_follow: float = 0  # share of the tracks' common residual that moves them all
    # Matching
    cost: float = IOU
    iou_threshold: float = 0.3
    margin_sigmas: float = 0
    least_fit: float = 0
    weak_price: float = 0
    match_bonus: float = 0
    strength_change_price: float = 0
    lost_price: float = 0
    tentative_price: float = 0
    return_share: float = 0  # of the overlap with a lost track's last detection
    leap_sizes: float = 0  # how far a track of unknown velocity may jump in one frame
    # Scores and births
    min_score: float = -math.inf
    probability_floor: float = -math.inf
    birth_strength: float = -math.inf
    birth_overlap: float = math.inf
    sure_strength: float = 0
    overlap_doubt: float = 0
    patience: float = 0  # how fast steady hits lower the strength that counts as sure, per second
    strength_memory_s: float = 0.19
    # Output
    coast_s: float = 0
    detection_share: float = 0  # of the reported box; the rest is the filter's
    # The user's filters and image
    min_area: float = 0
    max_area: float = math.inf
    min_aspect: float = 0
    max_aspect: float = math.inf
    image_width: float = 0
    image_height: float = 0
    end_at_exit: float = 0


SORT = BoxModel(per_frame=1, first_variance_px=50, process_variance_px=0.05, noise_variance_px=5, min_size_px=1)
SORT_RULES = Rules(min_hits=3, tentative_age_s=0, tentative_unseen_s=0, max_age=30)

DEFAULT = BoxModel(
    centre_noise=0.04,
    size_noise=0.028,
    weak_noise=12.7,
    first_speed=2.3,
    acceleration=0.56,
    wander=0.15,
    resize=0.16,
    camera_follow=0.72,
    cost=COMBINED,
    margin_sigmas=2.8,
    least_fit=0.06,
    weak_price=0.82,
    match_bonus=0.13,
    strength_change_price=1.14,
    lost_price=0.134,
    tentative_price=0.36,
    return_share=0.3,
    leap_sizes=6,
    probability_floor=0.1,
    birth_strength=0.43,
    birth_overlap=0.52,
    sure_strength=0.685,
    overlap_doubt=0.3,
    patience=0.5,
    coast_s=0.28,
    detection_share=0.45,
)
DEFAULT_RULES = Rules(
    min_hits=2,
    confirm_evidence=0.48,
    tentative_evidence=-0.3,
    tentative_age_s=0.14,
    tentative_unseen_s=1.0,
    max_age_s=2.15,
    young_share=0.3,
)


def resolve(settings: BoxSettings, image_size: tuple[int, int] | None) -> tuple[BoxModel, Rules]:
    """The preset's numbers, with the user's choices in their place."""
    model, rules = (SORT, SORT_RULES) if settings.preset == "sort" else (DEFAULT, DEFAULT_RULES)
    cost = model.cost if settings.cost is None else COSTS.index(settings.cost)
    width, height = image_size or (0, 0)
    model = model._replace(
        cost=cost,
        iou_threshold=0 if cost == COMBINED else model.iou_threshold,
        probability_floor=model.probability_floor if settings.min_score is None else -math.inf,
        acceleration=model.acceleration * settings.agility,
        process_variance_px=model.process_variance_px * settings.agility**2,
        centre_noise=model.centre_noise * settings.jitter,
        size_noise=model.size_noise * settings.jitter,
        noise_variance_px=model.noise_variance_px * settings.jitter**2,
        image_width=width,
        image_height=height,
        end_at_exit=settings.end_at_exit and image_size is not None,
    )
    same_names = ("iou_threshold", "min_score", "coast_s", "min_area", "max_area", "min_aspect", "max_aspect")
    chosen = {name: getattr(settings, name) for name in same_names} | {"sure_strength": settings.sure_score}
    model = model._replace(**{name: value for name, value in chosen.items() if value is not None})
    return model, rules.overridden(settings.lifecycle)
