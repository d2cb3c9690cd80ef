"""Look-ahead for image boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.boxes.kernels.model import constants_of
from mottrack.boxes.settings import BoxSettings
from mottrack.lookahead.style import Style

_STYLE_CONSTANTS = ("noise", "weak_noise", "link_s", "link_bonus", "fill_s", "faint_share")
_PATIENT_RATE, _PATIENT_STEPS = 10, 15  # detections a second, and in all, at which a real object gives many boxes
# Whether boxes are too weak is the tracker's decision, which no other object's score can change.
_STYLE = Style(agility_learning=1, step_learning=0.5, least_hits=3, least_support_s=0)


def patience(step_s: float, steps: float) -> float:
    """For `BoxTracker.serve_smoother`, on a recording with so many frames of detections, `step_s` apart."""
    return min(1.0, 1 / step_s / _PATIENT_RATE, steps / _PATIENT_STEPS)


def box_style(settings: BoxSettings, frame_s: float, step_s: float, has_embeddings: bool = False) -> Style:
    """Within what the user's settings promise. step_s: between detections."""
    constants: dict[str, Any] = constants_of(settings)
    style = _STYLE._replace(**{name: constants[name] for name in _STYLE_CONSTANTS})
    style = style.paced(step_s, constants["slowest_step_s"]).within(settings.lifecycle, frame_s)
    if settings.preset == "sort":
        style = style._replace(noise=1e-6, fill_s=np.inf)  # its boxes are filtered already
    if has_embeddings:  # motion alone must not overrule appearance
        style = style._replace(cut_gap_s=np.inf, cut_distance=0)
    return style._replace(acceleration=style.acceleration * settings.agility)
