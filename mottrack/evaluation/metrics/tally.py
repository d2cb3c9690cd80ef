"""Sums from which figures follow. Adding the tallies of sequences or classes pools them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

Tally = dict[str, Any]
Figures = dict[str, Any]


def pool(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        total |= {name: total.get(name, 0) + value for name, value in tally.items()}
    return total


def ratio(part: float, whole: float) -> float:
    """0 where there is nothing to divide by."""
    return float(part / whole) if whole else 0.0


def percent(part: float, whole: float) -> float:
    return 100 * ratio(part, whole)
