"""`count`: lines and zones, on any tracker's finished tracks."""

from __future__ import annotations

import copy
from typing import Any, Unpack

from mottrack.api.files import as_source
from mottrack.api.result import TrackResult
from mottrack.api.settings import CountTracksSettings
from mottrack.counting.counts import Counts
from mottrack.counting.ground import speeds_mps
from mottrack.counting.settings import NOTHING_TO_COUNT
from mottrack.errors import SettingsError
from mottrack.formats.boxes.footage import Footage
from mottrack.formats.inputs import noting_inputs
from mottrack.formats.outputs import Outputs
from mottrack.formats.tracks.read import log_of_rows, read_track_rows
from mottrack.formats.tracks.write import kind_of
from mottrack.keywords import CountTracksKeywords
from mottrack.report import Progress, Report, no_progress, plural
from mottrack.run.records import Records
from mottrack.run.screen import Screen
from mottrack.settings import build, spells_out


@spells_out(CountTracksSettings)
def count(tracks: Any, **settings: Unpack[CountTracksKeywords]) -> Counts:
    """Do what `mottrack count` does, and return the counts with their events.

    tracks: a `TrackLog`, a file in any layout, or a DataFrame. Tracks with positions are counted in metres.
    """
    return run_count(as_source(tracks), build(CountTracksSettings, settings), no_progress).unless_stopped().counts


@noting_inputs()
def run_count(tracks: Any, settings: CountTracksSettings, progress: Progress) -> TrackResult:
    counting, view = settings.counting, settings.view
    if not (counting.counts or view.snapshot or view.ground_point):
        raise SettingsError(NOTHING_TO_COUNT)
    footage = Footage(settings.video, settings.fps, settings.reading.image_size, tracks)
    rows = read_track_rows(tracks, settings.reading, footage, settings.units)
    timing, video = footage.timing(rows), footage.video
    log = log_of_rows(rows, timing.times_of(rows.frames)).with_track_classes()
    part = timing.frames_between(settings.span.start, settings.span.end)
    earlier, log = log.take(log.frames < part.start), log.take((log.frames >= part.start) & (log.frames < part.stop))
    if log.positions is not None and (video or view.ground_point):
        raise SettingsError(
            "--video and --ground-point go with lines in pixels, and these tracks have positions; add --units px"
        )
    if log.positions is not None and log.velocities is not None:
        log = log.replace(extras={**log.extras, "speed_mps": speeds_mps(log)})
    report = Report([f"Read {plural(log.track_count, 'track')} as {rows.reading}."])
    with Outputs(report) as outputs:
        records = Records(outputs, settings.output, kind_of(log), counting, timing.fps, view.ground_point)
        screen = Screen(outputs, settings.overlay)
        log = records.measured(log, causal=False)
        if records.counter is not None and len(earlier):  # so that a crossing at the cut counts once
            before = copy.deepcopy(records.counter)
            before.add_rows(earlier, set(log.ids.tolist()))
            records.counter.go_on_from(before.watched(), timing.span_s(part)[0], part.start)
        counts = records.add_run(log, timing, part, report)
        if video is not None:
            from mottrack.run.pictures.video import annotated, write_snapshot

            if view.snapshot:
                write_snapshot(outputs.reserve(view.snapshot), next(video.decode(part.start)), counting.where, view)
            if screen.is_used:
                screen.play(
                    annotated(video, log, counting.where, counts.events, progress, part=part),
                    video.fps,
                    video.pixel_aspect,
                )
        footage.tell(report, part)
    return TrackResult.of(log, report, counts)
