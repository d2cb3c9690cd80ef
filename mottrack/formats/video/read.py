"""Frames from a video file or a folder of images. `video_writer` has the other direction."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from mottrack.errors import InputError
from mottrack.formats.folders import IMAGE_SUFFIXES, list_files
from mottrack.formats.sequences import find_sequence_info
from mottrack.formats.text import read_bytes
from mottrack.limits import MAX_IMAGE_SIDE_PX
from mottrack.picture import Picture

# Cameras write tags in any encoding. PyAV before 19 fails on them unless told not to, and 19 has no such argument.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_READ_AHEAD = 3
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would play a text file as a terminal animation


@dataclass(frozen=True, eq=False)
class Video:
    """size: upright width and height. times_s: (frames,) from 0. files: the video, or a folder's images."""

    path: Path
    size: tuple[int, int]
    fps: float
    times_s: np.ndarray
    files: list[Path]
    decode: Callable[[], Iterator[Picture]]
    pixel_aspect: Fraction | None = None

    def __len__(self) -> int:
        return len(self.times_s)

    def pictures(self) -> Iterator[Picture]:
        """Every frame with its time, decoded in another thread while the caller works."""
        source = self.decode()
        with ThreadPoolExecutor(1) as decoder:
            coming = [decoder.submit(next, source, None) for _ in range(_READ_AHEAD)]
            for time_s in self.times_s.tolist():
                picture = coming.pop(0).result()
                if picture is None:
                    return
                coming.append(decoder.submit(next, source, None))
                picture.time_s = time_s
                yield picture


def open_video(path: Path, fps: float | None = None) -> Video:
    """A video file, a folder of images or a MOTChallenge sequence folder. `fps` replaces the file's own timing."""
    if not path.exists():
        raise InputError(path, None, "no such file or directory")
    return _open_images(path, fps) if path.is_dir() else _open_file(path, fps)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        # A playlist in a file must not make FFmpeg fetch anything.
        with av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, **ANY_METADATA) as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None or stream.codec_context.name in _TEXT_CODECS:
                raise InputError(path, None, "is not a video")
            _check_size(path, stream.codec_context.width, stream.codec_context.height)
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(path, None, f"is not a video, or is cut off or damaged ({error.strerror})") from None


def _check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE_PX:
        raise InputError(path, None, f"is {width}x{height} px; the limit is {MAX_IMAGE_SIDE_PX} a side")


def _open_file(path: Path, fps: float | None) -> Video:
    with _opened(path) as (container, stream):
        rate = float(stream.average_rate or stream.guessed_rate or 25)
        packets = [(p.pts, p.is_discard, p.is_corrupt) for p in container.demux(stream) if p.size]
        stamps = [pts for pts, discarded, _ in packets if not discarded]
        if not stamps:
            raise InputError(path, None, "has no frames")
        stamped = None not in stamps and len(set(stamps)) == len(stamps)
        times_s = np.sort(stamps) * float(stream.time_base) if stamped else np.arange(len(stamps)) / rate
        promised = stream.frames or _tagged_seconds(stream) * rate
        if packets[-1][2] or max(len(packets), times_s[-1] * rate + 1) < promised - (1 if stream.frames else rate):
            raise InputError(path, None, f"is cut off after {len(stamps)} frames")
        pixel_aspect = stream.sample_aspect_ratio
    with _opened(path) as (container, stream):
        first = next(container.decode(stream), None)
        if first is None:
            raise InputError(path, None, "has no frames")
        size = Picture.from_frame(first).size
        if pixel_aspect and round(first.rotation / 90) % 2:
            pixel_aspect = 1 / pixel_aspect
    times_s = times_s - times_s[0] if fps is None else np.arange(len(times_s)) / fps
    return Video(path, size, fps or rate, times_s, [path], lambda: _decode(path, size, len(times_s)), pixel_aspect)


def _tagged_seconds(stream: Any) -> float:
    """Matroska has no frame count, but tags each stream with its length."""
    match = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else 0.0


def _decode(path: Path, size: tuple[int, int], expected: int) -> Iterator[Picture]:
    count = 0
    with _opened(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        try:
            for count, frame in enumerate(container.decode(stream), 1):
                picture = Picture.from_frame(frame)
                if picture.size != size:
                    raise InputError(path, None, f"changes its size at frame {count}")
                yield picture
        except av.FFmpegError as error:
            raise InputError(path, None, f"is damaged after frame {count} ({error.strerror})") from None
    if count < expected - 4:  # a file cut from a longer one can begin with a few frames that lack their reference
        raise InputError(path, None, f"is damaged: only {count} of its {expected} frames can be decoded")


def _open_images(folder: Path, fps: float | None) -> Video:
    files = list_files(folder / "img1" if (folder / "img1").is_dir() else folder, IMAGE_SUFFIXES)
    if not files:
        raise InputError(folder, None, f"has no images ({', '.join(IMAGE_SUFFIXES)})")
    if fps is None and (info := find_sequence_info(files[0].parent)):
        fps = info.fps
    if fps is None:
        raise InputError(folder, None, "images have no frame rate; give it with --fps")
    size = _read_image(files[0], None).size
    return Video(folder, size, fps, np.arange(len(files)) / fps, files, lambda: (_read_image(f, size) for f in files))


def _read_image(path: Path, size: tuple[int, int] | None) -> Picture:
    import cv2

    data = np.frombuffer(read_bytes(path), np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(path, None, "is not an image, or is cut off")
    height, width = image.shape[:2]
    _check_size(path, width, height)
    if size not in (None, (width, height)):
        raise InputError(path, None, "is {}x{} px, but the first image is {}x{}".format(width, height, *size or ()))
    return Picture.from_bgr(image)
