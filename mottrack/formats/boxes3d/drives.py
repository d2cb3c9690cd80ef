"""Sequences of 3D detections, each with its clock, its camera and its ego motion."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.boxes3d.kitti import DONT_CARE, find_sequences, read_kitti
from mottrack.formats.boxes3d.kitti_rig import Fix, Rig, read_oxts, read_poses, read_rig
from mottrack.formats.boxes3d.nuscenes import RANGES_M, Document, decode, is_around_origin, order_samples, rows_of
from mottrack.formats.boxes3d.nuscenes_tables import read_scenes
from mottrack.formats.boxes3d.rows import Rows3D
from mottrack.formats.boxes3d.settings import DriveSettings
from mottrack.formats.sequences import listed
from mottrack.formats.timing import Timing
from mottrack.report import plural
from mottrack.results import TrackLog
from mottrack.settings import refuse_given

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True, eq=False)
class Drive:
    """detections: in frame order. tokens: of each nuScenes sample. poses: (frames, 4, 4).

    origin: of poses that come from OXTS.
    """

    name: str
    detections: Rows3D
    timing: Timing
    tokens: Sequence[str] | None = None
    poses: np.ndarray | None = None
    origin: Fix | None = None
    rig: Rig | None = None

    def source_rows(self, log: TrackLog) -> np.ndarray:
        """The detection behind each observed row of the log."""
        return (np.searchsorted(self.detections.frames, log.frames) + log.detection_index)[log.observed]


@dataclass(frozen=True)
class Drives:
    """meta: that of nuScenes detections."""

    drives: list[Drive]
    notes: list[str]
    meta: dict[str, Any]


def read_drives(source: Path, settings: DriveSettings, named: Sequence[str], origin: Fix | None) -> Drives:
    """named: further classes that must be among the detections. origin: of a resumed run's poses."""
    is_json = source.suffix.lower() == ".json"
    found = _read_nuscenes(source, settings) if is_json else _read_kitti(source, settings, origin)
    present = sorted({name for drive in found.drives for name in set(drive.detections.names.tolist())} - {DONT_CARE})
    wanted = [name for names in settings.classes for name in names]
    if present and (absent := [name for name in [*wanted, *named] if name.lower() not in map(str.lower, present)]):
        raise SettingsError(f"no detection has the class {absent[0]}; the classes are {listed(present, 10)}")
    if is_json and not wanted:
        wanted = [name for name in present if name in RANGES_M]
        if wanted and (others := [name for name in present if name not in wanted]):
            found.notes.append(f"Left out the classes that nuScenes does not track: {listed(others)}.")
    for index, drive in enumerate(found.drives):
        rows = drive.detections
        rows = rows.take(rows.named(*wanted) if wanted else ~rows.named(DONT_CARE))
        rows.check_boxes()
        found.drives[index] = dataclasses.replace(drive, detections=rows.in_frame_order())
    return found


def _chosen(sequences: dict[str, Value], source: Path, settings: DriveSettings) -> dict[str, Value]:
    if not sequences:
        raise InputError(source, None, "holds no sequences; expected NAME.txt for each")
    if settings.sequence is not None and settings.sequence not in sequences:
        raise InputError(source, None, f"has no sequence {settings.sequence}; it has {listed(sequences)}")
    return sequences if settings.sequence is None else {settings.sequence: sequences[settings.sequence]}


def _read_kitti(source: Path, settings: DriveSettings, origin: Fix | None) -> Drives:
    if settings.samples:
        raise SettingsError("--samples goes with nuScenes detections, in a .json file")
    sequences = _chosen(find_sequences(source), source, settings)
    drives = []

    def own_file(path: Path, name: str) -> Path:
        if path.is_file() and path != settings.calib and len(sequences) > 1:
            raise InputError(path, None, f"is one file, for {len(sequences)} sequences; give a folder, or --sequence")
        return path / f"{name}.txt" if path.is_dir() else path

    for name, paths in sequences.items():
        rows = read_kitti(paths)
        poses = fix = None
        rig = read_rig(own_file(settings.calib, name)) if settings.calib else None
        count = int(rows.frames.max(initial=-1)) + 1
        if motion := settings.oxts or settings.poses:
            path = own_file(motion, name)
            poses, fix = read_oxts(path, rig, origin) if settings.oxts and rig else (read_poses(path), None)
            if len(poses) < count:
                raise InputError(
                    path, None, f"has {plural(len(poses), 'row')}, but the detections reach frame {count - 1}"
                )
            count = len(poses)
        drives.append(
            Drive(
                name=name, detections=rows, timing=Timing.steady(settings.fps, count), poses=poses, origin=fix, rig=rig
            )
        )
    return Drives(drives, [], {})


def _read_nuscenes(source: Path, settings: DriveSettings) -> Drives:
    if settings.calib or settings.poses:
        raise SettingsError("nuScenes boxes are in fixed axes already; leave out --calib, --oxts and --poses")
    refuse_given(settings, ["fps"], "is for KITTI files; nuScenes samples have their times")
    document = decode(source, Document)
    if not (settings.samples or document.scenes):
        raise InputError(source, None, "does not say in which order its samples come; give --samples")
    scenes = read_scenes(settings.samples, document.results.keys(), with_truth=False) if settings.samples else document
    samples, drives = order_samples(settings.samples or source, scenes), []
    rows = rows_of(source, document.results, samples, with_ids=False)
    is_global = not is_around_origin(rows)
    for name, span in _chosen({name: span for name, span in samples.scenes.items() if span}, source, settings).items():
        own = rows.take(np.arange(*np.searchsorted(rows.frames, (span.start, span.stop))))
        times_s = (samples.times_us[span] - samples.times_us[span.start]) / 1e6
        drive = Drive(
            name=name,
            detections=dataclasses.replace(own, frames=own.frames - span.start),
            timing=Timing(1 / times_s[1] if len(span) > 1 else settings.fps, len(span), np.arange(len(span)), times_s),
            poses=np.tile(np.eye(4), (len(span), 1, 1)) if is_global else None,
            tokens=samples.tokens[span.start : span.stop],
        )
        drives.append(drive)
    return Drives(drives, [], document.meta)
