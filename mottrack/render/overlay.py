"""Tracks drawn on video frames: a box, a label and a fading trail for each, in its id's colour."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from mottrack.render.canvas import INK, Canvas
from mottrack.render.palette import id_colour
from mottrack.results import TrackLog

_TRAIL_SMOOTHING_S = 0.1  # the foot of a box swings with each step


class Overlay:
    """Remembers the trails, so give it the frames in order.

    steady_s: how long after its last sighting a track is still drawn as seen, or skipped frames would make it flash.
    """

    def __init__(self, trail_s: float = 2.0, steady_s: float = 0.0) -> None:
        self.trail_s, self.steady_s = trail_s, steady_s
        self._seen_at: dict[int, float] = {}
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}

    def draw(self, canvas: Canvas, tracks: TrackLog, time_s: float, captions: Sequence[str] | None = None) -> None:
        """tracks: one frame's rows. captions: what follows each id in its label; by default, the class."""
        assert tracks.boxes is not None
        captions = tracks.labels().tolist() if captions is None else captions
        x1, y1, x2, y2 = tracks.boxes.T
        in_view = (x2 > 0) & (y2 > 0) & (x1 < canvas.width) & (y1 < canvas.height)
        rows = [row for row in np.argsort(y2).tolist() if in_view[row]]  # the nearest last, so on top
        self._seen_at = {key: at for key, at in self._seen_at.items() if time_s - at < self.steady_s}
        self._seen_at.update(dict.fromkeys(tracks.ids[tracks.observed].tolist(), time_s))
        ids = tracks.ids.tolist()
        observed = [track_id in self._seen_at for track_id in ids]
        for row in rows:
            self._extend_trail(ids[row], time_s, (x1[row] + x2[row]) / 2, y2[row])
        self._draw_trails(canvas, time_s)
        for row in rows:
            canvas.box(tracks.boxes[row], id_colour(ids[row]), 2.0 if observed[row] else 1.4, dashed=not observed[row])
        for row in rows:
            colour, text = id_colour(ids[row]), f"{ids[row]} {captions[row]}".strip()
            fill, ink, opacity = (colour, INK, 0.92) if observed[row] else (INK, colour, 0.7)
            canvas.label(text, x1[row] - canvas.unit, y1[row] + canvas.unit, fill, ink, opacity=opacity)

    def _extend_trail(self, track_id: int, time_s: float, x: float, y: float) -> None:
        trail = self._trails.setdefault(track_id, deque())
        if trail:
            last_s, last_x, last_y = trail[-1]
            keep = _TRAIL_SMOOTHING_S / (_TRAIL_SMOOTHING_S + time_s - last_s)
            x, y = x + keep * (last_x - x), y + keep * (last_y - y)
        trail.append((time_s, x, y))

    def _draw_trails(self, canvas: Canvas, time_s: float) -> None:
        for track_id, trail in list(self._trails.items()):
            while trail and trail[0][0] <= time_s - self.trail_s:
                trail.popleft()
            if not trail:
                del self._trails[track_id]
            elif len(trail) > 1:
                points = np.array(trail)
                freshness = 1 - (time_s - points[1:, 0]) / self.trail_s
                canvas.path(points[:, 1:], id_colour(track_id), 2.6, 0.9 * freshness)
