"""The sequences that `track3d` is given, each with its clock, its camera and its ego motion."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.formats.kitti import DONT_CARE, find_sequences, read_kitti
from mottrack.formats.kitti_rig import Fix, Rig, read_oxts, read_poses, read_rig
from mottrack.formats.nuscenes import RANGES_M, Document, decode, is_around_origin, order_samples, read_scenes, rows_of
from mottrack.formats.rows3d import Rows3D
from mottrack.formats.sequences import listed
from mottrack.jobs.track3d import Track3DJob
from mottrack.pipeline.report import plural
from mottrack.results import TrackLog

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True, eq=False)
class Drive:
    """detections: in frame order. times_s and tokens: of each nuScenes sample. poses: (frames, 4, 4).

    origin: of poses that come from OXTS.
    """

    name: str
    detections: Rows3D
    frame_count: int
    fps: float
    times_s: np.ndarray | None = None
    tokens: Sequence[str] | None = None
    poses: np.ndarray | None = None
    origin: Fix | None = None
    rig: Rig | None = None

    def time_s(self, frame: int) -> float:
        return frame / self.fps if self.times_s is None else float(self.times_s[frame])

    def source_rows(self, log: TrackLog) -> np.ndarray:
        """The detection behind each observed row of the log."""
        return (np.searchsorted(self.detections.frames, log.frames) + log.detection_index)[log.observed]


@dataclass(frozen=True)
class Drives:
    """files: all that were read. meta: that of nuScenes detections."""

    drives: list[Drive]
    files: list[Path]
    notes: list[str]
    meta: dict[str, Any]


def read_drives(job: Track3DJob, origin: Fix | None = None) -> Drives:
    is_json = job.detections.suffix.lower() == ".json"
    found = _read_nuscenes(job) if is_json else _read_kitti(job, origin)
    present = sorted({name for drive in found.drives for name in set(drive.detections.names.tolist())} - {DONT_CARE})
    wanted = [name for names in job.classes for name in names]
    named = wanted + [name for name, _, _ in job.tracker.affinity if name]
    if present and (absent := [name for name in named if name.lower() not in map(str.lower, present)]):
        raise SettingsError(f"no detection has the class {absent[0]}; the classes are {listed(present, 10)}")
    if is_json and not wanted:
        wanted = [name for name in present if name in RANGES_M]
        if wanted and (others := [name for name in present if name not in wanted]):
            found.notes.append(f"Left out the classes that nuScenes does not track: {listed(others)}.")
    for index, drive in enumerate(found.drives):
        rows = drive.detections
        rows = rows.take(rows.named(*wanted) if wanted else ~rows.named(DONT_CARE))
        rows.check_boxes()
        found.drives[index] = dataclasses.replace(drive, detections=rows.take(np.argsort(rows.frames, kind="stable")))
    return found


def _chosen(sequences: dict[str, Value], job: Track3DJob) -> dict[str, Value]:
    if not sequences:
        raise InputError(job.detections, None, "holds no sequences; expected NAME.txt for each")
    if job.sequence is not None and job.sequence not in sequences:
        raise InputError(job.detections, None, f"has no sequence {job.sequence}; it has {listed(sequences)}")
    return sequences if job.sequence is None else {job.sequence: sequences[job.sequence]}


def _read_kitti(job: Track3DJob, origin: Fix | None) -> Drives:
    if job.samples:
        raise SettingsError("--samples goes with nuScenes detections, in a .json file")
    sequences, drives, files = _chosen(find_sequences(job.detections), job), [], []

    def own_file(source: Path, name: str) -> Path:
        if source.is_file() and source != job.calib and len(sequences) > 1:
            raise InputError(source, None, f"is one file, for {len(sequences)} sequences; give a folder, or --sequence")
        files.append(source / f"{name}.txt" if source.is_dir() else source)
        return files[-1]

    for name, paths in sequences.items():
        rows, poses, fix = read_kitti(paths), None, None
        rig = read_rig(own_file(job.calib, name)) if job.calib else None
        count = int(rows.frames.max(initial=-1)) + 1
        if motion := job.oxts or job.poses:
            path = own_file(motion, name)
            poses, fix = read_oxts(path, rig, origin) if job.oxts and rig else (read_poses(path), None)
            if len(poses) < count:
                raise InputError(
                    path, None, f"has {plural(len(poses), 'row')}, but the detections reach frame {count - 1}"
                )
            count = len(poses)
        files += [file for path in paths for file in (path, *path.glob("*.txt"))]
        drives.append(
            Drive(name=name, detections=rows, frame_count=count, fps=job.fps, poses=poses, origin=fix, rig=rig)
        )
    return Drives(drives, files, [], {})


def _read_nuscenes(job: Track3DJob) -> Drives:
    if job.calib or job.poses:
        raise SettingsError("nuScenes boxes are in fixed axes already; leave out --calib, --oxts and --poses")
    document = decode(job.detections, Document)
    if not (job.samples or document.scenes):
        raise InputError(job.detections, None, "does not say in which order its samples come; give --samples")
    scenes = read_scenes(job.samples, document.results.keys(), with_truth=False) if job.samples else document
    samples, drives = order_samples(job.samples or job.detections, scenes), []
    rows = rows_of(job.detections, document.results, samples, with_ids=False)
    is_global = not is_around_origin(rows)
    for name, span in _chosen({name: span for name, span in samples.scenes.items() if span}, job).items():
        own = rows.take(np.arange(*np.searchsorted(rows.frames, (span.start, span.stop))))
        times_s = (samples.times_us[span] - samples.times_us[span.start]) / 1e6
        drive = Drive(
            name=name,
            detections=dataclasses.replace(own, frames=own.frames - span.start),
            frame_count=len(span),
            fps=1 / times_s[1] if len(span) > 1 else job.fps,
            times_s=times_s,
            poses=np.tile(np.eye(4), (len(span), 1, 1)) if is_global else None,
            tokens=samples.tokens[span.start : span.stop],
        )
        drives.append(drive)
    tables = [job.samples, *job.samples.glob("*.json")] if job.samples else []
    return Drives(drives, [job.detections, *tables], [], document.meta)
