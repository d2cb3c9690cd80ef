"""What a user can set on `Box3DTracker`."""

from __future__ import annotations

import re
from typing import Literal

from mottrack.core.settings import LifecycleSettings
from mottrack.settings import NOT_NEGATIVE, Settings, in_range, parse_numbers, section, setting

AFFINITIES = ("likelihood", "iou", "giou", "distance")
_GATES = {"likelihood": (0.1, 100), "iou": (0, 1), "giou": (-0.99, 1), "distance": (1e-3, 1e4)}


def parse_affinity(value: str | tuple[str, str, float | None]) -> tuple[str, str, float | None]:
    """The class (empty for all), the measure and the gate, from text such as "Car=giou:-0.2"."""
    if isinstance(value, list | tuple) and len(value) == 3:
        value = f"{value[0]}={value[1]}" + (f":{value[2]}" if value[2] is not None else "")
    parts = re.fullmatch(r"(?:([^=]*)=)?\s*(\w+)\s*(?::(.+))?", value) if isinstance(value, str) else None
    if parts is None or (measure := parts[2].lower()) not in AFFINITIES:
        raise ValueError(
            f"it must be [CLASS=]MEASURE[:GATE], such as Car=giou:-0.2, with one of {', '.join(AFFINITIES)}"
        )
    (gate,) = parse_numbers([parts[3]]) if parts[3] else (None,)
    return (parts[1] or "").strip(), measure, None if gate is None else in_range(gate, _GATES[measure])


class Box3DSettings(Settings):
    """Tracking 3D boxes"""

    preset: Literal["default", "sort"] = setting(
        "default", "`sort` is the textbook tracker: IoU for cars, distance for people, 3 hits and 2 misses."
    )
    affinity: tuple[tuple[str, str, float | None], ...] = setting(
        (),
        "What decides a match, as [CLASS=]MEASURE[:GATE], such as Car=giou:-0.2 or Pedestrian=distance:1. "
        "The measures are likelihood (the default), iou, giou and distance. Repeat it for each class.",
        parse=parse_affinity,
        repeat=True,
    )
    min_score: float | None = setting(None, "Ignore detections that score less.")
    scores: Literal["auto", "probability", "logit"] = setting(
        "auto", "What the detections' scores are. auto takes them for probabilities while all lie in 0..1."
    )
    agility: float = setting(
        1.0, "Scales how fast objects are expected to change their velocity.", valid=(0.01, 100), tune=(0.3, 4)
    )
    jitter: float = setting(1.0, "Scales the expected noise of the detector's boxes.", valid=(0.01, 100), tune=(0.4, 3))
    coast_s: float | None = setting(
        None, "How long a lost track is still reported, at its predicted place.", valid=NOT_NEGATIVE, tune=(0, 1)
    )
    field_of_view_deg: float | None = setting(
        None,
        "The width of the detector's view about the x axis. No predicted box is reported outside it.",
        valid=(1, 360),
    )
    lifecycle: LifecycleSettings = section(LifecycleSettings)
