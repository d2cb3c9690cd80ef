"""`mottrack radar` on a serial port: each scan's tracks leave at once, and are kept only for a picture."""

from __future__ import annotations

import logging
from contextlib import ExitStack

from mottrack.core.history import History
from mottrack.errors import SettingsError
from mottrack.formats.outputs import STANDARD_STREAM, Outputs
from mottrack.formats.table_writer import TableStream, format_rows
from mottrack.formats.ti_capture import ScanDecoder
from mottrack.formats.ti_serial import live_scans, open_port, send_config
from mottrack.jobs.radar import RadarJob
from mottrack.pipeline import state
from mottrack.pipeline.radar_pictures import RadarPictures
from mottrack.pipeline.report import Progress, Report, plural
from mottrack.pipeline.scans import clock_shift, describe_skipped, points_for, reserve_tracks
from mottrack.radar.targets import TARGET_COLUMNS, Targets
from mottrack.radar.tracker import FIRST_STEP_S, RadarTracker
from mottrack.recording import Recording, Scan


def run(job: RadarJob, tracker: RadarTracker, progress: Progress) -> Report:
    """Track until the duration ends, the port is lost or a signal comes, and keep what there is in every case."""
    serial, config = job.serial, job.reading.ti_config
    if serial.control_port is not None and config is None:
        raise SettingsError("--control-port needs --ti-config, the commands to send")
    if job.smooth:
        raise SettingsError("--smooth needs a whole recording; save one with --record, and track that")
    decoder, history, stop = ScanDecoder(job.reading, config), History(TARGET_COLUMNS), None
    kept: list[Scan] = []
    scan_count, last_id, shift_s, last_s = 0, 0, 0.0, tracker.tracks().time_s
    with Outputs(config) as outputs:
        saved_state, pictures = state.reserve(job.state, outputs), RadarPictures(job, outputs)
        tracks_path = reserve_tracks(outputs, job.output or STANDARD_STREAM, live=True) or STANDARD_STREAM
        _load_kernels(tracker)
        with ExitStack() as stack:
            port = stack.enter_context(open_port(job.source, serial.baud))
            copy = serial.record and outputs.in_place(serial.record)
            if serial.control_port is not None and config is not None:
                send_config(serial.control_port, config)
            logging.getLogger("mottrack").warning("Listening on %s. Ctrl-C ends the run and keeps it.", job.source)
            try:
                for scan in progress(live_scans(port, decoder, serial.duration_s, copy), None, "Tracking"):
                    if not scan_count:  # a silent port must not cost an earlier file of that name
                        sink = stack.enter_context(TableStream(tracks_path, flush=True))
                        shift_s = clock_shift(last_s, scan.time_s, last_s + FIRST_STEP_S)
                    targets = tracker.update(points_for(scan, tracker.uses_rcs), scan.time_s + shift_s)
                    targets.time_s = scan.time_s
                    sink.write(targets.to_log(scan.frame).columns())
                    if pictures.replay or pictures.plot:
                        history.add(scan.frame, targets)
                    if pictures.replay or not kept:
                        kept.append(scan)
                    scan_count, last_id = scan_count + 1, int(targets.ids.max(initial=last_id))
            except (KeyboardInterrupt, SystemExit, BrokenPipeError) as ending:
                if not scan_count:
                    raise
                stop = ending
        if saved_state:
            state.store(saved_state, tracker)
        pictures.draw(Targets.log_of(history), Recording.of_scans(kept), tracker.settings.ground, progress)
    notes = [
        f"Read {decoder.reading}.",
        *describe_skipped(decoder.skipped, tracker.skipped),
        f"Tracked {plural(scan_count, 'scan')}, up to id {last_id}.",
    ]
    return Report(notes, outputs=outputs.destinations, failed="lost connection" in decoder.skipped, stopped_by=stop)


def _load_kernels(tracker: RadarTracker) -> None:
    """Before the port is open, or its buffer overflows in the pause."""
    twin = RadarTracker(**tracker.options())
    twin.update([[5.0, 0.0, 0.0, 1.0, 0.0]], 0.0)
    list(format_rows({"id": twin.ego_velocity}))
