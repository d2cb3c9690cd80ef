"""A table of cells, whatever file it came from, with errors that name the place."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mottrack.errors import InputError

NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
_NO_VALUE = ("", "na", "n/a", "#n/a", "none", "null", "nan")
Lines = list[tuple[int, list[str]]]  # line number and cells


class Words(NamedTuple):
    """A column of text, as the distinct cells and each row's index among them."""

    cells: list[str]
    indices: np.ndarray


@dataclass(frozen=True, eq=False)
class CellTable:
    """numbers: (rows, columns), NaN where a cell is empty or is text. header: as written, or None.

    lengths: the number of cells in each row, where rows differ. words: the columns whose text is at hand.
    """

    path: Path
    header: list[str] | None
    numbers: np.ndarray
    load_rows: Callable[[], Lines] = field(repr=False)  # slow, so it is left to errors and to irregular files
    lengths: np.ndarray | None = None
    place: str = ""  # what errors call a row that is not a line of text
    words: Mapping[int, Words] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    @cached_property
    def _rows(self) -> Lines:
        return self.load_rows()

    @cached_property
    def names(self) -> list[str]:
        return [column_key(name) for name in self.header or []]

    def find(self, *names: str) -> int | None:
        """The column of the first of `names` that the header has. Case, spaces and punctuation do not count."""
        for key in map(column_key, names):
            if self.names.count(key) > 1:
                raise InputError(self.path, None, f"has more than one column named {key}")
            if key in self.names:
                return self.names.index(key)
        return None

    def errors(self) -> Callable[[int, str], InputError]:
        """`error`, for a result that outlives the table and should not keep its numbers in memory."""
        return CellTable(
            self.path, None, np.empty((0, 0)), list if self.place else self.load_rows, place=self.place
        ).error

    def error(self, row: int, cause: str) -> InputError:
        if self.place:
            return InputError(self.path, None, f"{self.place} {row + 1}: {cause}")
        return InputError(self.path, self._rows[row][0], cause)

    def cell(self, row: int, column: int) -> str:
        if (words := self.words.get(column)) is not None:
            return words.cells[words.indices[row]]
        cells = self._rows[row][1]
        return cells[column] if column < len(cells) else ""

    def texts(self, column: int) -> list[str]:
        """The cells as written, less the apostrophe that keeps a formula sign harmless in a spreadsheet."""
        cells, indices = self.words.get(column) or ([self.cell(row, column) for row in range(len(self))], slice(None))
        texts = [cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell for cell in cells]
        return np.array(texts, object)[indices].tolist()

    def floats(self, column: int, what: str, *, finite: bool = True) -> np.ndarray:
        """A column of numbers. Text is refused with its line; so are empty cells, NaN and infinity if `finite`."""
        values = self.numbers[:, column].copy() if column < self.width else np.full(len(self), np.nan)
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            cell = self.cell(row, column)
            if finite or not (cell.lower() in _NO_VALUE or NUMBER.fullmatch(cell)):
                length = len(self._rows[row][1])
                absence = "is empty" if column < length else f"is missing after {length} values"
                found = f"is {cell[:40]!r}" if cell else absence
                raise self.error(row, f"{what} {found}; it must be a number")
        return values

    def integers(self, column: int, what: str) -> np.ndarray:
        values = self.floats(column, what)
        integers = values.clip(1 - 2.0**53, 2.0**53 - 1).astype(np.int64)
        for row in np.flatnonzero(integers != values).tolist():
            exact = Decimal(_plain(self.cell(row, column)))  # a float would merge neighbouring 64-bit ids
            if exact != exact.to_integral_value() or abs(exact) >= 2**63:
                raise self.error(row, f"{what} is {exact}; it must be a whole number, below 2^63")
            integers[row] = int(exact)
        return integers


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def table_of_array(path: Path, numbers: np.ndarray, header: Sequence[str] | None = None) -> CellTable:
    """A 2D array as a table, whose errors name the row."""

    def load_rows() -> Lines:
        return [(number, [repr(value) for value in row]) for number, row in enumerate(numbers.tolist(), 1)]

    return CellTable(
        path, None if header is None else list(header), np.asarray(numbers, np.float64), load_rows, place="row"
    )


def to_number(cell: str) -> float:
    """NaN for text."""
    return float(_plain(cell)) if NUMBER.fullmatch(cell) else np.nan


def _plain(number: str) -> str:
    return number.replace(",", ".").replace("−", "-")
