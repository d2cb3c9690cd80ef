"""Frames from a webcam or a network stream. Only the newest is kept, so a slow consumer never falls behind."""

from __future__ import annotations

import itertools
import logging
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import av

from mottrack.errors import InputError, without_secrets
from mottrack.formats.video.container import ANY_METADATA, decoded, has_timestamps
from mottrack.formats.video.stream_clock import Arrival, StreamClock
from mottrack.picture import Picture

_TIMEOUT_S, _RETRY_S = 5.0, 0.5
_SEGMENT_TIMEOUT_S = 30.0  # HLS is silent for a whole segment at a time, and starts three segments back
_AWAITED_S = 0.002  # a packet that lies in a buffer comes sooner
_BACKLOG_S = 1.0  # the frames that FFmpeg has gathered while opening are passed within this
_RATE_FRAMES, _RATE_S = 4, 0.4  # over which the rate of a camera without a clock is measured, at the least
_PACE = 0.9  # a burst is played this much faster than it was taken, so that no lag builds up
_LEAVING_S = 1.0  # the wait for a reader that may be stuck in the network, and is a daemon anyway
Arrivals = Generator[tuple[Picture, Arrival], None, None]


class Stream:
    """Use it in a `with` block. fps: replaces the stream's own clock. damaged: counts the frames that were skipped."""

    def __init__(self, address: str, reconnect_s: float, fps: float | None = None) -> None:
        self._address = re.sub(r"^\w+(?=://)", lambda scheme: scheme[0].lower(), address)
        self._reconnect_s, self._given_fps = reconnect_s, fps
        self.name = without_secrets(address)
        self.fps, self.damaged = fps or 30.0, 0
        self._clock, self._count, self._last = StreamClock(), 0, Arrival(None, 0.0, False)
        self._changed, self._stopping = threading.Condition(), threading.Event()
        self._newest: tuple[int, Picture] | None = None
        self._failure: Exception | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)

    def __enter__(self) -> Stream:
        # macOS lets only the main thread ask for the use of a camera.
        self._camera = None if "://" in self._address else self._open_camera()
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._reader.join(_LEAVING_S)

    def take(self, patience_s: float | None = None) -> tuple[int, Picture] | None:
        """The newest frame's number, from 0, and its picture; or None if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._failure, patience_s)
            newest, self._newest = self._newest, None
            self._changed.notify_all()
        if newest is None and self._failure is not None:
            raise self._failure
        return newest

    def _read(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:  # for the consumer's thread to raise
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _keep_connected(self) -> None:
        while not self._stopping.is_set():
            cause, count_before = "the stream ended", self._count
            try:
                with closing(self._network_frames() if "://" in self._address else self._camera_frames()) as arrivals:
                    for picture, arrival in arrivals:
                        self._offer(picture, arrival)
                        if self._stopping.is_set():
                            return
            except (av.FFmpegError, OSError) as error:
                cause = (error.strerror or str(error)).lower()  # the error's own text would quote the address
            if not self._count:
                raise InputError(self.name, None, f"cannot be opened: {cause}")
            if time.monotonic() - self._last.at_s >= self._reconnect_s:
                raise InputError(self.name, None, f"was lost, and did not return in {self._reconnect_s:g} s: {cause}")
            if self._count > count_before:
                logging.getLogger("mottrack").warning("%s was lost (%s); reconnecting.", self.name, cause)
            self._stopping.wait(_RETRY_S)

    def _offer(self, picture: Picture, arrival: Arrival) -> None:
        was_credible = self._clock.speed is None
        picture.time_s = self._clock.time_of(arrival)
        if was_credible and self._clock.speed is not None:
            warning = "The clock of %s runs at %.2g times the true speed, so frames are now timed by their arrival."
            logging.getLogger("mottrack").warning(warning, self.name, self._clock.speed)
        with self._changed:
            if not arrival.was_awaited and arrival.stamp_s is not None:  # a burst, as of HLS, is no lag
                turn_s = self._last.at_s + _PACE / self.fps - time.monotonic()
                self._changed.wait_for(lambda: self._newest is None, max(turn_s, 0))
            self._newest, self._last = (self._count, picture), arrival._replace(at_s=time.monotonic())
            self._count += 1
            self._changed.notify_all()

    def _network_frames(self) -> Arrivals:
        options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"}
        timeout_s = _SEGMENT_TIMEOUT_S if ".m3u8" in self._address.lower() else _TIMEOUT_S
        with av.open(self._address, options=options, timeout=timeout_s, **ANY_METADATA) as container:
            if not container.streams.video:
                raise OSError("it has no video")
            if container.duration and not self._address.startswith("rtsp"):  # it would arrive at once
                raise OSError("it is a file, not a live stream; download it first")
            stream = container.streams.video[0]
            frames = self._decode(container, stream)
            if container.format.name == "hls":  # its clock goes on, and it sends its last segments again
                seen_s = self._last.stamp_s
                frames = itertools.dropwhile(lambda each: _is_repeat(each[1], seen_s), frames)
            else:
                self._clock.restart()
                frames = _without_backlog(frames) if self._count else frames  # or the outage would seem longer
            if self._given_fps:
                frames = _stamped_at(self._given_fps, frames)
            elif not has_timestamps(container):
                frames = self._timed_by_arrival(frames)
            elif 0 < (rate := float(stream.average_rate or stream.guessed_rate or 0)) <= 1000:
                self.fps = rate
            for frame, arrival in frames:
                yield Picture.from_frame(frame), arrival

    def _decode(self, container: Any, stream: Any) -> Iterator[tuple[av.VideoFrame, Arrival]]:
        asked_s, was_awaited = time.monotonic(), False
        for packet in container.demux(stream):
            at_s = time.monotonic()
            was_awaited |= at_s - asked_s > _AWAITED_S
            frames = decoded(stream, packet)
            self.damaged += frames is None and self._count > 0  # before the first key frame, it is no damage
            for frame in frames or ():
                if frame.is_corrupt:
                    self.damaged += 1
                else:
                    yield frame, Arrival(None if frame.pts is None else frame.time, at_s, was_awaited)
                was_awaited = False
            asked_s = time.monotonic()

    def _timed_by_arrival(self, frames: Iterator[tuple[Any, Arrival]]) -> Iterator[tuple[Any, Arrival]]:
        """The first connection measures the rate."""
        frames = frames if self._count else _without_backlog(frames)
        opening: list[tuple[Any, Arrival]] = []
        for frame, arrival in frames if self._count == 0 else ():
            opening.append((frame, arrival))
            if len(opening) >= _RATE_FRAMES and (span_s := arrival.at_s - opening[0][1].at_s) >= _RATE_S:
                self.fps = (len(opening) - 1) / span_s
                break
        for frame, arrival in itertools.chain(opening[-1:], frames):
            yield frame, arrival._replace(stamp_s=None)

    def _open_camera(self) -> Any:
        import cv2

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        camera = cv2.VideoCapture(int(self._address) if self._address.isdecimal() else self._address)
        self.fps = self._given_fps or max(camera.get(cv2.CAP_PROP_FPS), 0) or self.fps
        return camera

    def _camera_frames(self) -> Arrivals:
        """Timed by their arrival, since a webcam slows down in poor light whatever rate it states."""
        camera, self._camera = self._camera or self._open_camera(), None
        try:
            while (read := camera.read())[0]:
                arrival = Arrival(None, time.monotonic(), True)
                yield Picture.from_bgr(read[1]), arrival
        finally:
            camera.release()
        raise OSError("no camera answers")


def _without_backlog(frames: Iterator[tuple[Any, Arrival]]) -> Iterator[tuple[Any, Arrival]]:
    """The frames that piled up while connecting have no true times of arrival."""
    ends_s = time.monotonic() + _BACKLOG_S
    return itertools.dropwhile(lambda each: not each[1].was_awaited and each[1].at_s < ends_s, frames)


def _is_repeat(arrival: Arrival, seen_s: float | None) -> bool:
    return seen_s is not None and arrival.stamp_s is not None and 0 <= seen_s - arrival.stamp_s < _SEGMENT_TIMEOUT_S


def _stamped_at(fps: float, frames: Iterator[tuple[Any, Arrival]]) -> Iterator[tuple[Any, Arrival]]:
    return ((frame, arrival._replace(stamp_s=count / fps)) for count, (frame, arrival) in enumerate(frames))
