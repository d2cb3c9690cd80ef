"""Arrays and tables that a caller holds. Other packages' types are told by their fields, so none is imported."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mottrack.errors import MottrackError
from mottrack.formats.tables.table import CellTable, Lines, Words, to_number

_FLOAT = np.dtype(np.float64)


def is_plain(values: Any, widths: tuple[int, ...]) -> bool:
    """Whether a kernel can take them as they are: float64 rows in C order, with one of these numbers of columns."""
    return (
        type(values) is np.ndarray
        and values.dtype is _FLOAT
        and values.ndim == 2
        and values.shape[1] in widths
        and values.flags.carray
    )


def as_floats(values: Any, complaint: str) -> np.ndarray:
    """A float64 copy, with NaN in place of masked values."""
    if hasattr(values, "detach"):  # a torch tensor, which may carry a gradient or lie on a GPU
        values = values.detach().cpu().double().numpy()
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise MottrackError(complaint) from None
    if isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    return array


def as_rows(values: Any, noun: str, widths: tuple[int, ...], expected: str) -> np.ndarray:
    """A float64 copy with one of these numbers of columns. noun, expected: for the error."""
    array = as_floats(values, f"{noun} are not rows of numbers of one length; {expected}")
    if array.ndim in (1, 2) and len(array) == 0:
        return np.empty((0, widths[0]))
    if array.ndim != 2 or array.shape[1] not in widths:
        raise MottrackError(f"{noun} have the shape {array.shape}; {expected}")
    return array


def _column_names(values: Any) -> list[Any]:
    """Of a DataFrame, a record array or a dict of columns. A DataFrame that only numbers its columns has none."""
    if isinstance(values, np.ndarray):
        return list(values.dtype.names or ())
    names = list(values if isinstance(values, Mapping) else getattr(values, "columns", ()))
    return names if any(isinstance(name, str) for name in names) else []


def named_table(values: Any, noun: str) -> CellTable | None:
    """The values as a table, if their columns have names. noun: what errors call it."""
    names = _column_names(values)
    if not names:
        return None
    if len(set(names)) < len(names):
        raise MottrackError(f"the {noun} have two columns of one name")
    columns = [np.ma.asarray(values[name]) for name in names]
    if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
        raise MottrackError(f"the columns of the {noun} must each hold one value for every row")
    numbers, words = np.empty((len(columns[0]), len(columns))), {}
    for index, column in enumerate(columns):
        if column.dtype.kind in "biuf":
            numbers[:, index] = np.ma.filled(column.astype(float), np.nan)
        else:
            words[index] = _words(column)
            numbers[:, index] = np.array([to_number(cell) for cell in words[index].cells])[words[index].indices]

    def load_rows() -> Lines:
        cells = zip(*([_text(value) for value in column.tolist()] for column in columns), strict=True)
        return list(enumerate(map(list, cells), 1))

    return CellTable(Path(noun), [str(name) for name in names], numbers, load_rows, place="row", words=words)


def _words(column: np.ndarray) -> Words:
    cells, indices = np.unique([_text(value) for value in column.tolist()], return_inverse=True)
    return Words(cells.tolist(), indices)


def _text(value: Any) -> str:
    """A cell as a file would have it, which is empty for a missing value."""
    text = str(value).strip()
    return "" if not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT") else text
