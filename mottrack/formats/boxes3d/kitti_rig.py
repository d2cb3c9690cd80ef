"""KITTI's calibration and ego motion, in the package's axes: the camera's frame with x forward, y left and z up."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.table import CellTable
from mottrack.formats.text import read_text
from mottrack.geometry.projection import pose
from mottrack.limits import MAX_COORDINATE
from mottrack.settings import parse_numbers

Fix = tuple[float, float, float]  # latitude and longitude in degrees, altitude in m
IMAGE_SIZE = (1242, 375)
_TO_CAMERA = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
_EARTH_RADIUS_M = 6_378_137.0
_SPELLINGS = {"r_rect": "r0_rect", "tr_velo_cam": "tr_velo_to_cam", "tr_imu_velo": "tr_imu_to_velo"}
_CHAIN = ("R0_rect", "Tr_velo_to_cam", "Tr_imu_to_velo")


@dataclass(frozen=True, eq=False)
class Rig:
    """projection: (3, 4) to the pixels of the labelled camera. from_imu: (4, 4), if the file has what it takes."""

    path: Path
    projection: np.ndarray
    from_imu: np.ndarray | None

    @property
    def field_of_view_deg(self) -> float:
        """Across, taking the principal point for the middle of the image."""
        return 2 * float(np.degrees(np.arctan2(abs(self.projection[0, 0]), abs(self.projection[0, 1]))))


def read_rig(path: Path) -> Rig:
    matrices = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        key, *values = line.replace(":", " ").split() or [""]
        key = _SPELLINGS.get(key.lower(), key.lower())
        if key in ("p2", *map(str.lower, _CHAIN)):
            columns, matrices[key] = 3 if key == "r0_rect" else 4, np.eye(4)
            try:
                matrices[key][:3, :columns] = np.reshape(parse_numbers(values), (3, columns))
            except ValueError:
                raise InputError(path, number, f"{line.split()[0].rstrip(':')} must be {3 * columns} numbers") from None
            if abs(matrices[key]).max() > MAX_COORDINATE or abs(np.linalg.det(matrices[key])) < 1e-9:
                raise InputError(path, number, "the matrix cannot be inverted")
    if "p2" not in matrices:
        raise InputError(path, None, "has no line for P2, the camera's projection")
    chain = [matrices[name.lower()] for name in _CHAIN if name.lower() in matrices]
    from_imu = np.linalg.multi_dot([_TO_CAMERA.T, *chain]) if len(chain) == len(_CHAIN) else None
    return Rig(path, matrices["p2"][:3] @ _TO_CAMERA, from_imu)


def read_oxts(path: Path, rig: Rig, origin: Fix | None = None) -> tuple[np.ndarray, Fix]:
    """(frames, 4, 4) from each frame's axes to east, north and up of `origin`, by default the first fix; and that."""
    if rig.from_imu is None:
        raise InputError(rig.path, None, f"must have {', '.join(_CHAIN)}, to go with OXTS")
    table = _read_rows(path)
    names = ("latitude", "longitude", "altitude", "roll", "pitch", "yaw")
    latitude, longitude, altitude, roll, pitch, yaw = (table.floats(index, name) for index, name in enumerate(names))
    if (abs(latitude) >= 90).any():
        raise table.error(int((abs(latitude) >= 90).argmax()), "latitude must be within ±90 degrees")
    origin = origin or (float(latitude[0]), float(longitude[0]), float(altitude[0]))
    latitude, longitude, altitude = np.vstack([origin, np.column_stack([latitude, longitude, altitude])]).T
    scale = _EARTH_RADIUS_M * np.cos(np.radians(latitude[0]))
    east, north = np.unwrap(np.radians(longitude)), np.log(np.tan(np.pi / 4 + np.radians(latitude) / 2))
    places = np.column_stack([scale * east, scale * north, altitude])
    angles = np.degrees(np.column_stack([yaw, pitch, roll]))
    poses = np.array([pose(place, turn) for place, turn in zip(places[1:] - places[0], angles, strict=True)])
    return poses @ np.linalg.inv(rig.from_imu), origin


def read_poses(path: Path) -> np.ndarray:
    """(frames, 4, 4) from KITTI odometry rows: each is a 3x4 or 4x4 matrix from that frame's camera to a fixed one."""
    table = _read_rows(path)
    if table.width not in (12, 16):
        raise table.error(0, f"the row has {table.width} values; a pose has 12 or 16")
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    poses[:, :3] = np.column_stack([table.floats(index, "the pose") for index in range(12)]).reshape(-1, 3, 4)
    turns, near = poses[:, :3, :3].clip(-2, 2), (abs(poses) <= MAX_COORDINATE).all(axis=(1, 2))
    rigid = near & np.isclose(turns @ turns.mT, np.eye(3), atol=0.01).all(axis=(1, 2))
    if not rigid.all():
        raise table.error(int(rigid.argmin()), "the pose is not a rotation and a shift, written row by row")
    return _TO_CAMERA.T @ poses @ _TO_CAMERA


def write_rig(path: Path, projection: np.ndarray) -> None:
    path.write_text(f"P2: {' '.join(map(repr, (projection @ _TO_CAMERA.T).ravel().tolist()))}\n", encoding="ascii")


def write_poses(path: Path, poses: np.ndarray) -> None:
    np.savetxt(path, (_TO_CAMERA @ poses @ _TO_CAMERA.T)[:, :3].reshape(-1, 12), fmt="%.9f")


def _read_rows(path: Path) -> CellTable:
    table = read_table(path)
    if not len(table):
        raise InputError(path, None, "is empty; expected a row for each frame")
    return table
