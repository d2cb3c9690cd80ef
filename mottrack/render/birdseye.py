"""The ground seen from above, with x up and y to the left: tracks, and optionally radar points and truth."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottrack.picture import Picture
from mottrack.render.canvas import INK, WHITE, Canvas
from mottrack.render.palette import Colour, id_colour
from mottrack.results import TrackLog

Area = tuple[float, float, float, float]  # least and greatest x, least and greatest y, in m
FOOTPRINT = ("length_m", "width_m", "heading_rad")  # the extras of a TrackLog that give each row a rectangle
_GRID, _TEXT, _BEAM = (44, 49, 62), (150, 158, 175), (70, 110, 160)
_STILL, _APPROACHING, _RECEDING = (140, 146, 160), (110, 190, 255), (255, 130, 110)
_STILL_MPS = 0.1
_CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]]) / 2


@dataclass(frozen=True)
class FieldOfView:
    """A sector about `origin`, between two azimuths."""

    right_rad: float
    left_rad: float
    range_m: float
    origin: tuple[float, float] = (0.0, 0.0)

    def outline(self) -> np.ndarray:
        angles = np.linspace(self.right_rad, self.left_rad, 60)
        arc = self.range_m * np.column_stack([np.cos(angles), np.sin(angles)])
        return np.vstack([(0, 0), arc, (0, 0)]) + self.origin


def area_around(positions: np.ndarray, origin: tuple[float, float] = (0.0, 0.0)) -> Area:
    """An area that holds the sensor and (n, 2) positions, apart from a few strays."""
    positions = positions[np.isfinite(positions).all(axis=1)]
    ends = np.quantile(positions, (0.002, 0.998), axis=0) if len(positions) else np.add(origin, [[0, -5], [10, 5]])
    low, high = np.minimum(ends[0], origin), np.maximum(ends[1], origin)
    margin = 0.07 * (high - low).max() + 0.5
    return low[0] - margin, high[0] + margin, low[1] - margin, high[1] + margin


def dots_by_doppler(canvas: Canvas, pixels: np.ndarray, doppler: np.ndarray, diameter: float) -> None:
    """Radar points: blue when they approach, red when they recede, and grey otherwise."""
    ends = np.hstack([pixels, pixels])
    canvas.segments(ends[~(abs(doppler) > _STILL_MPS)], _STILL, 0.75 * diameter, 0.6)
    canvas.segments(ends[doppler < -_STILL_MPS], _APPROACHING, diameter, 0.9)
    canvas.segments(ends[doppler > _STILL_MPS], _RECEDING, diameter, 0.9)


class BirdsEye:
    """Remembers the trails, so give it the frames in order.

    area: widened to the picture's shape. size: width and height in px.
    """

    def __init__(
        self, area: Area, size: tuple[int, int] = (800, 800), fov: FieldOfView | None = None, trail_s: float = 3.0
    ) -> None:
        self.size, self.trail_s = size, trail_s
        self._centre = np.array([area[0] + area[1], area[2] + area[3]]) / 2
        self._scale = min(size[1] / (area[1] - area[0]), size[0] / (area[3] - area[2]))  # px a metre
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._background = self._draw_background(fov)

    def to_pixels(self, positions: np.ndarray) -> np.ndarray:
        return np.divide(self.size, 2) - self._scale * (positions[..., :2] - self._centre)[..., ::-1]

    def draw(
        self,
        time_s: float,
        tracks: TrackLog,
        *,
        footprints: np.ndarray | None = None,
        points: np.ndarray | None = None,
        truth: np.ndarray | None = None,
        captions: Sequence[str] | None = None,
    ) -> Picture:
        """One frame. tracks: its rows, with positions; x and y are drawn.

        footprints: (n, 3) length, width and heading from x towards y; by default the `FOOTPRINT` extras, if any.
        points: (m, 3) x, y, Doppler. truth: (k, 2) x, y, or (k, 5) with a footprint.
        captions: what follows each id in its label; by default, the class.
        """
        assert tracks.positions is not None
        picture = Picture(self._background.planes.copy(), self.size, time_s, self._background.tags)
        canvas, centres = _canvas(picture), self.to_pixels(tracks.positions)
        if footprints is None and FOOTPRINT[0] in tracks.extras:
            footprints = np.column_stack([tracks.extras[name] for name in FOOTPRINT])
        self._draw_trails(canvas, tracks.ids.tolist(), centres, time_s)
        if points is not None:
            dots_by_doppler(canvas, self.to_pixels(points), points[:, 2], 3.5)
        for row in truth if truth is not None else ():
            if len(row) >= 5:
                canvas.path(self._rectangle(row[:2], *row[2:5]), WHITE, 1.0, 0.7)
            else:
                x, y = self.to_pixels(row)
                canvas.segments(np.array([[x - 5, y - 5, x + 5, y + 5], [x - 5, y + 5, x + 5, y - 5]]), WHITE, 1.4, 0.9)
        captions = tracks.labels().tolist() if captions is None else captions
        tags = []
        for row, (track_id, observed) in enumerate(zip(tracks.ids.tolist(), tracks.observed.tolist(), strict=True)):
            colour, (x, y) = id_colour(track_id), centres[row]
            if not (0 <= x < self.size[0] and 0 <= y < self.size[1]):
                continue
            right = x
            if footprints is not None:
                outline = self._rectangle(tracks.positions[row, :2], *footprints[row])
                canvas.fill(outline[:4], colour, 0.22 if observed else 0.06)
                canvas.path(outline, colour, 1.8, 1.0 if observed else 0.5)
                right = outline[:, 0].max()
            canvas.dot(x, y, colour, 5)
            if tracks.velocities is not None:
                _arrow(canvas, centres[row], -0.7 * self._scale * tracks.velocities[row, 1::-1], colour)
            fill, ink = (colour, INK) if observed else (INK, colour)
            tags.append((f"{track_id} {captions[row]}".strip(), right + 4, y + 8, fill, ink))
        canvas.label(f"{time_s:.1f} s", 6, 26, INK, WHITE)
        for text, x, y, fill, ink in tags:
            canvas.label(text, x, y, fill, ink, size=12)
        return picture

    def _rectangle(self, centre: np.ndarray, length: float, width: float, heading: float) -> np.ndarray:
        cos, sin = math.cos(heading), math.sin(heading)
        return self.to_pixels(centre + _CORNERS * (length, width) @ [[cos, sin], [-sin, cos]])

    def _draw_trails(self, canvas: Canvas, ids: list[int], centres: np.ndarray, time_s: float) -> None:
        for track_id, (x, y) in zip(ids, centres.tolist(), strict=True):
            self._trails.setdefault(track_id, deque()).append((time_s, x, y))
        for track_id, trail in list(self._trails.items()):
            if trail[-1][0] <= time_s - self.trail_s:
                del self._trails[track_id]
                continue
            while trail[0][0] <= time_s - self.trail_s:
                trail.popleft()
            stamped = np.array(trail)
            ages = (time_s - stamped[1:, 0]) / self.trail_s
            canvas.path(stamped[:, 1:], id_colour(track_id), 2.0, 0.8 * (1 - ages))

    def _draw_background(self, fov: FieldOfView | None) -> Picture:
        width, height = self.size
        picture = Picture.from_bgr(np.full((height, width, 3), INK[::-1], np.uint8))
        canvas = _canvas(picture)
        decade = 10 ** math.floor(math.log10(70 / self._scale))
        spacing = next(decade * step for step in (1, 2, 5, 10) if decade * step * self._scale >= 70)
        if fov is not None:
            canvas.fill(self.to_pixels(fov.outline()), _BEAM, 0.13)
        for axis, side in enumerate((height, width)):
            reach = side / 2 / self._scale
            first, last = (self._centre[axis] - reach) / spacing, (self._centre[axis] + reach) / spacing
            for line in range(math.ceil(first), math.floor(last) + 1):
                x, y = self.to_pixels(np.full(2, line * spacing))
                canvas.segments(np.array([[x, 0, x, height] if axis else [0, y, width, y]]), _GRID, 1.0)
                if (45 < x < width - 60) if axis else (50 < y < height - 25):
                    x, y = (x + 2, height - 3) if axis else (3, y - 2)
                    canvas.label(f"{'xy'[axis]} {line * spacing:g} m", x, y, INK, _TEXT, size=11, opacity=0)
        if fov is not None:
            outline = self.to_pixels(fov.outline())
            canvas.path(outline, _BEAM, 1.2, 0.8)
            canvas.dot(outline[0, 0], outline[0, 1], WHITE, 9)
        return picture


def _canvas(picture: Picture) -> Canvas:
    canvas = Canvas(picture)
    canvas.unit = max(canvas.unit, 1.0)
    return canvas


def _arrow(canvas: Canvas, start: np.ndarray, step: np.ndarray, colour: Colour) -> None:
    length = math.hypot(*step)
    if length > 6:
        (x, y), (dx, dy) = start + step * min(1.0, 90 / length), 6 * step / length
        ends = [[*start, x, y], [x, y, x - dx + dy / 2, y - dy - dx / 2], [x, y, x - dx - dy / 2, y - dy + dx / 2]]
        canvas.segments(np.array(ends), colour, 1.5)
