"""The result of an evaluation, and its forms as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mottrack.evaluation.metrics.tally import Figures

if TYPE_CHECKING:
    from mottrack.evaluation.mistakes import Mistakes

POOLED = "overall"
_UNITS = {"GOSPA": " m", "position_RMSE": " m", "velocity_RMSE": " m/s"}
_HEADINGS = {"position_RMSE": "RMSE_m", "velocity_RMSE": "RMSE_m/s"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scores:
    """Figures by name: pooled in `overall`, and for each sequence and class. Rates are in percent.

    `scores["HOTA"]` is short for `scores.overall["HOTA"]`, and `print(scores)` shows the table.
    protocol: how they were computed. notes: the same in words, with every row that was left out.
    """

    overall: Figures
    sequences: dict[str, Figures] = field(default_factory=dict)
    classes: dict[str, Figures] = field(default_factory=dict)
    protocol: dict[str, Any]
    notes: list[str]
    columns: Sequence[str]
    headline: Sequence[str]
    mistakes: dict[str, Mistakes] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.overall[name]

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"Scores({self.summary()})"

    def summary(self) -> str:
        """The main pooled figures, on one line."""
        known = [name for name in self.headline if self[name] is not None]
        return ", ".join(f"{name.replace('_', ' ')} {_cell(self[name])}{_UNITS.get(name, '')}" for name in known)

    def rows(self) -> list[tuple[str, Figures]]:
        """Each sequence, each class, then the pooled figures, with a label."""
        classes = [(f"class {name}" if self.sequences else name, figures) for name, figures in self.classes.items()]
        return [*self.sequences.items(), *classes, (POOLED, self.overall)]

    def table(self) -> str:
        rows = self.rows()[:1] if len(self.rows()) == 2 else self.rows()
        return format_table([([label], figures) for label, figures in rows], self.columns)

    def to_dict(self) -> dict[str, Any]:
        """As written by `--json`."""
        parts = {"sequences": self.sequences, "classes": self.classes, "overall": self.overall}
        return parts | {"protocol": self.protocol, "notes": self.notes}


def side_by_side(results: Mapping[str, Scores]) -> str:
    """One table in which each row of each tracker stands beside the same row of the others."""
    groups: dict[tuple[bool, str], list[tuple[list[str], Figures]]] = {}
    for tracker, scores in results.items():
        for label, figures in scores.rows()[-1:] if len(scores.rows()) == 2 else scores.rows():
            group = groups.setdefault((figures is scores.overall, label), [])
            group.append(([label if not group else "", tracker], figures))
    rows = [row for key in sorted(groups, key=lambda key: key[0]) for row in groups[key]]
    return format_table(rows, next(iter(results.values())).columns)


def format_table(rows: Sequence[tuple[list[str], Figures]], columns: Sequence[str]) -> str:
    labels = len(rows[0][0])
    lines = [[""] * labels + [_HEADINGS.get(name, name) for name in columns]]
    lines += [[*map(_printable, label), *(_cell(figures.get(name)) for name in columns)] for label, figures in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    aligns = "<" * labels + ">" * len(columns)
    return "\n".join("  ".join(map("{:{}{}}".format, line, aligns, widths)) for line in lines)


def _printable(label: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in label)


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.2f}"
