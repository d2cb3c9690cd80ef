"""Named columns of radar points, in any axes and units, to range, azimuth, elevation and Doppler."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.radar.settings import RadarReadSettings
from mottrack.formats.tables.table import column_key
from mottrack.geometry.projection import to_polar
from mottrack.limits import MAX_DOPPLER_MPS, MAX_RANGE_M

_LENGTHS = {"m": 1.0, "meters": 1.0, "metres": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048}
_ANGLES = {"rad": 1.0, "radians": 1.0, "deg": np.pi / 180, "degrees": np.pi / 180}
_SPEEDS = {"ms": 1.0, "mps": 1.0, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "cms": 0.01}
TIME_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
# For each role: its names, the clearest first, and the units that may follow a name.
_ROLES: dict[str, tuple[str, dict[str, float]]] = {
    "frame": ("frame frameid framenumber framenum frameno frameindex scan scanid scanindex", {}),
    "time": ("time timestamp timestamps t stamp", TIME_UNITS),
    "x": ("x posx px", _LENGTHS),
    "y": ("y posy py", _LENGTHS),
    "z": ("z posz pz", _LENGTHS),
    "range": ("range r rho distance dist", _LENGTHS),
    "azimuth": ("azimuth az azi azim bearing angle", _ANGLES),
    "elevation": ("elevation el elev", _ANGLES),
    "doppler": ("doppler dopplervelocity radialvelocity radialspeed rangerate vr velocity vel speed v", _SPEEDS),
    "rcs": ("rcs snr intensity power peak peakval amplitude", {"db": 1.0, "dbsm": 1.0}),
}
_USUAL_REACH_M = 150  # few radars have half their points beyond it, but a room in cm or mm has
_TINY = 1e-25  # no sensor measures this; it is other bytes read as a float
Found = dict[str, tuple[int, float | None]]  # by role: the column, and the size of the unit that its name states


def find_roles(path: Path, names: Sequence[str]) -> Found:
    keys, found = [column_key(re.sub("°", "deg", name)) for name in names], {}
    for role, (spellings, units) in _ROLES.items():
        for spelling in spellings.split():
            matches = [
                (column, units.get(key.removeprefix(spelling)))
                for column, key in enumerate(keys)
                if key == spelling or (key.startswith(spelling) and key.removeprefix(spelling) in units)
            ]
            if len(matches) > 1:
                raise InputError(path, None, f"has more than one column for {role}; choose with --radar-columns")
            if matches:
                found[role] = matches[0]
                break
    return found


def point_roles(path: Path, header: Sequence[str] | None, width: int, settings: RadarReadSettings) -> Found:
    """The roles of the columns that will be read. x and y go before range and azimuth, as they can prove their axes."""
    names = settings.radar_columns or header
    if names is None:
        examples = "x,y,z,rcs or range,azimuth,elevation,doppler" if width <= 4 else "frame,time,x,y,z,doppler"
        raise InputError(path, None, f"its {width} columns have no names; give --radar-columns, such as {examples}")
    if len(names) != width:
        source = "--radar-columns" if settings.radar_columns else "the file"
        raise InputError(path, None, f"has {width} columns, but {source} names {len(names)}")
    found = find_roles(path, names)
    for needed, unused in ((("x", "y"), ("range", "azimuth", "elevation")), (("range", "azimuth"), ("x", "y", "z"))):
        if all(role in found for role in needed):
            return {role: place for role, place in found.items() if role not in unused}
    shown = ", ".join(name[:20] for name in names[:12])
    raise InputError(path, None, f"needs x and y, or range and azimuth, but has {shown}; give --radar-columns")


def to_points(
    path: Path, numbers: np.ndarray, found: Found, settings: RadarReadSettings
) -> tuple[np.ndarray, np.ndarray, str]:
    """(n, 4) points, (n,) whether each is usable, and the reading in words."""
    roles = [role for role in ("x", "y", "z", "range", "azimuth", "elevation", "doppler") if role in found]
    unnamed = dict.fromkeys(("x", "y", "z", "range"), _LENGTHS[settings.length_unit or "m"])
    with np.errstate(all="ignore"):
        units = {role: found[role][1] or unnamed.get(role, 1.0) for role in roles}
        values = {role: numbers[:, found[role][0]].astype(np.float64) * units[role] for role in roles}
    for role in ("z", "elevation", "doppler"):
        if role in values and np.isnan(values[role]).all():
            del values[role]
    usable = np.ones(len(numbers), bool)
    for role, column in values.items():
        size = abs(column)
        fits = (size <= (MAX_DOPPLER_MPS if role == "doppler" else MAX_RANGE_M)) & ((size > _TINY) | (size == 0))
        usable &= fits | (np.isnan(column) if role == "doppler" else False)
    if "range" in values:
        usable &= values["range"] >= 0
    values = {role: np.where(usable, column, 0.0) for role, column in values.items()}

    level = np.zeros(len(numbers))
    if "x" in values:
        x, y = values["x"], values["y"]
        axes = settings.axes or _proven_axes(path, x[usable], y[usable])
        forward, left = (x, y) if axes == "x-forward" else (y, -x)
        polar, reading = to_polar(forward, left, values.get("z", level)), axes.replace("-", " ")
    else:
        scale = _angle_scale(path, values["azimuth"][usable], found["azimuth"][1], settings)
        if settings.axes == "y-forward" and settings.azimuth_positive is None:
            raise InputError(path, None, "has azimuths, which --axes does not turn; give --azimuth-positive")
        side = settings.azimuth_positive or "left"
        azimuth = values["azimuth"] * (1.0 if found["azimuth"][1] else scale) * (1 if side == "left" else -1)
        elevation = values.get("elevation", level) * (1.0 if found.get("elevation", (0, None))[1] else scale)
        polar = values["range"], azimuth, elevation
        reading = f"azimuth in {'radians' if scale == 1 else 'degrees'}, positive {side}"
    is_guess = settings.length_unit is None and found["x" if "x" in values else "range"][1] is None
    if is_guess and usable.any() and (usual := np.median(polar[0][usable])) > _USUAL_REACH_M:
        raise InputError(path, None, f"its points lie about {usual:,.0f} away; give --length-unit m, cm or mm")
    doppler = values.get("doppler", level + np.nan) * (1 if settings.doppler_positive == "receding" else -1)
    return np.column_stack([*polar, doppler]), usable, f"{', '.join(values)}; {reading}"


def _proven_axes(path: Path, x: np.ndarray, y: np.ndarray) -> str:
    """A radar sees nothing behind it, so the forward axis is the one that is never negative while the other is."""
    behind_x, behind_y = (np.count_nonzero(axis < 0) / max(len(axis), 1) for axis in (x, y))
    if len(x) == 0 or (behind_x < 0.005 and behind_y > 0.05):
        return "x-forward"
    if behind_y < 0.005 and behind_x > 0.05:
        return "y-forward"
    raise InputError(path, None, "does not show which axis points forward; give --axes x-forward or --axes y-forward")


def _angle_scale(path: Path, azimuth: np.ndarray, named: float | None, settings: RadarReadSettings) -> float:
    if named is not None and settings.angle_unit is not None and named != _ANGLES[settings.angle_unit]:
        raise InputError(path, None, f"the azimuth's name states another unit than --angle-unit {settings.angle_unit}")
    if named is not None or settings.angle_unit is not None:
        return named or _ANGLES[settings.angle_unit or "rad"]
    widest = np.quantile(abs(azimuth), 0.99, method="lower") if len(azimuth) else 0.0
    if 1.7 < widest <= 6.6:  # a radar that sees all round, or a narrow beam in degrees
        raise InputError(path, None, f"azimuths reach {widest:.2f}; give --angle-unit rad or --angle-unit deg")
    return _ANGLES["deg" if widest > 6.6 else "rad"]
