"""The frames of a camera, a stream or standard input, as they arrive."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NoReturn

from mottrack.boxes.tracker import BoxTracker
from mottrack.errors import InputError, MottrackError
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.json_lines import FrameLines
from mottrack.formats.settings import ReadSettings
from mottrack.picture import Picture
from mottrack.run.sources.frames import Frame, Observer

_USUAL_FPS = 30.0  # of lines that bring their own times
_GRACE_S = 0.5  # for the frame that completes a run's duration


@dataclass
class Unusable:
    """A frame that could not be read."""

    frame: int
    time_s: float
    error: MottrackError

    def feed(self, tracker: BoxTracker, time_s: float) -> NoReturn:
        raise self.error


class LiveFrames:
    """Waits for the first frame. address: of a camera or a stream, or None for standard input.

    size: to which pictures are scaled. Unset: that of the first.
    """

    def __init__(
        self,
        address: str | None,
        fps: float | None,
        reading: ReadSettings,
        size: tuple[int, int] | None,
        reconnect_s: float,
        stack: ExitStack,
    ) -> None:
        self.size = size
        self._sizes_met: set[tuple[int, int]] = set()
        if address is None:
            self._stream, self._lines = None, FrameLines(reading, fps)
        else:
            from mottrack.formats.video.stream import Stream

            self._stream = stack.enter_context(Stream(address, reconnect_s, fps))
        first = self._take(None)
        if first is None:
            raise InputError("standard input", None, "is empty: it holds no detections")
        _, self.first_s, content = self._first = first
        self.first_picture = content if isinstance(content, Picture) else None
        self.fps = self._stream.fps if self._stream else fps or _USUAL_FPS

    @property
    def damaged(self) -> int:
        return self._stream.damaged if self._stream else 0

    def _take(self, patience_s: float | None) -> tuple[int, float, Picture | BoxRows | MottrackError] | None:
        """The next frame's number, time and content, or None at the end."""
        if self._stream is None:
            return self._lines.take(patience_s)
        if (newest := self._stream.take(patience_s)) is None:
            return None
        frame, picture = newest
        return frame, picture.time_s, self._fitted(picture, self._stream.name)

    def _fitted(self, picture: Picture, name: str) -> Picture:
        """Lines, zones and tracks are in the pixels of one size."""
        self.size = self.size or picture.size
        if (fitted := picture.fitted(self.size)) is None:
            change = "changed its picture from {}x{} to {}x{} px".format(*self.size, *picture.size)
            raise InputError(name, None, f"{change}, a shape that lines and tracks cannot follow; start a new run")
        if fitted is not picture and picture.size not in self._sizes_met:
            self._sizes_met.add(picture.size)
            warning = "%s changed its size to %dx%d px; pictures are scaled to %dx%d."
            logging.getLogger("mottrack").warning(warning, name, *picture.size, *self.size)
        return fitted

    def frames(
        self, tracker: BoxTracker, observer: Observer, every: int, duration_s: float | None, is_over: Callable[[], bool]
    ) -> Iterator[Frame | Unusable]:
        """every: the detector runs on every nth picture. duration_s: silence counts towards it too."""
        arrival, count = self._first, 0
        while True:
            frame, time_s, content = arrival
            try:
                yield _step(Frame(frame, time_s, None), content, tracker, observer, detects=count % every == 0)
            except MottrackError as error:
                yield Unusable(frame, time_s, error)
            left_s = math.inf if duration_s is None else self.first_s + duration_s - time_s
            if left_s <= 0 or is_over():
                return
            if (following := self._take(None if duration_s is None else left_s + _GRACE_S)) is None:
                return
            arrival, count = following, count + 1


def _step(
    step: Frame, content: Picture | BoxRows | MottrackError, tracker: BoxTracker, observer: Observer, detects: bool
) -> Frame:
    if isinstance(content, MottrackError):
        raise content
    if isinstance(content, Picture):
        step = observer.complete(step, content) if detects else observer.skip(step.frame, step.time_s)
        step.picture = content
        return step
    step.detections, names = content.as_array(tracker.class_names)
    tracker.name_classes(names)
    return observer.complete(step, None)
