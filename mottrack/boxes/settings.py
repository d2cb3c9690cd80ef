"""What a user can set on `BoxTracker`."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any, Literal

from mottrack.boxes.constants import CONSTANTS
from mottrack.core.settings import LifecycleSettings
from mottrack.settings import (
    NOT_NEGATIVE,
    POSITIVE,
    Names,
    Settings,
    in_range,
    parse_names,
    parse_numbers,
    section,
    setting,
)

_LARGEST_CONSTANT = 1_000_000


def _parse_group(value: Names) -> tuple[str, ...]:
    if len(names := parse_names(value)) < 2:
        raise ValueError("a group is two or more classes, such as car,truck; in YAML, [[car, truck]]")
    return names


def _parse_constants(value: str | Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    """From a dict, from pairs, or from text such as "swerve=0,tails=8"."""
    pairs: Any = [item.partition("=")[::2] for item in value.split(",")] if isinstance(value, str) else value
    chosen = []
    for given, number in dict(pairs).items():
        name = str(given).strip()
        if name not in CONSTANTS:
            (nearest,) = difflib.get_close_matches(name, CONSTANTS, n=1, cutoff=0)
            raise ValueError(f"there is no constant {name!r}; did you mean {nearest!r}?")
        try:
            chosen.append((name, in_range(parse_numbers([number])[0], (CONSTANTS[name].least, _LARGEST_CONSTANT))))
        except ValueError:
            raise ValueError(
                f"{name} must be a number from {CONSTANTS[name].least:g} to {_LARGEST_CONSTANT:,}"
            ) from None
    return tuple(chosen)


class BoxSettings(Settings):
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
        1.0, "Scales the measured rate at which objects change their velocity.", valid=(0.01, 100), tune=(0.3, 4)
    )
    jitter: float = setting(1.0, "Scales the measured noise of the detector's boxes.", valid=(0.01, 100), tune=(0.4, 3))
    sure_score: float | None = setting(
        None,
        "Scores above this share of their class's usual one count towards confirming a track.",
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
    end_at_exit: bool = setting(True, "End a track that has left the image, once the image's edge is known.")
    min_area: float | None = setting(None, "Ignore boxes of fewer square pixels.", valid=POSITIVE)
    max_area: float | None = setting(None, "Ignore boxes of more square pixels.", valid=POSITIVE)
    min_aspect: float | None = setting(None, "Ignore boxes whose width / height is less.", valid=POSITIVE)
    max_aspect: float | None = setting(None, "Ignore boxes whose width / height is more.", valid=POSITIVE)
    constants: tuple[tuple[str, float], ...] = setting(
        (),
        "Other values for the method's constants, for an ablation, such as swerve=0,tails=8.",
        parse=_parse_constants,
    )
    lifecycle: LifecycleSettings = section(LifecycleSettings)
