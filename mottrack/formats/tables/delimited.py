"""The one reader of delimited text. It finds the separator, the header and the first row of data."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.tables.table import NUMBER, CellTable, Lines, Words, to_number
from mottrack.formats.text import decode, read_bytes
from mottrack.limits import MAX_COLUMNS

_SEPARATORS = (";", "\t", ",", "|", " ")  # ties go to the earlier: a comma may be a decimal mark, a space padding
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9.]+(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_HEAD_BYTES, _HEAD_LINES, _LARGE_BYTES = 1 << 16, 60, 1 << 22
_PADDING = " \t\xa0\x1a"
_UNSPLIT = re.compile(r"\d[;\t|][ \t]*[-\d]|^\d+ +-?\d+$", re.MULTILINE)
_IRREGULAR = re.compile(r'["\n\0]|^#')


def read_table(path: Path, data: bytes | None = None) -> CellTable:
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

    def load_rows() -> Lines:
        numbered = list(enumerate(_split_lines(decode(path, kept or read_bytes(path))), 1))[first_line - 1 :]
        rows = _split_cells(path, numbered, separator, is_sample=False)
        return [(line, cells) for line, cells in rows if cells != header and not is_comment(cells)]

    def is_comment(cells: list[str]) -> bool:
        """In a first column of text, # can begin a name."""
        return cells[0].startswith("#") and not (starts_with_text and _count_numbers(cells) > 1)

    if not first_line:
        return CellTable(path, header, np.empty((0, len(header or []))), list)
    first_rows = [cells for line, cells in sample_rows if line >= first_line]
    starts_with_text = header is not None and not any(NUMBER.fullmatch(cells[0].lstrip("# ")) for cells in first_rows)
    table = _read_regular(
        CellTable(path, header, np.empty(0), load_rows), kept or path, separator, first_line, first_rows
    )
    if table is None:
        table = _table_of_cells(path, header, load_rows())
        _refuse_cut_off(table, content)
    if header is not None and table.width > len(header):
        longest = 0 if table.lengths is None else int(table.lengths.argmax())
        raise table.error(longest, f"the row has {table.width} values, but the header names {len(header)}")
    return table


def _read_regular(
    empty: CellTable, source: bytes | Path, separator: str, first_line: int, sample: list[list[str]]
) -> CellTable | None:
    """The table, many times as fast as cell by cell, if every line is a row of one length."""

    def load(dtype: Any, **options: Any) -> np.ndarray:
        text = source if isinstance(source, Path) else io.TextIOWrapper(io.BytesIO(source), encoding="utf-8-sig")
        delimiter = separator.strip(" ") or None
        return np.loadtxt(
            text, dtype, None, delimiter, skiprows=first_line - 1, ndmin=2, encoding="utf-8-sig", **options
        )

    width = max(len(empty.header or []), *map(len, sample))
    if width > MAX_COLUMNS:
        return None
    wordy = [
        column
        for column in range(width)
        if not all(column < len(cells) and _PLAIN_NUMBER.fullmatch(cells[column]) for cells in sample)
    ]
    with suppress(ValueError):
        if not wordy:
            return replace(empty, numbers=_load_numbers(load, sample[0] if isinstance(source, Path) else []))
        return _load_words(empty, load, wordy, width)
    with suppress(ValueError):  # text or a gap further down, or decimal commas
        return _load_words(empty, load, range(width), width)
    return None


def _load_numbers(load: Callable[..., np.ndarray], first_row: list[str]) -> np.ndarray:
    """Whole numbers parse several times as fast, so a large file is first tried with the types of its first row."""
    if whole := [column for column, cell in enumerate(first_row) if cell in ("0", "1", "-1")]:
        # Older NumPy only warns as it cuts 2.5 to 2.
        with suppress(ValueError), warnings.catch_warnings(action="error"):
            cells = load(",".join("i8" if column in whole else "f8" for column in range(len(first_row)))).view(np.int64)
            for start in range(0, len(cells), 4096):  # a block at a time stays in the cache
                block = cells[start : start + 4096]
                for column in whole:
                    block.view(np.float64)[:, column] = block[:, column]
            return cells.view(np.float64)
    return load(np.float64)


def _load_words(empty: CellTable, load: Callable[..., np.ndarray], wordy: Sequence[int], width: int) -> CellTable:
    """Number the distinct cells of the `wordy` columns as they are read. Raises ValueError on an irregular file."""
    seen = defaultdict[str, int](count().__next__)
    numbers = load(np.float64, quotechar='"', converters=dict.fromkeys(wordy, seen.__getitem__))
    cells = [cell.strip(_PADDING) for cell in seen]
    values = np.array([to_number(cell) for cell in cells])
    words = {column: Words(cells, numbers[:, column].astype(np.int32)) for column in wordy}
    for column in wordy:
        numbers[:, column] = values[words[column].indices]
    has_commas = any("," in cell and NUMBER.fullmatch(cell) for cell in cells)
    if (
        numbers.shape[1] != width
        or any(map(_IRREGULAR.search, cells))
        or np.isnan(numbers).all(axis=1).any()  # an empty row, or the header again
        or (width - 1 in words and (np.array(cells, object) == "")[words[width - 1].indices].any())  # cut off?
        or (has_commas and (len(wordy) < width or _doubt_about_commas(cells)))
    ):
        raise ValueError
    return replace(empty, numbers=numbers, words=words)


def _doubt_about_commas(cells: Collection[str]) -> tuple[str, str] | None:
    """A number whose comma may not be a decimal mark, and why."""
    comma, point = (next((c for c in cells if mark in c and NUMBER.fullmatch(c)), None) for mark in ",.")
    if comma and point:
        return comma, f"and {point} use two decimal marks; save it without thousands separators"
    if comma and all(_THOUSANDS.fullmatch(c) for c in cells if "," in c and NUMBER.fullmatch(c)):
        return comma, "may have a decimal comma or a thousands separator; save it with neither"
    return None


def _table_of_cells(path: Path, header: list[str] | None, rows: Lines) -> CellTable:
    lengths = np.array([len(cells) for _, cells in rows], dtype=np.int64)
    if lengths.max(initial=0) > MAX_COLUMNS:
        raise InputError(path, rows[lengths.argmax()][0], f"has {lengths.max()} values; the limit is {MAX_COLUMNS}")
    numbers = np.full((len(rows), max(lengths.max(initial=0), len(header or []))), np.nan)
    cells = [cell for _, row in rows for cell in row]
    values = {cell: to_number(cell) for cell in dict.fromkeys(cells)}
    numbers[np.arange(numbers.shape[1]) < lengths[:, None]] = [values[cell] for cell in cells]
    if doubt := _doubt_about_commas(values):
        raise InputError(path, next(line for line, row in rows if doubt[0] in row), " ".join(doubt))
    return CellTable(path, header, numbers, lambda: rows, lengths)


def _split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline=None).read().split("\n")  # str.splitlines also breaks at form feeds and the like


def _split_cells(path: Path, lines: list[tuple[int, str]], separator: str, is_sample: bool = True) -> Lines:
    """Rows that hold anything, without padding or empty cells at the end."""
    texts = (line.expandtabs(1).strip() if separator == " " else line for _, line in lines)
    reader, first = csv.reader(texts, delimiter=separator, skipinitialspace=True), 0
    rows: Lines = []
    try:
        for raw in reader:
            if reader.line_num > first + 1 and any(cell.count(separator) > 2 for cell in raw):
                raise csv.Error  # a stray quote has swallowed whole rows
            cells = [cell.strip(_PADDING) for cell in raw]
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
    return len(list(filter(NUMBER.fullmatch, cells[:100])))


def _fitness(rows: Lines) -> float:
    """How well a separator splits the sample. Splitting at a decimal comma leaves the true separator inside cells."""
    clean = [cells for _, cells in rows if not _UNSPLIT.search("\n".join(cells))]
    numbers = sum(_count_numbers(cells) for cells in clean if len(cells) > 1)
    return numbers or max((len(cells) for cells in clean), default=0) / (MAX_COLUMNS + 1)  # a header may stand alone


def _find_data(path: Path, rows: Lines) -> tuple[list[str] | None, int]:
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
    # A row with a bad cell has too few numbers to be found above, but it is data, and its error must be named.
    top = [cells for _, cells in rows].index(fitting[0]) + 1 if fitting else 0
    while first > top and _count_numbers(rows[first - 1][1]) and (fitting or _is_bad_row(rows[first - 1][1], width)):
        first -= 1
    return (_header(fitting[0]) if fitting else None), rows[first][0]


def _is_bad_row(cells: list[str], width: int) -> bool:
    return bool(NUMBER.fullmatch(cells[0])) and len(cells) in (width, _count_numbers(cells))


def _header(cells: list[str]) -> list[str]:
    return cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]


def _refuse_cut_off(table: CellTable, content: bytes) -> None:
    lengths = table.lengths
    ends_mid_line = content.rstrip(b"\0")[-1:] not in b"\r\n"
    if lengths is not None and len(lengths) > 2 and ends_mid_line and lengths[-1] < lengths[:-1].min():
        raise table.error(-1, f"the file is cut off: its last row has {lengths[-1]} of {lengths[-2]} values")
