"""The one writer of delimited text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

_ROWS_AT_ONCE = 20_000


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
    """The rows as text, many at a time: one `%` over a block is several times as fast as a call for each row."""
    count = len(next(iter(columns.values())))
    for start in range(0, count, _ROWS_AT_ONCE):
        block = np.empty((min(_ROWS_AT_ONCE, count - start), len(columns)), dtype=object)
        patterns = []
        for index, (name, column) in enumerate(columns.items()):
            places = decimals if isinstance(decimals, int) else decimals.get(name, 3)
            pattern, block[:, index] = _printable(np.asarray(column[start : start + _ROWS_AT_ONCE]), places)
            patterns.append(pattern)
        yield ((separator.join(patterns) + ending) * len(block)) % tuple(block.ravel())


def _printable(values: np.ndarray, decimals: int) -> tuple[str, np.ndarray | list[str]]:
    if values.dtype.kind in "biu":
        return "%d", values
    if values.dtype.kind != "f":
        cells = {text: text_cell(str(text)) for text in set(values.tolist())}
        return "%s", [cells[text] for text in values.tolist()]
    pattern = f"%.{decimals}f"
    values = np.where(abs(values) < 0.5 * 10.0**-decimals, 0.0, values)  # no "-0.00"
    if np.isnan(values).any():
        return "%s", [pattern % value if value == value else "" for value in values.tolist()]
    return pattern, values


def text_cell(text: str) -> str:
    """Text as a CSV cell that a spreadsheet shows as it is, and never runs as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\r\n') else text


class TableStream:
    """A CSV file that is written a few rows at a time, in a `with` block. flush: after each, for a live run."""

    def __init__(self, path: Path, flush: bool = False) -> None:
        self._file, self._flush, self._is_new = path.open("w", encoding="utf-8", newline=""), flush, True

    def write(self, columns: Mapping[str, np.ndarray]) -> None:
        self._file.write(header_row(columns) * self._is_new + "".join(format_rows(columns)))
        self._is_new = False
        if self._flush:
            self._file.flush()

    def __enter__(self) -> TableStream:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
