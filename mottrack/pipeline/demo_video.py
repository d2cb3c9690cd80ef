"""The video part of `mottrack demo`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mottrack.formats.outputs import Outputs
from mottrack.formats.table_writer import write_table
from mottrack.formats.video_writer import VideoWriter
from mottrack.jobs.track import TrackJob
from mottrack.pipeline import track
from mottrack.pipeline.report import Progress, Report
from mottrack.settings import build
from mottrack.simulate.clip import CLASS_NAMES, FPS, street_clip


def write_clip(folder: Path, progress: Progress, seconds: float = 8.0) -> tuple[Path, Path, Path]:
    """Write the clip, its detections and its truth, and return their paths."""
    clip, names = street_clip(seconds), np.array(list(CLASS_NAMES.values()), object)
    paths = folder / "street.mp4", folder / "street-detections.csv", folder / "street-truth.csv"
    with Outputs() as outputs:
        with VideoWriter(outputs.reserve(paths[0]), FPS, small=True) as writer:
            for picture in progress(clip.pictures(), len(clip.truth), "Drawing the scene"):
                writer.write(picture)
        found = np.concatenate(clip.detections)
        frames = np.repeat(np.arange(len(clip.truth)), [len(rows) for rows in clip.detections])
        columns = {"frame": frames + 1, **dict(zip(("x1", "y1", "x2", "y2", "score"), found.T, strict=False))}
        write_table(outputs.reserve(paths[1]), columns | {"class": names[found[:, 5].astype(int)]}, 2)
        frames, objects = np.nonzero(~np.isnan(clip.truth[:, :, 0]))
        boxes = dict(zip(("x1", "y1", "x2", "y2"), clip.truth[frames, objects].T, strict=True))
        columns = {"frame": frames + 1, "id": objects + 1, **boxes, "class": names[clip.classes[objects]]}
        write_table(outputs.reserve(paths[2]), columns, 2)
    return paths


def run(folder: Path, progress: Progress) -> Report:
    from mottrack.evaluation.api import evaluate

    video, detections, truth = write_clip(folder, progress)
    files = {"output": folder / "street-tracks.csv", "overlay": folder / "street-tracks.mp4"}
    job = build(TrackJob, {"video": video, "detections": detections, "line": "gate:560,470,560,90", **files})
    log, report = track.track_recording(job, progress)
    report.notes = [report.notes[-1], report.text, evaluate(truth, log, official=True).summary()]
    report.text, report.outputs = "", [video, detections, truth, *report.outputs]
    return report
