"""The one writer of delimited text."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from mottrack.compiled import kernel
from mottrack.formats.inputs import STANDARD_STREAM

_ROWS_AT_ONCE, _WRITES_AT_ONCE, _WIDEST_NUMBER = 20_000, 50, 40
_TEXT, _EMPTY = -1, -(2**63)
_ZERO, _POINT, _MINUS = b"0.-"


def write_table(path: Path, columns: Mapping[str, np.ndarray], decimals: Mapping[str, int] | int = 3) -> None:
    """Write named (n,) columns as CSV with a header. NaN becomes an empty cell. Floats default to 3 decimals."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header_row(columns))
        file.writelines(format_rows(columns, decimals))


def header_row(columns: Mapping[str, np.ndarray]) -> str:
    return ",".join(map(text_cell, columns)) + "\n"


def format_rows(
    columns: Mapping[str, np.ndarray], decimals: Mapping[str, int] | int = 3, separator: str = ",", ending: str = "\n"
) -> Iterator[str]:
    """The rows as text, many at a time. A kernel prints the digits, which took Python longer than tracking them."""
    count = len(next(iter(columns.values())))
    for start in range(0, count, _ROWS_AT_ONCE):
        cells = np.empty((len(columns), min(_ROWS_AT_ONCE, count - start)), np.int64)
        places, words = np.empty(len(columns), np.int64), {separator: 0, ending: 1}
        for index, (name, column) in enumerate(columns.items()):
            wanted = decimals if isinstance(decimals, int) else decimals.get(name, 3)
            places[index], cells[index] = _as_integers(np.asarray(column[start : start + _ROWS_AT_ONCE]), wanted, words)
        encoded = [word.encode(errors="replace") for word in words]
        edges = np.cumsum([0, *map(len, encoded)])
        room = cells.size * (_WIDEST_NUMBER + int(edges[2])) + int(np.diff(edges)[cells[places == _TEXT]].sum())
        out = np.empty(room, np.uint8)
        yield str(
            out[: _print_rows(cells, places, np.frombuffer(b"".join(encoded), np.uint8), edges, out)].data, "utf-8"
        )


def _as_integers(values: np.ndarray, decimals: int, words: dict[str, int]) -> tuple[int, np.ndarray | list[int]]:
    """The number of decimals and the values in units of the last one; or `_TEXT` and indices into `words`."""
    if values.dtype.kind in "biu":
        return 0, values
    if values.dtype.kind == "f":
        scaled = np.rint(values.astype(np.float64).clip(-1e99, 1e99) * 10.0**decimals)
        if not (abs(scaled) >= 2.0**62).any():
            return decimals, np.where(np.isnan(scaled), _EMPTY, scaled).astype(np.int64)
        values = np.array([repr(value) if value == value else "" for value in values.tolist()])
    index_of = {text: words.setdefault(text_cell(str(text)), len(words)) for text in set(values.tolist())}
    return _TEXT, [index_of[text] for text in values.tolist()]


@kernel
def _print_rows(cells: np.ndarray, places: np.ndarray, letters: np.ndarray, edges: np.ndarray, out: np.ndarray) -> int:
    """cells: (columns, rows). Word k is letters[edges[k] : edges[k + 1]]. Returns the length of the text in `out`."""
    end = 0
    for row in range(cells.shape[1]):
        for column in range(len(cells)):
            value, decimals = cells[column, row], places[column]
            if decimals == _TEXT:
                for place in range(edges[value], edges[value + 1]):
                    out[end], end = letters[place], end + 1
            elif value != _EMPTY:
                start, rest, digits = end, abs(value), 0
                while rest or digits <= decimals:  # from the last digit to the first, and reversed below
                    out[end], end, rest, digits = _ZERO + rest % 10, end + 1, rest // 10, digits + 1
                    if digits == decimals:
                        out[end], end = _POINT, end + 1
                if value < 0:
                    out[end], end = _MINUS, end + 1
                for step in range((end - start) // 2):
                    out[start + step], out[end - 1 - step] = out[end - 1 - step], out[start + step]
            word = 1 if column == len(cells) - 1 else 0
            for place in range(edges[word], edges[word + 1]):
                out[end], end = letters[place], end + 1
    return end


def text_cell(text: str) -> str:
    """Text as a CSV cell that a spreadsheet shows as it is, and never runs as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\r\n') else text


class TableStream:
    """A CSV file that is written a few rows at a time, in a `with` block. The first rows create it.

    flush: after each, for a live run.
    """

    def __init__(self, path: Path, flush: bool = False) -> None:
        self._path, self._flush = path, flush
        self._file: IO[str] | None = None
        self._opened = ExitStack()
        self._waiting: list[Mapping[str, np.ndarray]] = []

    def write(self, columns: Mapping[str, np.ndarray]) -> None:
        self._waiting.append({name: np.array(column) for name, column in columns.items()})
        if self._flush or len(self._waiting) >= _WRITES_AT_ONCE:
            self._write_waiting()

    def _write_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            columns = {name: np.concatenate([part[name] for part in waiting]) for name in waiting[0]}
            header = header_row(columns) if self._file is None else ""
            self._file = self._file or open_text(self._path, self._opened)
            self._file.write(header + "".join(format_rows(columns)))
            self._file.flush()

    def __enter__(self) -> TableStream:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._opened:
            self._write_waiting()


def open_text(path: Path, stack: ExitStack) -> IO[str]:
    """For writing, until the stack closes."""
    return sys.stdout if path == STANDARD_STREAM else stack.enter_context(path.open("w", encoding="utf-8", newline=""))
