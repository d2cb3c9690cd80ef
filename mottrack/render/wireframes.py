"""3D boxes drawn on a camera's frame, with the front face tinted."""

from __future__ import annotations

import numpy as np

from mottrack.geometry.boxes3d import EDGES, corners_of, project_lines
from mottrack.render.canvas import BLACK, INK, Canvas
from mottrack.render.palette import id_colour
from mottrack.results import TrackLog

_FRONT = np.array([(0, 3), (3, 7), (7, 4), (4, 0)])


def draw_wireframes(canvas: Canvas, tracks: TrackLog, boxes: np.ndarray, projection: np.ndarray) -> None:
    """tracks: one frame's rows. boxes: (n, 7) for them. projection: (3, 4) from their axes to pixels."""
    corners, names, tags = corners_of(boxes), tracks.labels(), []
    edges, fronts = (project_lines(corners[:, lines], projection) for lines in (EDGES, _FRONT))
    for row in np.argsort(-np.hypot(boxes[:, 0], boxes[:, 1])).tolist():  # the nearest last, so on top
        lines = edges[row][np.isfinite(edges[row]).all(axis=(1, 2))]
        low, high = lines.min(axis=(0, 1), initial=np.inf), lines.max(axis=(0, 1), initial=-np.inf)
        if (high < 0).any() or (low > (canvas.width, canvas.height)).any():
            continue
        colour, observed = id_colour(int(tracks.ids[row])), tracks.detection_index[row] >= 0
        if np.isfinite(fronts[row]).all():
            canvas.fill(fronts[row].reshape(-1, 2), colour, 0.25 if observed else 0.1)
        canvas.segments(lines.reshape(-1, 4), BLACK, 3.0, 0.25 if observed else 0.1)
        canvas.segments(lines.reshape(-1, 4), colour, 1.6, 1.0 if observed else 0.55)
        tags.append(
            (
                f"{tracks.ids[row]} {names[row]}".strip(),
                low[0],
                low[1] - 2,
                *((colour, INK) if observed else (INK, colour)),
            )
        )
    for text, x, y, fill, ink in tags:
        canvas.label(text, x, y, fill, ink, size=12)
