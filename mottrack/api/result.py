"""What the tracking functions return."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from mottrack.counting.counts import Counts
from mottrack.errors import MottrackError
from mottrack.report import Report
from mottrack.results import TrackLog

if TYPE_CHECKING:
    from mottrack.evaluation.scores import Scores


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrackResult(TrackLog):
    """A run's tracks, with its counts and, where there was a truth, its accuracy. These stay the whole run's in a part
    that `take` or `at` cuts out."""

    counts: Counts = field(default_factory=Counts)
    accuracy: Scores | None = None
    report: Report = field(default_factory=Report)

    @staticmethod
    def of(log: TrackLog, report: Report, counts: Counts | None = None, accuracy: Scores | None = None) -> TrackResult:
        columns = {column.name: getattr(log, column.name) for column in fields(TrackLog)}
        return TrackResult(**columns, counts=counts or Counts(), accuracy=accuracy, report=report)

    @property
    def notes(self) -> list[str]:
        """The command's summary: how the input was read, and what was left out."""
        return self.report.notes

    def unless_stopped(self) -> TrackResult:
        """Itself, or the error or the Ctrl-C that ended the run early, now that its files are written."""
        if isinstance(ending := self.report.stopped_by, MottrackError):
            ending.result = self
        if ending is not None:
            raise ending
        return self
