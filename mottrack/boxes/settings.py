"""What a user can set on `BoxTracker`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from mottrack.core.settings import LifecycleSettings
from mottrack.settings import NOT_NEGATIVE, POSITIVE, check_settings, parse_names, section, setting


def _parse_group(value: Any) -> tuple[str, ...]:
    if len(names := parse_names(value)) < 2:
        raise ValueError("a group is two or more classes, such as car,truck; in YAML, [[car, truck]]")
    return names


@dataclass(frozen=True, kw_only=True)
class BoxSettings:
    """Tracking boxes"""

    preset: Literal["default", "sort"] = setting("default", "`sort` is the textbook tracker.")
    cost: Literal["combined", "iou", "mahalanobis", "gated_iou"] | None = setting(
        None, "What decides a match. `gated_iou` is IoU inside a Mahalanobis gate. Unset: combined, or iou for sort."
    )
    iou_threshold: float | None = setting(
        None, "The least overlap of a match. Unset: 0.3 for the IoU costs, and none for combined.", valid=(0, 1)
    )
    min_score: float | None = setting(
        None, "Ignore detections that score less. Unset: 0.1 while all scores lie in 0..1, and none for sort."
    )
    agility: float = setting(
        1.0, "Scales how fast objects are expected to change their velocity.", valid=(0.01, 100), tune=(0.3, 4)
    )
    jitter: float = setting(1.0, "Scales the expected noise of the detector's boxes.", valid=(0.01, 100), tune=(0.4, 3))
    sure_score: float | None = setting(
        None,
        "Scores above this share of the detector's usual one count towards confirming a track.",
        valid=(0, 1),
        tune=(0.4, 0.9),
    )
    coast_s: float | None = setting(
        None, "How long a lost track is still reported, at its predicted place.", valid=NOT_NEGATIVE, tune=(0, 0.8)
    )
    class_groups: tuple[tuple[str, ...], ...] = setting(
        (("car", "truck", "bus", "van"),),
        "Classes that may share a track, as names or numbers, such as 2,7. Repeat it for each group.",
        parse=_parse_group,
        repeat=True,
    )
    mix_classes: bool = setting(False, "Let any class continue any track.")
    end_at_exit: bool = setting(True, "End a track that has left the image, when the image size is known.")
    min_area: float | None = setting(None, "Ignore boxes of fewer square pixels.", valid=POSITIVE)
    max_area: float | None = setting(None, "Ignore boxes of more square pixels.", valid=POSITIVE)
    min_aspect: float | None = setting(None, "Ignore boxes whose width / height is less.", valid=POSITIVE)
    max_aspect: float | None = setting(None, "Ignore boxes whose width / height is more.", valid=POSITIVE)
    lifecycle: LifecycleSettings = section(LifecycleSettings)

    def __post_init__(self) -> None:
        check_settings(self)
