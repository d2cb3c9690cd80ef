"""The one loop that steps a tracker through a source."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from mottrack.errors import LimitError, MottrackError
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


def follow(
    source: Iterable[Step],
    tracker: Any,
    clock: Clock,
    sinks: Sequence[Sink],
    skip: Callable[[Step, MottrackError], None] | None = None,
) -> None:
    """skip: is told of a step that cannot be used, which otherwise ends the run."""
    offset_s = clock.offset_s
    for step in source:
        try:
            tracks = step.feed(tracker, step.time_s + offset_s)
        except MottrackError as error:
            if isinstance(error, LimitError):
                error.frame = step.frame
            if skip is None:
                raise
            skip(step, error)
            continue
        if tracks is not None:
            tracks.time_s = step.time_s
            for sink in sinks:
                sink.add(step, tracks)
