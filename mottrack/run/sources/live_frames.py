"""The frames of a camera, a stream or standard input, as they arrive."""

from __future__ import annotations

import dataclasses
import io
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import InputError
from mottrack.formats.boxes.read import read_frame_line
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.settings import ReadSettings
from mottrack.picture import Picture
from mottrack.run.sources.frames import Frame, Observer

_USUAL_FPS = 30.0  # of lines that bring their own times


class _Arrival(NamedTuple):
    frame: int
    time_s: float
    rows: BoxRows | None = None
    picture: Picture | None = None


class LiveFrames:
    """Waits for the first frame. address: of a camera or a stream, or None for standard input."""

    def __init__(
        self, address: str | None, fps: float | None, reading: ReadSettings, reconnect_s: float, stack: ExitStack
    ) -> None:
        if address is None:
            self._arrivals = _read_lines(reading, fps)
        else:
            from mottrack.formats.video.stream import Stream

            stream = stack.enter_context(Stream(address, reconnect_s))
            self._arrivals = (_Arrival(frame, picture.time_s, None, picture) for frame, picture in stream)
        first = next(self._arrivals, None)
        if first is None:
            raise InputError("standard input", None, "is empty: it holds no detections")
        self.first = first
        self.fps = fps or (_USUAL_FPS if address is None else stream.fps)
        self.size = first.picture.size if first.picture else reading.image_size

    def frames(
        self, tracker: BoxTracker, observer: Observer, every: int, is_over: Callable[[float], bool]
    ) -> Iterator[Frame]:
        """every: the detector runs on every nth picture. is_over: is asked after each frame, with the time so far."""
        for count, (frame, time_s, rows, picture) in enumerate(itertools.chain([self.first], self._arrivals)):
            if rows is not None:
                found, names = rows.as_array(tracker.class_names)
                tracker.name_classes(names)
                step = observer.complete(Frame(frame, time_s, found), None)
            elif count % every == 0:
                step = observer.complete(Frame(frame, time_s, None), picture)
            else:
                step = observer.skip(frame, time_s)
            step.picture = picture
            yield step
            if is_over(time_s - self.first.time_s):
                return


def _read_lines(reading: ReadSettings, fps: float | None) -> Iterator[_Arrival]:
    """A line is a frame. Without a `frame` it follows the last, and without a `time_s` it needs --fps."""
    frame, last_s = -1, -math.inf
    base = reading.first_frame
    reading = dataclasses.replace(reading, min_score=None)
    for number, line in enumerate(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace"), 1):
        if not line.strip():
            continue
        rows, fields = read_frame_line(line, number, reading)
        given, time_s = fields.get("frame"), fields.get("time_s")
        base = int(given != 0) if base is None else base
        if given is not None and not (isinstance(given, int) and frame < given - base < 2**53):
            raise InputError(
                "standard input", number, f"frame is {given!r:.40}; it must be a whole number after the last"
            )
        frame = frame + 1 if given is None else given - base
        if time_s is None and fps is None:
            raise InputError("standard input", number, "the line has no time_s; give --fps")
        time_s = frame / (fps or 1) if time_s is None else time_s
        if not (isinstance(time_s, int | float) and last_s <= time_s < 1e15):
            raise InputError(
                "standard input", number, f"time_s is {time_s!r:.40}; it must be a number, not before the last"
            )
        last_s = time_s
        yield _Arrival(frame, time_s, rows)
