"""Which frames a video file has, and when each was taken. It is read from the packets, without decoding them all."""

from __future__ import annotations

import mmap
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from mottrack.errors import InputError
from mottrack.formats.timing import steadied, usual_step
from mottrack.formats.video.container import decoded, has_timestamps, opened
from mottrack.picture import Picture

_PACKET = np.dtype(
    [("pts", "f8"), ("dts", "f8"), ("duration", "f8"), ("place", "i8"), ("key", "?"), ("shown", "?"), ("corrupt", "?")]
)
_FIELD_SHARE = 0.75  # of a frame's time; a packet that follows sooner is its second field
_STEADY_SHARE, _STEADY_SLACK = 0.9, 0.25  # in a steady video, this many steps are this near to the usual one
_RATE_SLACK = 0.05  # between the rate that a file states and the one that its times show
_FRAGMENT_HEADER = b"\0\0\0\x10mfhd"
_MOST_LOST = 10  # frames for each that is there; a longer gap is a pause in the recording


@dataclass(frozen=True, eq=False)
class Timeline:
    """times_s: (frames,) from 0. fps: None if the file holds no times, which are then made up.

    frame_of_packet: (packets,) -1 for one that is not shown. key_packets: those at which decoding can begin.
    is_exact: if not, packets are stamped in the order of decoding, and only a key frame has its own number.
    lost: the frames that have no packet. is_cut_off: the file promises more. remarks: on other faults.
    """

    size: tuple[int, int]
    pixel_aspect: Fraction | None
    times_s: np.ndarray
    fps: float | None
    frame_of_packet: np.ndarray
    key_packets: np.ndarray
    is_exact: bool
    lost: np.ndarray
    is_cut_off: bool
    remarks: list[str]


def read_timeline(path: Path) -> Timeline:
    with opened(path) as (container, stream):
        first_packet, first = _first_frame(path, container, stream)
        size, pixel_aspect = Picture.from_frame(first).size, stream.sample_aspect_ratio
        if pixel_aspect and round(first.rotation / 90) % 2:
            pixel_aspect = 1 / pixel_aspect
        codec = stream.codec_context
        reorders, codec_fps = codec.has_b_frames, float(codec.framerate or 0)
        may_have_fields = first.interlaced_frame and codec.name == "h264" and codec_fps > 0
    with opened(path) as (container, stream):
        packets, is_whole, is_damaged = _read_packets(container, stream)
        is_stamped = has_timestamps(container)
        stated_fps = float((stream.average_rate or stream.guessed_rate or 0) if is_stamped else codec_fps)
        clock_faults = Counter[str]()
        stamps_s = _stamps_s(packets, container, stream, stated_fps, clock_faults)
        is_cut_off = not is_whole or _falls_short(packets, stamps_s, stream, stated_fps)
        is_cut_off = is_cut_off or ("mp4" in container.format.name and _has_lost_fragments(path, container))

    # A capture that begins between key frames begins, for us, with the first frame that can be decoded.
    begins_cleanly = packets["key"][0] and packets["shown"][0]
    start_s = min(stamps_s[0], stamps_s[first_packet]) if begins_cleanly else stamps_s[first_packet]
    shown = packets["shown"] & (stamps_s >= start_s)
    times_s = np.sort(stamps_s[shown])
    if may_have_fields:
        times_s = _without_second_fields(times_s, 1 / codec_fps)
    lost_s = _gap_times(times_s)
    remarks = _remarks(len(lost_s), is_damaged, clock_faults)
    lost_s = lost_s if is_damaged else lost_s[:0]
    times_s = np.sort(np.concatenate([times_s, lost_s]))
    return Timeline(
        size=size,
        pixel_aspect=pixel_aspect,
        times_s=times_s - times_s[0],
        fps=_frame_rate(times_s, stated_fps) if is_stamped or stated_fps else None,
        frame_of_packet=np.where(shown, np.searchsorted(times_s, stamps_s, "right") - 1, -1),
        key_packets=np.flatnonzero(packets["key"] & shown),
        is_exact=not reorders or bool((np.diff(stamps_s) < 0).any()),
        lost=np.searchsorted(times_s, lost_s),
        is_cut_off=is_cut_off,
        remarks=remarks,
    )


def filled_packets(container: Any, stream: Any) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(stream) if packet.size)


def _first_frame(path: Path, container: Any, stream: Any) -> tuple[int, av.VideoFrame]:
    """The first that can be decoded, with the index of its packet."""
    for index, packet in enumerate(filled_packets(container, stream)):
        packet.pts = index
        if frames := decoded(stream, packet):
            return frames[0].pts or 0, frames[0]
    if frames := decoded(stream, None):
        return frames[0].pts or 0, frames[0]
    raise InputError(path, None, "has no frames that can be decoded")


@contextmanager
def _ffmpeg_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Only its log tells that a demuxer has skipped damaged bytes."""
    level, skips_repeats = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as messages:
            yield messages
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skips_repeats)


def _read_packets(container: Any, stream: Any) -> tuple[np.ndarray, bool, bool]:
    """The packets, whether the end was reached, and whether bytes were damaged on the way."""
    rows, is_whole = [], True
    with _ffmpeg_errors() as messages:
        try:
            for packet in filled_packets(container, stream):
                flags = packet.is_keyframe, not packet.is_discard, packet.is_corrupt
                rows.append((packet.pts, packet.dts, packet.duration, packet.pos or 0, *flags))
        except av.FFmpegError:
            is_whole = False
    packets = np.array(rows, _PACKET)
    is_damaged = packets["corrupt"].any() or any(name == container.format.name for _, name, _ in messages)
    if container.format.name == "avi":
        is_damaged |= _restamp_by_index(packets, stream)
    return packets, is_whole, bool(is_damaged)


def _restamp_by_index(packets: np.ndarray, stream: Any) -> bool:
    """AVI's times count its chunks, so after damaged ones they run early. Its index knows. Returns whether they did."""
    entries = np.array([(entry.pos, entry.timestamp) for entry in stream.index_entries]).reshape(-1, 2)
    entries = entries[np.argsort(entries[:, 0], kind="stable")]
    if len(entries) <= len(packets):
        return False
    packets["pts"] = packets["dts"] = entries[np.searchsorted(entries[:, 0], packets["place"], "right") - 1, 1]
    return True


def _stamps_s(packets: np.ndarray, container: Any, stream: Any, fps: float, faults: Counter[str]) -> np.ndarray:
    """Each packet's time of showing or, failing that, of decoding."""
    stamps, tick_s = packets["pts"], float(stream.time_base)
    if av.format.Flags.ts_discont in av.format.Flags(container.format.flags) and np.isfinite(packets["dts"]).all():
        # In a transport stream the clock starts again where a camera did, or where files were joined.
        steady = steadied(packets["dts"], faults)
        known = np.flatnonzero(np.isfinite(steady))
        stamps = stamps - packets["dts"] + np.interp(np.arange(len(steady)), known, steady[known])
    if np.isfinite(stamps).all() and len(np.unique(stamps)) == len(stamps):
        return stamps * tick_s
    if (packets["duration"] > 0).all():
        return (np.cumsum(packets["duration"]) - packets["duration"]) * tick_s
    return np.arange(len(packets)) / (fps or 1)


def _falls_short(packets: np.ndarray, stamps_s: np.ndarray, stream: Any, fps: float) -> bool:
    found = max(len(packets), (stamps_s.max() if not stream.frames else np.ptp(stamps_s)) * fps + 1)
    if stream.frames:
        return bool(packets["corrupt"][-1] or found < stream.frames - 1)
    # Matroska has no frame count, but tags each stream with its length.
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return tag is not None and found < (3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3]) - 1) * fps


def _has_lost_fragments(path: Path, container: Any) -> bool:
    """A fragmented MP4 states no length, and FFmpeg takes a damaged fragment for its end."""
    entries = [stream.index_entries for stream in container.streams]
    end = max((each[len(each) - 1].pos + each[len(each) - 1].size for each in entries if len(each)), default=0)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return end > 0 and (end > len(data) or data.find(_FRAGMENT_HEADER, end) >= 0)


def _without_second_fields(times_s: np.ndarray, frame_s: float) -> np.ndarray:
    """Camcorders code some or all interlaced frames as two packets."""
    kept: list[float] = []
    for time_s in times_s.tolist():
        if not kept or time_s - kept[-1] > _FIELD_SHARE * frame_s:
            kept.append(time_s)
    return np.array(kept)


def _gap_times(times_s: np.ndarray) -> np.ndarray:
    """When a steady video's missing frames were due. One with a variable rate has none."""
    steps_s, usual_s = np.diff(times_s), usual_step(times_s)
    is_usual = abs(steps_s - usual_s) <= _STEADY_SLACK * usual_s
    if not len(steps_s) or is_usual.mean() < _STEADY_SHARE:
        return np.empty(0)
    counts = np.round(steps_s / steps_s[is_usual].mean())  # the mean is free of the stamps' rounding
    gaps = np.flatnonzero((counts > 1) & (counts < _MOST_LOST * len(times_s)))
    due_s = [np.linspace(times_s[gap], times_s[gap + 1], int(counts[gap]) + 1)[1:-1] for gap in gaps]
    return np.concatenate([np.empty(0), *due_s])


def _remarks(gap_frames: int, is_damaged: bool, clock_faults: Counter[str]) -> list[str]:
    remarks = ["has a clock that starts again; its times were made to go on"] if clock_faults else []
    if is_damaged and not gap_frames:
        remarks.append("has damaged packets, so frames may be missing")
    if gap_frames and not is_damaged:
        remarks.append(f"has gaps in its times, where {gap_frames:,} frames were dropped or lost")
    return remarks


def _frame_rate(times_s: np.ndarray, stated_fps: float) -> float:
    """The stated rate if the times bear it out. Some files state their fields' rate, or their clock's."""
    if len(times_s) < 2:
        return stated_fps or 1.0
    mean_fps = (len(times_s) - 1) / float(times_s[-1] - times_s[0])
    is_borne_out = any(abs(stated_fps / fps - 1) < _RATE_SLACK for fps in (mean_fps, 1 / usual_step(times_s)))
    return stated_fps if is_borne_out else mean_fps
