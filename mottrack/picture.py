"""A video frame in YUV 4:2:0, the form that decoders give and encoders take, so that drawing needs no conversion.

PyAV is imported only to convert: on Linux, OpenCV's window hangs in a process that has loaded it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import av

BT709, BT601, _UNSPECIFIED, _LIMITED_RANGE, _FULL_RANGE = 1, 6, 2, 1, 2  # FFmpeg's codes
_ASPECT_SLACK = 0.02  # encoders round their sides, as 1920x1088 does


@dataclass(eq=False)
class Picture:
    """Upright, in limited range, and padded at the right and the bottom to even sides.

    planes: (height * 3 / 2, width) uint8: luma, then the two chroma planes at half size.
    size: width and height before padding. tags: FFmpeg's colour space, primaries and transfer curve.
    is_stand_in: it repeats a neighbour, in the place of a damaged frame.
    """

    planes: np.ndarray
    size: tuple[int, int]
    time_s: float = 0.0
    tags: tuple[int, int, int] = (BT601, _UNSPECIFIED, _UNSPECIFIED)
    is_stand_in: bool = False

    @property
    def luma(self) -> np.ndarray:
        return self.planes[: len(self.planes) * 2 // 3]

    @property
    def chroma(self) -> np.ndarray:
        """(2, height / 2, width / 2)."""
        height, width = self.luma.shape
        return self.planes[height:].reshape(2, height // 2, width // 2)

    @staticmethod
    def from_frame(frame: av.VideoFrame, time_s: float = 0.0) -> Picture:
        """A copy, since a decoder goes on using its frames."""
        turns = round(frame.rotation / 90) % 4
        space = BT601 if frame.format.is_rgb or frame.format.has_palette else frame.colorspace
        tags = space, frame.color_primaries, frame.color_trc
        if frame.format.name not in ("yuv420p", "yuvj420p"):
            matrix = "ITU601" if space == BT601 else None
            frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=_LIMITED_RANGE)
        width, height = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
        planes = np.empty(((height + 1) // 2 * 3, width + width % 2), np.uint8)
        picture = Picture(planes, (width, height), time_s, tags)
        for source, target in zip(frame.planes, (picture.luma, *picture.chroma), strict=True):
            rows = np.frombuffer(memoryview(source), np.uint8, source.height * source.line_size)
            upright = np.rot90(rows.reshape(source.height, -1)[:, : source.width], turns)
            rows_used, columns_used = upright.shape
            target[:rows_used, :columns_used] = upright
            target[:rows_used, columns_used:] = upright[:, -1:]
            target[rows_used:] = target[rows_used - 1]
        if frame.format.name == "yuvj420p" or frame.color_range == _FULL_RANGE:  # as phones and many cameras record
            picture._limit_range()
        return picture

    def _limit_range(self) -> None:
        """From 0..255, in place. FFmpeg's scaler takes longer over this than drawing does."""
        import cv2

        luma, chroma = self.luma, self.planes[len(self.luma) :]
        cv2.convertScaleAbs(luma, luma, 219 / 255, 16)
        cv2.convertScaleAbs(chroma, chroma, 224 / 255, 128 - 128 * 224 / 255)

    @staticmethod
    def from_bgr(image: np.ndarray, time_s: float = 0.0) -> Picture:
        """image: (height, width, 3) uint8, as OpenCV holds it."""
        import av

        return Picture.from_frame(av.VideoFrame.from_ndarray(image, format="bgr24"), time_s)

    def to_frame(self) -> av.VideoFrame:
        """A frame that shares this picture's memory."""
        import av

        frame = av.VideoFrame.from_numpy_buffer(self.planes, format="yuv420p")
        frame.colorspace, frame.color_primaries, frame.color_trc = self.tags
        frame.color_range = _LIMITED_RANGE
        return frame

    def fitted(self, size: tuple[int, int]) -> Picture | None:
        """Scaled to that size. None if it has another shape, since it may then be cropped as well as stretched."""
        if size == self.size:
            return self
        if abs(size[0] * self.size[1] / (size[1] * self.size[0]) - 1) > _ASPECT_SLACK:
            return None
        return Picture.from_frame(self.to_frame().reformat(*size, interpolation="AREA"), self.time_s)

    def to_bgr(self) -> np.ndarray:
        width, height = self.size
        return np.ascontiguousarray(self.to_frame().to_ndarray(format="bgr24")[:height, :width])
