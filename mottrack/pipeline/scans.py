"""What `radar` and `fuse` share: stepping through scans, naming outputs, and the summary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mottrack.core.history import History
from mottrack.errors import InputError, SettingsError
from mottrack.formats.outputs import Outputs
from mottrack.pipeline.report import Report, plural
from mottrack.radar.targets import TARGET_COLUMNS, Targets
from mottrack.radar.tracker import RadarTracker
from mottrack.recording import Recording, Scan
from mottrack.results import TrackLog

MATCH_M = {"people": 1.0, "vehicles": 3.0}  # a track is on its target within this distance
_OTHER_TRACK_FILES = (".npz", ".npy", ".mat", ".mp4", ".gif", ".png", ".json", ".xlsx", ".zip")


def track_scans(
    tracker: RadarTracker, scans: Iterable[Scan], shift_s: float = 0.0, *, look_back: bool = False
) -> TrackLog:
    """shift_s: from the scans' clock to the tracker's. look_back: keep the rows from before confirmation too."""
    history, wants_rcs = History(TARGET_COLUMNS), tracker.uses_rcs
    for scan in scans:
        targets = tracker.update(points_for(scan, wants_rcs), scan.time_s + shift_s)
        targets = tracker.tracks(tentative=True) if look_back else targets
        targets.time_s = scan.time_s
        history.add(scan.frame, targets)
    return Targets.log_of(history)


def clock_shift(last_s: float, first_s: float, due_s: float) -> float:
    """What to add to a file's times: if they start again after a resumed tracker's last, the first becomes `due_s`."""
    return 0.0 if first_s > last_s else float(max(due_s, last_s + 1e-6) - first_s)


def points_for(scan: Scan, wants_rcs: bool) -> np.ndarray:
    if wants_rcs and scan.rcs is None:
        raise SettingsError("min_rcs and match_rcs need a column of RCS or SNR, which the recording lacks")
    return scan.with_rcs() if wants_rcs else scan.points


def reserve_tracks(outputs: Outputs, path: Path | None, *, live: bool = False) -> Path | None:
    if path is not None and path.suffix.lower() in _OTHER_TRACK_FILES:
        raise InputError(path, None, "the tracks are written as CSV; give a name that ends in .csv")
    return path and (outputs.in_place(path) if live else outputs.reserve(path))


def describe_recording(recording: Recording, tracker_skipped: Mapping[str, int]) -> list[str]:
    span_s = recording.times_s[-1] - recording.times_s[0]
    counts = f"{plural(len(recording), 'scan')} with {plural(recording.point_count, 'point')} over {span_s:.1f} s"
    return [f"Read {counts}: {recording.reading}.", *describe_skipped(recording.skipped, tracker_skipped)]


def add_scores(report: Report, truth: TrackLog | None, log: TrackLog, preset: str) -> None:
    if truth is not None and len(truth):
        from mottrack.evaluation.api import evaluate_points

        scores = evaluate_points(truth, log, MATCH_M[preset])
        report.text = f"Against the file's truth, within {MATCH_M[preset]:g} m: {scores.summary()}"


def describe_skipped(read: Mapping[str, int], tracked: Mapping[str, int]) -> list[str]:
    counts = {**read, "point outside the bounds": tracked["filtered"]}
    counts["unusable point"] = counts.get("unusable point", 0) + tracked["unusable"]
    parts = [f"{reason} ({count:,})" for reason, count in counts.items() if count]
    return [f"Skipped or mended: {', '.join(parts)}."] if parts else []
