"""The frames of a sequence of 3D detections, as steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mottrack.boxes3d.results import Tracks3D
from mottrack.boxes3d.tracker import Box3DTracker
from mottrack.formats.boxes3d.drives import Drive
from mottrack.formats.tables.classes import renumber_classes
from mottrack.run.sources.spans import frame_spans


@dataclass(slots=True)
class Frame3D:
    frame: int
    time_s: float
    detections: np.ndarray
    pose: np.ndarray | None

    def feed(self, tracker: Box3DTracker, time_s: float) -> Tracks3D:
        return tracker.update(self.detections, time_s, self.pose)


def numbered(names: np.ndarray, known: Mapping[int, str]) -> tuple[np.ndarray, dict[int, str]]:
    """Each name's class number, and the names of all classes."""
    distinct, classes = np.unique(names, return_inverse=True)
    return renumber_classes(classes, dict(enumerate(distinct.tolist())), known)


def drive_steps(drive: Drive, tracker: Box3DTracker, first: int) -> Iterator[Frame3D]:
    rows = drive.detections
    classes, names = numbered(rows.names, tracker.class_names)
    tracker.name_classes(names)
    detections = np.column_stack([rows.boxes, rows.scores, classes, rows.velocities])
    for frame, time_s, start, stop in frame_spans(
        rows.frames, drive.timing, range(first, drive.timing.frame_count), lambda: tracker
    ):
        yield Frame3D(frame, time_s, detections[start:stop], None if drive.poses is None else drive.poses[frame])
