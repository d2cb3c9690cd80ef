"""Record arrays, which carry named values into a kernel far more cheaply than tuples or objects do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

whole: Any = np.int64  # wraps a constant, for which numba would otherwise compile another version of the callee
Record = Any  # one element of a record array, inside a kernel: its fields are attributes


def float_record(**shapes: int | tuple[int, ...]) -> np.dtype:
    """A record type of float64 fields. A shape of 1 is a scalar."""
    return np.dtype([(name, "f8") if shape == 1 else (name, "f8", shape) for name, shape in shapes.items()])


def as_record(values: Mapping[str, Any]) -> np.ndarray:
    """A (1,) record array of these numbers, or arrays of numbers."""
    shapes = {name: getattr(value, "shape", ()) or 1 for name, value in values.items()}
    return np.array([tuple(values.values())], dtype=float_record(**shapes))


def copy_fields(source: np.ndarray, target: np.ndarray) -> None:
    """Copy stored records into the first rows of `target`, field by field, so that their order does not matter."""
    for name in target.dtype.names or ():
        target[name][: len(source)] = source[name]


def restore_into(targets: Mapping[str, np.ndarray], arrays: Mapping[str, np.ndarray]) -> None:
    """Copy each stored array into the target of its name, in place."""
    for name, target in targets.items():
        if target.dtype.names:
            copy_fields(arrays[name], target)
        else:
            target[:] = arrays[name]
