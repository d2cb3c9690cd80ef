"""`mottrack count`."""

from __future__ import annotations

import numpy as np

from mottrack.counting.ground import GroundPlane
from mottrack.errors import InputError, SettingsError
from mottrack.formats.box_rows import BoxRows
from mottrack.formats.boxes import read_boxes
from mottrack.formats.mot import find_sequence_info
from mottrack.formats.outputs import Outputs
from mottrack.formats.point_rows import PointRows, holds_points, read_points
from mottrack.formats.table_writer import write_table
from mottrack.jobs.count import CountJob
from mottrack.pipeline.counts import Counts, count_run
from mottrack.pipeline.recording import Timing, facts_of, refuse_other_video
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.results import TrackLog


def run(job: CountJob, progress: Progress) -> Report:
    settings = job.counting
    if not (settings.counts or settings.snapshot or settings.ground_point):
        raise SettingsError("there is nothing to count; give --line or --zone")
    if (job.overlay or settings.snapshot) and job.video is None:
        raise SettingsError("--overlay and --snapshot need --video")
    video = None
    if job.video is not None:
        from mottrack.formats.video import open_video

        video = open_video(job.video, job.fps)
    in_metres = job.units == "m" or (job.units is None and holds_points(job.tracks, job.reading))
    if in_metres and (video or settings.ground_point):
        raise SettingsError(
            "--video and --ground-point go with lines in pixels, and these tracks have positions; add --units px"
        )
    rows: BoxRows | PointRows
    if in_metres:
        rows = read_points(job.tracks, job.reading)
    else:
        rows = read_boxes(job.tracks, "tracks", job.reading, facts_of(video, job.fps))
    timing = Timing.choose(video, job.fps, rows, find_sequence_info(job.tracks))
    refuse_other_video(rows, video)
    log = _as_log(rows, timing, job)
    report = Report([f"Read {plural(log.track_count, 'track')} as {rows.reading}."])
    with Outputs(job.tracks, *(video.files if video else ())) as outputs:
        if settings.ground_point:
            log = GroundPlane(settings.ground_point).measure(log)
        if job.output:
            write_table(outputs.reserve(job.output), log.columns())
        events = []
        if settings.counts:
            counts = Counts(settings, outputs, 1 / timing.fps, in_metres)
            events = count_run(counts, log, outputs, timing.end_s, report)
        if video is not None:
            from mottrack.pipeline.painter import Painter, paint_video, write_snapshot

            if settings.snapshot:
                write_snapshot(outputs.reserve(settings.snapshot), next(video.decode()), settings)
            if job.overlay:
                paint_video(
                    video, log, Painter(settings, 2.0), progress, path=outputs.reserve(job.overlay), events=events
                )
        report.outputs = outputs.destinations
    return report


def _as_log(rows: BoxRows | PointRows, timing: Timing, job: CountJob) -> TrackLog:
    assert rows.ids is not None
    count, tracked = len(rows.frames), rows.ids >= 0  # other trackers give -1 to every box that is not confirmed
    observed = np.ones(count, bool) if rows.observed is None else rows.observed
    order = np.flatnonzero(tracked)[np.lexsort((rows.ids[tracked], rows.frames[tracked]))]
    if (repeats := np.flatnonzero((np.diff(rows.frames[order]) == 0) & (np.diff(rows.ids[order]) == 0))).size:
        row = int(order[repeats[0] + 1])
        raise rows.error(row, f"id {rows.ids[row]} is in this frame twice")
    if count and not len(order):
        raise InputError(job.tracks, None, "has no ids, so it holds detections; run `mottrack track` on it first")
    log = TrackLog(
        frames=rows.frames,
        times_s=timing.times_of(rows.frames),
        ids=rows.ids,
        scores=np.full(count, np.nan) if rows.scores is None else rows.scores,
        classes=np.full(count, -1) if rows.classes is None else _commonest(rows.ids, rows.classes),
        detection_index=np.where(observed, 0, -1),
        boxes=getattr(rows, "boxes", None),
        positions=getattr(rows, "positions", None),
        class_names=rows.class_names,
    )
    if (velocities := getattr(rows, "velocities", None)) is not None:
        log = log.replace(extras={"speed_mps": np.hypot(*velocities[:, :2].T)})
    return log.take(order)


def _commonest(ids: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the class that its track has most often, since other trackers label frame by frame."""
    (_, tracks), (known, labels) = (np.unique(values, return_inverse=True) for values in (ids, classes))
    keys, votes = np.unique(tracks * len(known) + labels, return_counts=True)
    keys = keys[np.argsort(votes * (known[keys % max(len(known), 1)] >= 0), kind="stable")]
    winners = np.zeros(tracks.max(initial=-1) + 1, np.int64)
    winners[keys // max(len(known), 1)] = keys % max(len(known), 1)  # the last write, with the most votes, stays
    return known[winners[tracks]]
