"""How a command tells its caller what it is doing, and what it did."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from mottrack.errors import CutOffError

Item = TypeVar("Item")


@dataclass
class Report:
    """notes: the summary, for standard error. text: a result such as a table of scores, for standard output."""

    notes: list[str] = field(default_factory=list)
    text: str = ""
    _: KW_ONLY
    summary: str = ""  # the gist in a few words, for a batch's table
    outputs: list[Path] = field(default_factory=list)
    failed: bool = False
    stopped_by: BaseException | None = None  # what ended a run early; raised again once its files are written

    @property
    def is_partial(self) -> bool:
        return isinstance(self.stopped_by, CutOffError)

    def add_result(self, text: str, summary: str) -> None:
        self.text = "\n".join(filter(None, [self.text, text]))
        self.summary = "; ".join(filter(None, [self.summary, summary]))


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int | None, label: str) -> Iterable[Item]:
        """Pass `items` through, showing how far they have come."""


def no_progress(items: Iterable[Item], total: int | None, label: str) -> Iterable[Item]:
    return items


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("x", "ch", "s")) else "s"
    return f"{count:,} {noun}{ending}"
