"""The one reader of delimited text. It finds the separator, the header and the first row of data."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.text import decode, read_bytes
from mottrack.limits import MAX_COLUMNS

_SEPARATORS = (";", "\t", ",", "|", " ")  # ties go to the earlier: a comma may be a decimal mark, a space padding
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NO_VALUE = ("", "na", "n/a", "#n/a", "none", "null", "nan")
_HEAD_BYTES, _HEAD_LINES, _LARGE_BYTES = 1 << 16, 60, 1 << 22
Rows = list[tuple[int, list[str]]]  # line number and cells


@dataclass(frozen=True, eq=False)
class Table:
    """numbers: (rows, columns), NaN where a cell is empty or is text. header: as written, or None.

    lengths: the number of cells in each row, where rows differ.
    """

    path: Path
    header: list[str] | None
    numbers: np.ndarray
    load_rows: Callable[[], Rows] = field(repr=False)  # only errors and text columns need the cells themselves
    lengths: np.ndarray | None = None
    place: str = ""  # what errors call a row that is not a line of text

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    @cached_property
    def _rows(self) -> Rows:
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
        return Table(self.path, None, np.empty((0, 0)), self.load_rows, place=self.place).error

    def error(self, row: int, cause: str) -> InputError:
        if self.place:
            return InputError(self.path, None, f"{self.place} {row + 1}: {cause}")
        return InputError(self.path, self._rows[row][0], cause)

    def cell(self, row: int, column: int) -> str:
        cells = self._rows[row][1]
        return cells[column] if column < len(cells) else ""

    def text(self, row: int, column: int) -> str:
        """A cell as written, less the apostrophe that keeps a formula sign harmless in a spreadsheet."""
        cell = self.cell(row, column)
        return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell

    def texts(self, column: int) -> list[str]:
        return [self.text(row, column) for row in range(len(self))]

    def floats(self, column: int, what: str, *, finite: bool = True) -> np.ndarray:
        """A column of numbers. Text is refused with its line; so are empty cells, NaN and infinity if `finite`."""
        values = self.numbers[:, column].copy() if column < self.width else np.full(len(self), np.nan)
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            cell = self.cell(row, column)
            if finite or not (cell.lower() in _NO_VALUE or _NUMBER.fullmatch(cell)):
                length = len(self._rows[row][1])
                found = (
                    f"is {cell[:40]!r}"
                    if cell
                    else "is empty"
                    if column < length
                    else f"is missing after {length} values"
                )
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


def read_table(path: Path, data: bytes | None = None) -> Table:
    """Read a CSV or text table from `path`, or from `data` if it is already in memory. An empty file has no rows."""
    content = read_bytes(path) if data is None else data
    head = content[:_HEAD_BYTES]
    lines = _split_lines(decode(path, head if head.isascii() and head.count(b"\n") > _HEAD_LINES else content))
    sample = [(number, line) for number, line in enumerate(lines, 1) if line.strip(' \t,;|"\x1a')][:_HEAD_LINES]
    fitness = {candidate: _fitness(_split_cells(path, sample, candidate)) for candidate in _SEPARATORS}
    separator = max(
        fitness, key=lambda candidate: fitness[candidate] * (0.7 if candidate == " " else 1)
    )  # names hold spaces
    header, first_line = _find_data(path, sample_rows := _split_cells(path, sample, separator))

    is_on_disk = len(content) > _LARGE_BYTES and path.is_file() and path.stat().st_size == len(content)
    kept = None if is_on_disk else content  # a large file is read again for an error, rather than held

    def load_rows() -> Rows:
        numbered = list(enumerate(_split_lines(decode(path, kept or read_bytes(path))), 1))[first_line - 1 :]
        rows = _split_cells(path, numbered, separator, is_sample=False)
        return [(line, cells) for line, cells in rows if cells != header and not cells[0].startswith("#")]

    if not first_line:
        return Table(path, header, np.empty((0, len(header or []))), list)
    try:
        first_row = next(cells for line, cells in sample_rows if line == first_line)
        numbers = _load_numbers(kept or path, separator.strip(" ") or None, first_line - 1, first_row)
        table = Table(path, header, numbers, load_rows)
    except ValueError:  # text, gaps, quotes, decimal commas or rows of several lengths: go cell by cell
        table = table_of_cells(path, header, load_rows())
        _refuse_cut_off(table, content)
    if header is not None and table.width > len(header):
        longest = 0 if table.lengths is None else int(table.lengths.argmax())
        raise table.error(longest, f"the row has {table.width} values, but the header names {len(header)}")
    return table


def _load_numbers(source: bytes | Path, delimiter: str | None, skipped: int, first_row: list[str]) -> np.ndarray:
    """Whole numbers parse several times as fast, so a large file is first tried with the types of its first row."""

    def load(dtype: Any) -> np.ndarray:
        text = source if isinstance(source, Path) else io.TextIOWrapper(io.BytesIO(source), encoding="utf-8-sig")
        return np.loadtxt(text, dtype, None, delimiter, skiprows=skipped, ndmin=2, encoding="utf-8-sig")

    whole = [column for column, cell in enumerate(first_row) if cell in ("0", "1", "-1")]
    if isinstance(source, Path) and whole:
        with (
            suppress(ValueError),
            warnings.catch_warnings(action="error"),
        ):  # older NumPy only warns as it cuts 2.5 to 2
            cells = load(",".join("i8" if column in whole else "f8" for column in range(len(first_row)))).view(np.int64)
            for start in range(0, len(cells), 4096):  # a block at a time stays in the cache
                block = cells[start : start + 4096]
                for column in whole:
                    block.view(np.float64)[:, column] = block[:, column]
            return cells.view(np.float64)
    return load(np.float64)


def table_of_cells(path: Path, header: list[str] | None, rows: Rows) -> Table:
    lengths = np.array([len(cells) for _, cells in rows], dtype=np.int64)
    if lengths.max(initial=0) > MAX_COLUMNS:
        raise InputError(path, rows[lengths.argmax()][0], f"has {lengths.max()} values; the limit is {MAX_COLUMNS}")
    numbers = np.full((len(rows), max(lengths.max(initial=0), len(header or []))), np.nan)
    cells = [cell for _, row in rows for cell in row]
    values = {cell: to_number(cell) for cell in dict.fromkeys(cells)}
    numbers[np.arange(numbers.shape[1]) < lengths[:, None]] = [values[cell] for cell in cells]
    comma, point = (next((c for c in values if mark in c and _NUMBER.fullmatch(c)), None) for mark in ",.")
    if comma and point:
        line = next(line for line, row in rows if comma in row)
        raise InputError(path, line, f"{comma} and {point} use two decimal marks; save it without thousands separators")
    if comma and all(_THOUSANDS.fullmatch(c) for c in values if "," in c and _NUMBER.fullmatch(c)):
        line = next(line for line, row in rows if comma in row)
        raise InputError(path, line, f"{comma} may have a decimal comma or a thousands separator; save it with neither")
    return Table(path, header, numbers, lambda: rows, lengths)


def table_of_array(path: Path, numbers: np.ndarray, header: Sequence[str] | None = None) -> Table:
    """A 2D array as a table, whose errors name the row."""

    def load_rows() -> Rows:
        return [(number, [repr(value) for value in row]) for number, row in enumerate(numbers.tolist(), 1)]

    return Table(path, None if header is None else list(header), numbers.astype(np.float64), load_rows, place="row")


def to_number(cell: str) -> float:
    """NaN for text."""
    return float(_plain(cell)) if _NUMBER.fullmatch(cell) else np.nan


def _plain(number: str) -> str:
    return number.replace(",", ".").replace("−", "-")


def _split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline=None).read().split("\n")  # str.splitlines also breaks at form feeds and the like


def _split_cells(path: Path, lines: list[tuple[int, str]], separator: str, is_sample: bool = True) -> Rows:
    """Rows that hold anything, without padding or empty cells at the end."""
    texts = (line.expandtabs(1).strip() if separator == " " else line for _, line in lines)
    reader, first = csv.reader(texts, delimiter=separator, skipinitialspace=True), 0
    rows: Rows = []
    try:
        for raw in reader:
            if reader.line_num > first + 1 and any(cell.count(separator) > 2 for cell in raw):
                raise csv.Error  # a stray quote has swallowed whole rows
            cells = [cell.strip(" \t\xa0\x1a") for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((lines[first][0], cells))
            first = reader.line_num
    except csv.Error:
        if not is_sample:
            raise InputError(path, lines[first][0], "has a quote that is never closed") from None
        rows += [(number, line.split(separator)) for number, line in lines[first:]]
    return rows


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:100])


def _fitness(rows: Rows) -> float:
    """How well a separator splits the sample. Splitting at a decimal comma leaves the true separator inside cells."""
    clean = [cells for _, cells in rows if not any(re.search(r"\d[;\t|]\s*[-\d]|^\d+ +-?\d+$", cell) for cell in cells)]
    numbers = sum(_count_numbers(cells) for cells in clean if len(cells) > 1)
    return numbers or max((len(cells) for cells in clean), default=0) / (MAX_COLUMNS + 1)  # a header may stand alone


def _find_data(path: Path, rows: Rows) -> tuple[list[str] | None, int]:
    """The header, if any, and the line of the first row of data, or 0. Whatever stands above both is a title."""
    counts = [0 if cells[0].startswith("#") else _count_numbers(cells) for _, cells in rows]
    usual = int(np.median([count for count in counts if count] or [1]))
    starts = (
        index
        for index, (count, (_, cells)) in enumerate(zip(counts, rows, strict=True))
        if count >= min(usual, 4) or (count > 1 and count >= len(cells) / 2 + 0.5)
    )
    first = next(starts, len(rows))
    if first == len(rows):
        if rows and (len(rows[-1][1]) < 3 or len(rows) > 5):
            raise InputError(path, rows[0][0], "holds no rows of numbers")
        return (_header(rows[-1][1]) if rows else None), 0
    width = max(len(cells) for _, cells in rows[first:])
    above = [cells for _, cells in rows[:first] if len(cells) >= min(width, len(rows[first][1])) and len(cells) > 1]
    named = [cells for cells in above if not _count_numbers(cells[:4])]
    # A title split at its spaces can be as wide as the data, so a header that is wider must leave gaps in the data.
    fitting = [cells for cells in named if len(_header(cells)) == width] or named
    return (_header(fitting[0]) if fitting else None), rows[first][0]


def _header(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]


def _refuse_cut_off(table: Table, content: bytes) -> None:
    lengths = table.lengths
    ends_mid_line = content.rstrip(b"\0")[-1:] not in b"\r\n"
    if lengths is not None and len(lengths) > 2 and ends_mid_line and lengths[-1] < lengths[:-1].min():
        raise table.error(-1, f"the file is cut off: its last row has {lengths[-1]} of {lengths[-2]} values")
