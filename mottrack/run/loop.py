"""The one loop that steps a tracker through a source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from mottrack.errors import InputError, LimitError
from mottrack.report import Report
from mottrack.results import FrameResult
from mottrack.run.clock import Clock


class Step(Protocol):
    """One measurement. frame: from 0. time_s: on its source's clock."""

    frame: int
    time_s: float

    def feed(self, tracker: Any, time_s: float) -> FrameResult | None:
        """Give it to the tracker at this time. Returns the tracks, or None if the step has no rows of its own."""


class Sink(Protocol):
    def add(self, step: Any, tracks: FrameResult) -> None: ...


def follow(source: Iterable[Step], tracker: Any, clock: Clock, sinks: Sequence[Sink]) -> None:
    offset_s = clock.offset_s
    for step in source:
        try:
            tracks = step.feed(tracker, step.time_s + offset_s)
        except LimitError as error:
            error.frame = step.frame
            raise
        if tracks is not None:
            tracks.time_s = step.time_s
            for sink in sinks:
                sink.add(step, tracks)


@contextmanager
def until_stopped(report: Report) -> Iterator[None]:
    """Around a live run's loop. Its usual ends are put off, so that its counts and state are still written."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, InputError, BrokenPipeError) as ending:
        report.stopped_by = ending
