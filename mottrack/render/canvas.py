"""Smooth, translucent strokes and labels, drawn straight into a picture's YUV planes or into a BGR image."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial

import cv2
import numpy as np

from mottrack.compiled import kernel
from mottrack.picture import BT709, Picture
from mottrack.render.palette import Colour

BLACK, WHITE, INK = (0, 0, 0), (255, 255, 255), (16, 18, 24)
_CELL = 2  # px; the grain at which labels know of one another
_LABEL_ROWS = (1, 1.5, 0.5, 2, 0, 2.5, -0.5, 3, -1, 3.5, -1.5)  # places to try, in heights above the given one


class Canvas:
    """Coordinates are pixels. Widths and text sizes are in units, so that a drawing looks alike from 480p to 4K."""

    def __init__(self, picture: Picture | np.ndarray) -> None:
        """A BGR image is drawn on as three planes of full size, with blue in the place of luma."""
        self._values_of: Callable[[Colour], tuple[float, float, float]]
        if isinstance(picture, Picture):
            self.luma, self.chroma = picture.luma, picture.chroma
            self.width, self.height = picture.size
            self._values_of = partial(_yuv, is_709=picture.tags[0] == BT709)
        else:
            planes = picture.transpose(2, 0, 1)
            self.luma, self.chroma = planes[0], planes[1:]
            self.height, self.width = self.luma.shape
            self._values_of = _bgr
        self.unit = max(1.0, math.sqrt(self.width * self.height) / 950)
        self._labelled = np.zeros((self.height // _CELL + 1, self.width // _CELL + 1), bool)

    def segments(self, ends: np.ndarray, colour: Colour, width: float, opacity: np.ndarray | float = 1.0) -> None:
        """ends: (n, 4) x1, y1, x2, y2. opacity: one for all, or (n,)."""
        rows = np.empty((len(ends), 5))
        rows[:, :4], rows[:, 4] = ends, opacity
        _stroke(self.luma, self.chroma, rows, width * self.unit / 2, self._values_of(colour))

    def path(self, points: np.ndarray, colour: Colour, width: float, opacity: np.ndarray | float = 1.0) -> None:
        """points: (n, 2). opacity: one for all, or (n - 1,)."""
        self.segments(np.concatenate((points[:-1], points[1:]), axis=1), colour, width, opacity)

    def dot(self, x: float, y: float, colour: Colour, diameter: float, opacity: float = 1.0) -> None:
        self.segments(np.array([[x, y, x, y]]), colour, diameter, opacity)

    def box(self, box: np.ndarray, colour: Colour, width: float = 2.0, *, dashed: bool = False) -> None:
        """box: x1, y1, x2, y2. A dark edge keeps it visible on a background of its own colour."""
        margin = 20 * self.unit  # what lies further outside is not drawn, so a huge box costs no more
        x1, y1, x2, y2 = (
            min(max(value, -margin), side + margin)
            for value, side in zip(box.tolist(), (self.width, self.height) * 2, strict=True)
        )
        ends = np.array([[x1, y1, x2, y1], [x2, y1, x2, y2], [x2, y2, x1, y2], [x1, y2, x1, y1]])
        if dashed:
            ends = np.concatenate([_dashes(side, 11 * self.unit) for side in ends])
        self.segments(ends, BLACK, width + 1.5, 0.3)
        self.segments(ends, colour, width)

    def fill(self, corners: np.ndarray, colour: Colour, opacity: float) -> None:
        """corners: (n, 2) of a polygon."""
        left, top = np.clip(corners.min(axis=0), 0, (self.width, self.height)).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + 1, 0, (self.width, self.height)).astype(int)
        if right > left and bottom > top:
            mask = np.zeros((bottom - top, right - left), np.uint8)
            cv2.fillPoly(mask, [np.round(corners - (left, top)).astype(np.int32)], 255)
            _stamp(self.luma, self.chroma, mask, int(left), int(top), opacity, self._values_of(colour))

    def label(
        self, text: str, x: float, y: float, fill: Colour, ink: Colour = INK, *, size: float = 13, opacity: float = 0.92
    ) -> tuple[int, int]:
        """Text on a rounded tag whose bottom left corner is at x, y, moved if need be to stay in view and clear.

        Returns the tag's width and height in px.
        """
        tag, letters = _tag(text, round(size * self.unit))
        height, width = tag.shape
        left = max(0, min(round(x), self.width - width))
        tops = [max(0, min(round(y - rows * height), self.height - height)) for rows in _LABEL_ROWS]
        clashes = (np.count_nonzero(self._cells(left, top, width, height)) * _CELL**2 for top in tops)
        top = next((top for top, area in zip(tops, clashes, strict=True) if area < 0.12 * width * height), tops[0])
        self._cells(left, top, width, height)[:] = True
        _stamp(self.luma, self.chroma, tag, left, top, opacity, self._values_of(fill))
        _stamp(self.luma, self.chroma, letters, left, top, 1.0, self._values_of(ink))
        return width, height

    def _cells(self, left: int, top: int, width: int, height: int) -> np.ndarray:
        return self._labelled[top // _CELL + 1 : (top + height) // _CELL, left // _CELL + 1 : (left + width) // _CELL]


def _dashes(side: np.ndarray, period: float) -> np.ndarray:
    start, step = side[:2], side[2:] - side[:2]
    count = max(2, round(math.hypot(*step) / period))
    shares = (np.arange(count)[:, None] + (0, 0.45)) / (count - 0.55)
    return (start + shares[:, :, None] * step).reshape(-1, 4)


def _bgr(colour: Colour) -> tuple[float, float, float]:
    red, green, blue = map(float, colour)
    return blue, green, red


@cache
def _yuv(colour: Colour, is_709: bool) -> tuple[float, float, float]:
    red, green, blue = (channel / 255 for channel in colour)
    red_share, blue_share = (0.2126, 0.0722) if is_709 else (0.299, 0.114)
    luma = red_share * red + (1 - red_share - blue_share) * green + blue_share * blue
    return 16 + 219 * luma, 128 + 112 * (blue - luma) / (1 - blue_share), 128 + 112 * (red - luma) / (1 - red_share)


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")


@lru_cache(maxsize=1024)
def _tag(text: str, size_px: int) -> tuple[np.ndarray, np.ndarray]:
    """The coverage, 0 to 255, of a rounded tag and of the letters on it."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:100])
    pad, height, weight = round(0.35 * size_px), round(1.3 * size_px), 600
    letters = np.zeros((height, 2 * pad + 2 * size_px * (len(text) + 1)), np.uint8)
    (end, _), _ = cv2.putText(letters, text, (pad, round(0.99 * size_px)), 255, _font(), size_px, weight)
    letters = np.ascontiguousarray(letters[:, : end + pad])
    radius, (rows, columns) = 0.25 * size_px, np.ogrid[:height, : letters.shape[1]]
    beyond_x = np.maximum(abs(columns + 0.5 - letters.shape[1] / 2) - letters.shape[1] / 2 + radius, 0)
    beyond_y = np.maximum(abs(rows + 0.5 - height / 2) - height / 2 + radius, 0)
    return (255 * np.clip(radius + 0.5 - np.hypot(beyond_x, beyond_y), 0, 1)).astype(np.uint8), letters


@kernel
def _blend(luma: np.ndarray, chroma: np.ndarray, x: int, y: int, opacity: float, yuv: tuple[float, ...]) -> None:
    luma[y, x] = int(luma[y, x] + opacity * (yuv[0] - luma[y, x]) + 0.5)
    share = opacity
    if chroma.shape[1] < luma.shape[0]:  # four pixels share a chroma sample, and each blends into it
        share *= 0.25 + 0.25 * opacity
        x, y = x >> 1, y >> 1
    for plane in range(2):
        old = chroma[plane, y, x]
        chroma[plane, y, x] = int(old + share * (yuv[1 + plane] - old) + 0.5)


@kernel
def _stamp(
    luma: np.ndarray, chroma: np.ndarray, mask: np.ndarray, left: int, top: int, opacity: float, yuv: tuple[float, ...]
) -> None:
    for y in range(top, min(top + mask.shape[0], luma.shape[0])):
        for x in range(left, min(left + mask.shape[1], luma.shape[1])):
            if mask[y - top, x - left]:
                _blend(luma, chroma, x, y, opacity * mask[y - top, x - left] / 255, yuv)


@kernel
def _stroke(luma: np.ndarray, chroma: np.ndarray, segments: np.ndarray, radius: float, yuv: tuple[float, ...]) -> None:
    """segments: (n, 5) x1, y1, x2, y2, opacity. Ends are round, and a joint is covered once."""
    reach, (height, width) = radius + 0.5, luma.shape
    for index in range(len(segments)):
        x1, y1 = segments[index, 0] - 0.5, segments[index, 1] - 0.5
        dx, dy = segments[index, 2] - segments[index, 0], segments[index, 3] - segments[index, 1]
        if not math.isfinite(dx + dy):
            continue
        joined = (
            index > 0 and segments[index - 1, 2] == segments[index, 0] and segments[index - 1, 3] == segments[index, 1]
        )
        per_length_squared, per_dy = 1 / max(dx * dx + dy * dy, 1e-12), 1 / dy
        top, bottom = min(y1, y1 + dy) - reach, max(y1, y1 + dy) + reach
        for y in range(int(min(max(top + 1, 0.0), height)), int(min(max(bottom + 1, 0.0), height))):
            first, last = 0.0, 1.0  # the part of the segment within reach of this row
            if abs(dy) > 1e-9:
                first, last = (
                    min(max((y - reach - y1) * per_dy, 0.0), 1.0),
                    min(max((y + reach - y1) * per_dy, 0.0), 1.0),
                )
            left, right = x1 + min(first * dx, last * dx) - reach, x1 + max(first * dx, last * dx) + reach
            for x in range(int(min(max(left + 1, 0.0), width)), int(min(max(right + 1, 0.0), width))):
                along = min(max(((x - x1) * dx + (y - y1) * dy) * per_length_squared, 0.0), 1.0)
                cover = min(reach - math.sqrt((x - x1 - along * dx) ** 2 + (y - y1 - along * dy) ** 2), 1.0)
                if joined:
                    cover -= min(max(reach - math.sqrt((x - x1) ** 2 + (y - y1) ** 2), 0.0), 1.0)
                if cover > 0:
                    _blend(luma, chroma, x, y, cover * segments[index, 4], yuv)
