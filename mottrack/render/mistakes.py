"""Marks for misses, false boxes and id switches."""

from __future__ import annotations

import numpy as np

from mottrack.render.canvas import WHITE, Canvas

_STYLES = {"missed": (225, 30, 45), "false": (150, 40, 200), "switch": (230, 110, 0)}


def draw_mistakes(canvas: Canvas, boxes: dict[str, np.ndarray]) -> None:
    """boxes: (n, 4) for each of "missed", "false" and "switch"."""
    for kind, colour in _STYLES.items():
        for box in boxes[kind]:
            outer = box + np.array([-3, -3, 3, 3]) * canvas.unit
            canvas.box(outer, colour, 2.2)
            canvas.label(kind, outer[0] - canvas.unit, outer[3] + 14 * canvas.unit, colour, WHITE, size=11)
