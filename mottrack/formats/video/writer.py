"""Write H.264 that a browser plays, or a GIF."""

from __future__ import annotations

import itertools
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import av
import numpy as np

from mottrack.errors import InputError
from mottrack.picture import Picture

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".gif": "gif"}
_TICK, _GIF_TICK = Fraction(1, 90_000), Fraction(1, 100)
_WRITE_BEHIND = 3


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _CONTAINERS:
        raise InputError(path.name, None, f"the name of a video to write must end in {', '.join(_CONTAINERS)}")


class VideoWriter:
    """Encodes in another thread, and keeps each picture's time. Use it in a `with` block.

    small: spend several times as long on a file about half the size.
    live: write fragments of a second or two, so that the file plays up to wherever the run was killed.
    """

    def __init__(
        self, path: Path, fps: float, *, pixel_aspect: Fraction | None = None, small: bool = False, live: bool = False
    ) -> None:
        check_video_name(path)
        kind = _CONTAINERS[path.suffix.lower()]
        # Either way the index comes first, so that playing starts at once.
        flags = "+frag_keyframe+empty_moov+default_base_moof" if live else "+faststart"
        options = ({"movflags": flags} if kind in ("mp4", "mov") else {}) | ({"flush_packets": "1"} if live else {})
        self._live = live
        self._container = av.open(str(path.resolve()), "w", format=kind, options=options)
        self._fps, self._pixel_aspect, self._small, self._is_gif = fps, pixel_aspect, small, kind == "gif"
        self._tick = _GIF_TICK if self._is_gif else _TICK
        self._stream: Any = None
        self._palette: Any = None
        self._last_tick = -2
        self._encoder = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()

    def write(self, picture: Picture) -> None:
        """Queue a picture, which the caller must then leave alone."""
        self._pending.append(self._encoder.submit(self._encode, picture))
        if len(self._pending) > _WRITE_BEHIND:
            self._pending.popleft().result()

    def _encode(self, picture: Picture) -> None:
        tick = round(picture.time_s / self._tick)
        if self._is_gif and tick < self._last_tick + 2:  # browsers slow down a GIF of more than 50 frames a second
            return
        frame = self._indexed(picture) if self._is_gif else picture.to_frame()
        if self._stream is None:
            self._stream = self._add_stream(frame)
        frame.pts = self._last_tick = max(tick, self._last_tick + 1)
        frame.time_base = self._tick
        self._mux(self._stream.encode(frame))

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = max(1, round(1 / self._fps / self._tick))  # or players cut the last frame
            self._container.mux(packet)

    def _add_stream(self, frame: av.VideoFrame) -> Any:
        rate = Fraction(self._fps).limit_denominator(100_000)
        stream: Any = self._container.add_stream("gif" if self._is_gif else "libx264", rate=rate)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, frame.format.name
        stream.time_base = codec.time_base = self._tick
        if not self._is_gif:
            # At this preset a fixed quantiser gives the size and quality of a rate factor, in two thirds of the time.
            # A small picture is shown enlarged, where the faint remains of old trails would be seen.
            finer = {"qp": "24", "x264-params": "dct-decimate=0:chroma-qp-offset=-6"}
            quick = {"preset": "ultrafast", "qp": "30"} | (finer if frame.width * frame.height < 1.5e6 else {})
            codec.options = {"preset": "medium", "crf": "24"} if self._small else quick
            codec.thread_type = "FRAME"
            if self._live:
                codec.gop_size = max(1, round(self._fps))
            codec.thread_count = 3  # each thread holds frames, so more would raise the memory on a large machine
            codec.colorspace, codec.color_range = frame.colorspace, frame.color_range
            codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
            if self._pixel_aspect:
                codec.sample_aspect_ratio = self._pixel_aspect
        return stream

    def _indexed(self, picture: Picture) -> av.VideoFrame:
        """One palette serves the whole GIF: the first frame's colours, and a cube for what appears later."""
        from PIL import Image

        image = Image.fromarray(picture.to_bgr()[:, :, ::-1])
        if self._palette is None:
            self._palette = image.quantize(128)
            cube = itertools.chain.from_iterable(itertools.product((0, 64, 128, 192, 255), repeat=3))
            self._palette.putpalette([*self._palette.getpalette()[: 3 * 128], *cube])
        indexed = image.quantize(palette=self._palette, dither=Image.Dither.NONE)
        colours = np.reshape(self._palette.getpalette(), (-1, 3))
        argb = np.full((256, 4), 255, np.uint8)
        argb[: len(colours), 1:] = colours
        return av.VideoFrame.from_ndarray((np.asarray(indexed), argb), format="pal8")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._encoder.shutdown()
        try:
            for task in self._pending:
                task.result()
            if self._stream is not None:
                self._mux(self._stream.encode(None))
            self._container.close()
        except av.FFmpegError:
            with suppress(av.FFmpegError):
                self._container.close()
            if error is None:
                raise
