"""Frames from a video file or a folder of images. A damaged frame keeps its place, and a neighbour stands in for it."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from mottrack.errors import CutOffError, InputError
from mottrack.formats.folders import IMAGE_SUFFIXES, find_footage, list_files
from mottrack.formats.inputs import note_input
from mottrack.formats.sequences import find_sequence_info, listed
from mottrack.formats.text import read_bytes
from mottrack.formats.video.container import check_size, decoded, opened
from mottrack.formats.video.timeline import Timeline, filled_packets, read_timeline
from mottrack.picture import Picture
from mottrack.report import Report, plural

_READ_AHEAD = 3
_MOST_LOST_AT_END = 32  # frames, as one bad packet can take along those in the decoder's threads; more is a cut
Decoded = Iterator[tuple[int, Callable[[], Picture]]]  # each sound frame's number, and a maker of its picture


@dataclass(eq=False)
class Video:
    """size: upright width and height. times_s: (frames,) from 0. images: those of a folder.

    damaged: the frames found missing so far. remarks: on other faults.
    end: the number of frames that can be read, and cut_off: why no more can, if the video has more.
    """

    path: Path
    size: tuple[int, int]
    fps: float
    times_s: np.ndarray
    sound_frames: Callable[[int], Decoded]  # from the given frame on, or from a little before it
    images: list[Path] = field(default_factory=list)
    pixel_aspect: Fraction | None = None
    damaged: set[int] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    cut_off: str = ""

    def __post_init__(self) -> None:
        self.end, self._has_warned = len(self), False

    def __len__(self) -> int:
        return len(self.times_s)

    def decode(self, first: int = 0) -> Iterator[Picture]:
        """A picture for every frame from `first` on, with its time and at the video's size."""
        for frame, picture in enumerate(self._without_gaps(first), first):
            picture.time_s = float(self.times_s[frame])
            if (fitted := picture.fitted(self.size)) is None:
                self._cut(frame, "changes its shape from {}x{} to {}x{} px".format(*self.size, *picture.size))
                return
            if fitted is not picture:
                self._remark(
                    "changes its size to {}x{} px, which was scaled to {}x{}".format(*picture.size, *self.size)
                )
            fitted.is_stand_in = picture.is_stand_in
            yield fitted

    def _without_gaps(self, due: int) -> Iterator[Picture]:
        latest = None
        for frame, make_picture in self.sound_frames(due):
            if due <= frame < len(self):
                yield from self._stand_ins(range(due, frame), latest or make_picture)
                yield make_picture()
                due, latest = frame + 1, make_picture
        if latest is None or len(self) - due > _MOST_LOST_AT_END:
            self._cut(due, "is damaged to its end")
        else:
            yield from self._stand_ins(range(due, len(self)), latest)

    def _stand_ins(self, frames: range, make_picture: Callable[[], Picture]) -> Iterator[Picture]:
        for frame in frames:
            if not self._has_warned:
                self._has_warned = True
                logging.getLogger("mottrack").warning("%s is damaged at frame %d; going on.", self.path, frame + 1)
            self.damaged.add(frame)
            picture = make_picture()
            picture.is_stand_in = True
            yield picture

    def _cut(self, frame: int, cause: str) -> None:
        self.end, self.cut_off = frame, cause

    def _remark(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)

    def pictures(self, first: int = 0) -> Iterator[Picture]:
        """As `decode`, in another thread while the caller works."""
        source = self.decode(first)
        with ThreadPoolExecutor(1) as decoder:
            coming = [decoder.submit(next, source, None) for _ in range(_READ_AHEAD)]
            while (picture := coming.pop(0).result()) is not None:
                coming.append(decoder.submit(next, source, None))
                yield picture

    def tell(self, report: Report, frames: range | None = None) -> None:
        """Report the faults that were met in these frames. If the video ends before them, the run is partial."""
        frames = range(len(self)) if frames is None else frames
        report.notes += [f"{self.path.name} {remark}." for remark in self.remarks]
        if damaged := sorted(frame + 1 for frame in self.damaged if frame in frames):
            count = plural(len(damaged), "damaged frame")
            report.notes.append(f"{self.path.name} has {count}, whose pictures were skipped: {_in_runs(damaged)}.")
            report.add_result("", count)
        if self.cut_off and (frames.stop > self.end or frames.stop == len(self)):
            cause = f"{self.cut_off} after {plural(self.end, 'frame')}; the results up to there are named partial"
            report.stopped_by = CutOffError(self.path, None, cause)


def _in_runs(numbers: list[int]) -> str:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return listed(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def open_video(path: Path, fps: float | None = None) -> Video:
    """A video file, a folder of images or a MOTChallenge sequence folder. `fps` replaces the file's own timing."""
    if not path.exists():
        raise InputError(path, None, "no such file or directory")
    if not path.is_dir():
        return _open_file(path, fps)
    if (footage := find_footage(path)) is None:
        raise InputError(path, None, f"has no images ({', '.join(IMAGE_SUFFIXES)})")
    if fps is None and (info := find_sequence_info(footage)):
        fps = info.fps
    return (
        _open_images(path, list_files(footage, IMAGE_SUFFIXES), fps) if footage.is_dir() else _open_file(footage, fps)
    )


def _open_file(path: Path, fps: float | None) -> Video:
    note_input(path)
    timeline = read_timeline(path)
    count = len(timeline.times_s)
    if fps is None and timeline.fps is None and count > 1:
        raise InputError(path, None, "holds neither times nor a frame rate; give the rate with --fps")
    return Video(
        path,
        timeline.size,
        fps or timeline.fps or 1.0,
        timeline.times_s if fps is None else np.arange(count) / fps,
        partial(_decode_file, path, timeline),
        pixel_aspect=timeline.pixel_aspect,
        damaged=set(timeline.lost.tolist()),
        remarks=timeline.remarks,
        cut_off="is cut off" if timeline.is_cut_off else "",
    )


def _decode_file(path: Path, timeline: Timeline, first: int) -> Decoded:
    numbers, keys = timeline.frame_of_packet, timeline.key_packets
    start = int(keys[numbers[keys] <= first].max(initial=0)) if first else 0
    due, lost = 0, set(timeline.lost.tolist())
    with opened(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        packets = itertools.islice(filled_packets(container, stream), start, len(numbers))
        for index, packet in enumerate(itertools.chain(packets, [None]), start):
            if packet is not None:
                packet.pts = int(numbers[index])  # the decoder hands it on to the frame
            frames = decoded(stream, packet)
            if frames is None and due and not timeline.is_exact:
                due += 1
            for frame in frames or ():
                while due in lost:
                    due += 1
                stamped = due if frame.pts is None else frame.pts
                number = stamped if timeline.is_exact else max(stamped, due) if frame.key_frame else due
                due = number + 1
                if not frame.is_corrupt:
                    yield number, partial(Picture.from_frame, frame)


def _open_images(folder: Path, files: list[Path], fps: float | None) -> Video:
    if fps is None:
        raise InputError(folder, None, "images have no frame rate; give it with --fps")
    for file in files:
        note_input(file)
    if (first := next(_decode_images(files, 0), None)) is None:
        raise InputError(files[0], None, "is not an image, or is cut off")
    return Video(folder, first[1]().size, fps, np.arange(len(files)) / fps, partial(_decode_images, files), files)


def _decode_images(files: list[Path], first: int) -> Decoded:
    import cv2

    for frame, path in enumerate(files[first:], first):
        try:
            image = cv2.imdecode(np.frombuffer(read_bytes(path), np.uint8), cv2.IMREAD_COLOR)
        except (cv2.error, InputError):
            continue
        if image is not None:
            check_size(path, image.shape[1], image.shape[0])
            yield frame, partial(Picture.from_bgr, image)
