"""Radar scans as steps, from a recording or from a serial port, and what a summary says of them."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from mottrack.errors import SettingsError
from mottrack.formats.radar.settings import RadarReadSettings, SerialSettings
from mottrack.formats.radar.ti_capture import ScanDecoder
from mottrack.formats.radar.ti_serial import live_scans, open_port, send_config
from mottrack.formats.tables.writer import format_rows
from mottrack.radar.settings import SensorSettings
from mottrack.radar.targets import Targets
from mottrack.radar.tracker import RadarTracker
from mottrack.recording import MOTION, Recording, Scan
from mottrack.report import plural
from mottrack.results import FrameResult


@dataclass(slots=True)
class ScanStep:
    frame: int
    time_s: float
    points: np.ndarray
    ego_velocity: np.ndarray | None = None
    yaw_rate: float | None = None

    def feed(self, tracker: RadarTracker, time_s: float) -> Targets:
        return tracker.update(self.points, time_s, self.ego_velocity, self.yaw_rate)


def scan_steps(scans: Iterable[Scan], wants_rcs: bool) -> Iterator[ScanStep]:
    return (
        ScanStep(scan.frame, scan.time_s, points_for(scan, wants_rcs), scan.ego_velocity, scan.yaw_rate)
        for scan in scans
    )


def with_chosen_motion(recording: Recording, sensor: SensorSettings) -> Recording:
    """A velocity that the user gives, or has estimated, goes before the recording's own."""
    is_chosen = sensor.ego_velocity is not None or sensor.estimate_ego
    return replace(recording, ego_velocity=None) if is_chosen else recording


def points_for(scan: Scan, wants_rcs: bool) -> np.ndarray:
    if wants_rcs and scan.rcs is None:
        raise SettingsError("min_rcs and match_rcs need a column of RCS or SNR, which the recording lacks")
    return scan.with_rcs() if wants_rcs else scan.points


class LiveScans:
    """Starts a TI sensor if need be, and waits for its first scan. kept: that scan, and with `keeps` all the others."""

    def __init__(
        self, port: Path, serial: SerialSettings, reading: RadarReadSettings, keeps: bool, stack: ExitStack
    ) -> None:
        self.decoder, self._keeps = ScanDecoder(port, reading, reading.ti_config), keeps
        connection = stack.enter_context(open_port(port, serial.baud))
        if serial.control_port is not None and reading.ti_config is not None:
            send_config(serial.control_port, reading.ti_config)
        logging.getLogger("mottrack").warning("Listening on %s. Ctrl-C ends the run and keeps it.", port)
        self.unsaved = bytearray()
        self._scans = live_scans(connection, self.decoder, serial.duration_s, self.unsaved if serial.record else None)
        self.kept = list(itertools.islice(self._scans, 1))

    def __iter__(self) -> Iterator[Scan]:
        yield self.kept[0]
        for scan in self._scans:
            if self._keeps:
                self.kept.append(scan)
            yield scan


class CaptureCopy:
    """The sink that saves a port's bytes."""

    def __init__(self, path: Path, scans: LiveScans, stack: ExitStack) -> None:
        self._path, self._unsaved, self._stack = path, scans.unsaved, stack
        self._file: IO[bytes] | None = None

    def add(self, step: ScanStep, tracks: FrameResult) -> None:
        self._file = self._file or self._stack.enter_context(self._path.open("wb", 0))
        self._file.write(self._unsaved)
        self._unsaved.clear()


def load_kernels(tracker: RadarTracker) -> None:
    """Before a port is open, or its buffer overflows in the pause."""
    twin = RadarTracker(**tracker.options())
    twin.update([[5.0, 0.0, 0.0, 1.0, 0.0]], 0.0)
    list(format_rows({"id": twin.ego_velocity}))


def describe_recording(recording: Recording, tracker_skipped: Mapping[str, int]) -> list[str]:
    span_s = recording.times_s[-1] - recording.times_s[0]
    counts = f"{plural(len(recording), 'scan')} with {plural(recording.point_count, 'point')} over {span_s:.1f} s"
    motion = [name for name in MOTION if getattr(recording, name) is not None]
    reading = f"{recording.reading}; with its {' and '.join(motion)}" if motion else recording.reading
    return [f"Read {counts}: {reading}.", *describe_skipped(recording.skipped, tracker_skipped)]


def describe_skipped(read: Mapping[str, int], tracked: Mapping[str, int]) -> list[str]:
    counts = {**read, "point outside the bounds": tracked["filtered"]}
    counts["unusable point"] = counts.get("unusable point", 0) + tracked["unusable"]
    parts = [f"{reason} ({count:,})" for reason, count in counts.items() if count]
    return [f"Skipped or mended: {', '.join(parts)}."] if parts else []
