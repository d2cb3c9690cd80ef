"""Detections on standard input: a line of JSON for each frame."""

from __future__ import annotations

import dataclasses
import logging
import math
import queue
import sys
import threading
from collections.abc import Iterator
from typing import Any

from mottrack.errors import InputError, MottrackError
from mottrack.formats.boxes.read import read_frame_line
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.inputs import STANDARD_STREAM, note_input
from mottrack.formats.settings import ReadSettings
from mottrack.formats.tables.classes import check_classes, given_class_names

_LINES_AHEAD = 64
_LATE_S, _LATE_FRAMES = 1.0, 30  # a line that goes back by more is from a sender that has started again
_LONGEST_PAUSE_S = 7 * 86_400.0  # a longer one is a clock being set, as on a board that woke in 1970
_LATEST_S, _LAST_FRAME = 1e15, 2**53  # so that both stay exact as floats


class FrameLines:
    """Without a `frame`, a line follows the last. Without a `time_s`, it needs `fps`."""

    def __init__(self, reading: ReadSettings, fps: float | None) -> None:
        if reading.classes and reading.class_names:
            check_classes(reading.classes, given_class_names(reading.class_names))
        note_input(STANDARD_STREAM)
        self._reading, self._fps = dataclasses.replace(reading, min_score=None), fps
        self._lines = _filled_lines()
        self._waiting: queue.Queue[tuple[int, str] | None] | None = None
        self._frame, self._time_s, self._step_s = -1, -math.inf, 0.0
        self._first_frame, self._shift_s = reading.first_frame, 0.0
        self._are_numbered = False

    def take(self, patience_s: float | None) -> tuple[int, float, BoxRows | MottrackError] | None:
        """The next frame's number from 0, its time, and its boxes or what is wrong. None if no more come."""
        if (line := self._next_line(patience_s)) is None:
            return None
        number, text = line
        try:
            rows, fields = read_frame_line(text, number, self._reading)
            frame = self._frame_of(fields.get("frame"), number)
            time_s = self._time_of(fields.get("time_s"), frame, number)
        except MottrackError as error:
            frame = self._frame + 1
            self._frame += not self._are_numbered
            return frame, max(self._time_s, 0.0), error
        self._step_s = time_s - self._time_s if self._time_s > -math.inf else 0.0
        self._frame, self._time_s = frame, time_s
        return frame, time_s, rows

    def _next_line(self, patience_s: float | None) -> tuple[int, str] | None:
        if patience_s is None:
            return next(self._lines, None)
        if self._waiting is None:  # a pipe cannot be read with a timeout on every platform
            self._waiting = queue.Queue(_LINES_AHEAD)
            threading.Thread(target=self._read_ahead, args=(self._waiting,), daemon=True).start()
        try:
            return self._waiting.get(timeout=min(patience_s, threading.TIMEOUT_MAX))
        except queue.Empty:
            return None

    def _read_ahead(self, waiting: queue.Queue[tuple[int, str] | None]) -> None:
        for line in self._lines:
            waiting.put(line)
        waiting.put(None)

    def _frame_of(self, given: Any, number: int) -> int:
        self._are_numbered = given is not None
        if given is None:
            return self._frame + 1
        if isinstance(given, int) and abs(given) < _LAST_FRAME:
            first = int(given != 0) if self._first_frame is None else self._first_frame
            if self._frame >= 0 and given - first < self._frame - _LATE_FRAMES:
                first = given - self._frame - 1
            if given - first > self._frame:
                self._first_frame = first
                return given - first
        raise InputError("standard input", number, f"frame is {given!r:.40}; it must be a whole number after the last")

    def _time_of(self, given: Any, frame: int, number: int) -> float:
        if given is None:
            if self._fps is None:
                raise InputError("standard input", number, "the line has no time_s; give --fps")
            given = frame / self._fps
        if isinstance(given, int | float) and abs(given) < _LATEST_S:
            step_s = given + self._shift_s - self._time_s
            if step_s < -_LATE_S or _LONGEST_PAUSE_S < step_s < math.inf:
                warning = "The clock jumped by %+.0f s at line %d; later times go on from the last."
                logging.getLogger("mottrack").warning(warning, step_s, number)
                self._shift_s = self._time_s + self._step_s - given
            if given + self._shift_s >= self._time_s:
                return given + self._shift_s
        raise InputError("standard input", number, f"time_s is {given!r:.40}; it must be a number, not before the last")


def _filled_lines() -> Iterator[tuple[int, str]]:
    # Not through sys.stdin, whose lock a waiting thread would hold when Python exits.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
