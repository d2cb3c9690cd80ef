"""Lines and zones with their running totals, and the pixel grid that helps to place them."""

from __future__ import annotations

import numpy as np

from mottrack.render.canvas import BLACK, INK, WHITE, Canvas
from mottrack.render.palette import Colour

_LINE, _ZONE = (255, 236, 110), (110, 226, 255)
Tag = tuple[float, float, Colour]  # where a shape's caption goes, and in which colour


def draw_line(canvas: Canvas, ends: np.ndarray) -> Tag:
    """ends: (2, 2). An arrow shows which way is forward."""
    shares = np.linspace(0, 1, 201)[:, None]
    along = ends[0] + shares * (ends[1] - ends[0])
    in_view = along[((along >= 0) & (along <= (canvas.width, canvas.height))).all(axis=1)]
    middle = (in_view if len(in_view) else along).mean(axis=0)
    direction = (ends[1] - ends[0]) / np.hypot(*(ends[1] - ends[0])) * canvas.unit
    forward = np.array([-direction[1], direction[0]])
    tip = middle + 24 * forward
    arrow = [[*middle, *tip], *([*(tip - 8 * forward + side * direction), *tip] for side in (-6, 6))]
    strokes = np.array([ends.ravel(), *arrow])
    canvas.segments(strokes, BLACK, 5, 0.4)
    canvas.segments(strokes, _LINE, 2.6)
    x, y = in_view[in_view[:, 1].argmin()] if len(in_view) else middle
    return x, y, _LINE


def draw_zone(canvas: Canvas, corners: np.ndarray) -> Tag:
    """corners: (n, 2)."""
    outline = np.vstack([corners, corners[:1]])
    canvas.fill(corners, _ZONE, 0.16)
    canvas.path(outline, BLACK, 4, 0.4)
    canvas.path(outline, _ZONE, 2)
    x, y = corners[corners[:, 1].argmin()]
    return x, y, _ZONE


def draw_caption(canvas: Canvas, tag: Tag, text: str) -> None:
    x, y, colour = tag
    canvas.label(text, x + 3 * canvas.unit, y - 3 * canvas.unit, INK, colour, size=15, opacity=0.85)


def draw_grid(canvas: Canvas) -> None:
    step = next(
        step for step in (10, 20, 50, 100, 200, 500, 1000, 2000) if step * 20 > max(canvas.width, canvas.height)
    )
    xs, ys = range(step, canvas.width, step), range(step, canvas.height, step)
    lines = np.array([[x, 0, x, canvas.height] for x in xs] + [[0, y, canvas.width, y] for y in ys]).reshape(-1, 4)
    canvas.segments(lines + 0.5, BLACK, 2, 0.25)
    canvas.segments(lines + 0.5, WHITE, 0.8, 0.6)
    for x, y, number in [*((x, 0, x) for x in xs if x < canvas.width - 34 * canvas.unit), *((0, y, y) for y in ys)]:
        canvas.label(str(number), x, y, INK, WHITE, size=11, opacity=0.7)
