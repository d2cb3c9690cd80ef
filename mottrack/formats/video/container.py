"""Opening a video with FFmpeg, and what files and streams have in common."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from mottrack.errors import InputError
from mottrack.limits import MAX_IMAGE_SIDE_PX

# Cameras write tags in any encoding. PyAV before 19 fails on them unless told not to, and 19 has no such argument.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would play a text file as a terminal animation


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """A file's container and its video stream."""
    try:
        # A playlist in a file must not make FFmpeg fetch anything.
        with av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, **ANY_METADATA) as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None or stream.codec_context.name in _TEXT_CODECS:
                raise InputError(path, None, "is not a video")
            check_size(path, stream.codec_context.width, stream.codec_context.height)
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(path, None, f"is not a video, or is cut off or damaged ({error.strerror})") from None


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE_PX:
        raise InputError(path, None, f"is {width}x{height} px; the limit is {MAX_IMAGE_SIDE_PX} a side")


def has_timestamps(container: Any) -> bool:
    """Bare H.264, H.265 and runs of JPEGs have none. FFmpeg then makes some up, at 25 a second."""
    name, flags = container.format.name, av.format.Flags(container.format.flags)
    return av.format.Flags.no_timestamps not in flags and not name.endswith(("_pipe", "image2", "image2pipe"))


def decoded(stream: Any, packet: av.Packet | None) -> list[av.VideoFrame] | None:
    """The frames that a packet completes, or None if it is damaged. No packet drains the decoder."""
    try:
        return stream.decode(packet)
    except av.FFmpegError:
        return None
