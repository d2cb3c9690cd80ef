"""One scan's points, as a caller holds them."""

from __future__ import annotations

from typing import Any

import numpy as np

from mottrack.errors import LimitError, MottrackError
from mottrack.formats.radar.columns import find_roles
from mottrack.formats.tables.memory import as_rows, named_table
from mottrack.formats.tables.table import CellTable
from mottrack.geometry.projection import to_polar
from mottrack.limits import MAX_POINTS_PER_SCAN

POINT_WIDTHS = (4, 2, 3, 5)  # an empty scan gets the first
_EXPECTED = "expected (n, 2 to 5): range, azimuth[, elevation[, Doppler[, RCS]]]"


def as_points(points: Any) -> np.ndarray:
    """A float64 (n, 2 to 5) copy."""
    table = named_table(points, "points")
    array = as_rows(points, "points", POINT_WIDTHS, _EXPECTED) if table is None else _by_name(table)
    if len(array) > MAX_POINTS_PER_SCAN:
        raise LimitError(f"a scan has {len(array):,} points; the limit is {MAX_POINTS_PER_SCAN:,}")
    return array


def _by_name(table: CellTable) -> np.ndarray:
    """In the radar's axes, and in m, rad and m/s unless a name states another unit, as azimuth_deg does."""
    found = find_roles(table.path, table.header or ())
    values = {role: table.floats(column, role, finite=False) * (unit or 1) for role, (column, unit) in found.items()}
    level, unknown = np.zeros(len(table)), np.full(len(table), np.nan)
    if "range" in values and "azimuth" in values:
        polar = values["range"], values["azimuth"], values.get("elevation", level)
    elif "x" in values and "y" in values:
        polar = to_polar(values["x"], values["y"], values.get("z", level))
    else:
        raise MottrackError(f"points need range and azimuth, or x and y, but have {', '.join(table.header or ())}")
    return np.column_stack([*polar, values.get("doppler", unknown), values.get("rcs", unknown)])
