"""Frames from a webcam or a network stream. Only the newest is kept, so a slow consumer never falls behind."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing

import av

from mottrack.errors import InputError, without_secrets
from mottrack.formats.video.read import ANY_METADATA
from mottrack.picture import Picture

_TIMEOUT_S, _RETRY_S = 5.0, 0.5
_MOST_DRIFT_S = 2.0  # between a stream's clock and ours, before ours is believed


class Stream:
    """Use it in a `with` block. Times count from the first frame, and run on across a dropped connection."""

    def __init__(self, address: str, reconnect_s: float) -> None:
        self._address, self._reconnect_s = address, reconnect_s
        self.name = without_secrets(address)
        self.fps, self.reconnections = 30.0, 0
        self._arrived, self._stopping = threading.Condition(), threading.Event()
        self._newest: tuple[int, Picture] | None = None
        self._failure: Exception | None = None
        self._reader = threading.Thread(target=self._read, daemon=True)

    def __enter__(self) -> Stream:
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._reader.join(2 * _TIMEOUT_S)

    def __iter__(self) -> Iterator[tuple[int, Picture]]:
        """Each frame's number, from 0, and its picture. Dropped frames leave their numbers out."""
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._newest or self._failure)
                newest, self._newest = self._newest, None
            if newest is None:
                assert self._failure is not None
                raise self._failure
            yield newest

    def _read(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:  # for the consumer's thread to raise
            with self._arrived:
                self._failure = error
                self._arrived.notify()

    def _keep_connected(self) -> None:
        count, began, arrived, last_s = 0, 0.0, 0.0, -1.0
        while not self._stopping.is_set():
            cause, offset_s = "the stream ended", None
            try:
                with closing(self._connect()) as source:
                    for picture in source:
                        arrived = time.monotonic()
                        began = began or arrived
                        if offset_s is None and count:
                            self.reconnections += 1
                        if offset_s is None or picture.time_s + offset_s < arrived - began - _MOST_DRIFT_S:
                            offset_s = arrived - began - picture.time_s
                        picture.time_s = last_s = max(picture.time_s + offset_s, last_s + 1e-3)
                        with self._arrived:
                            self._newest, count = (count, picture), count + 1
                            self._arrived.notify()
                        if self._stopping.is_set():
                            return
            except (av.FFmpegError, OSError) as error:
                cause = (error.strerror or str(error)).lower()  # the error's own text would quote the address
            if not count:
                raise InputError(self.name, None, f"cannot be opened: {cause}")
            if time.monotonic() - arrived >= self._reconnect_s:
                raise InputError(self.name, None, f"was lost, and did not return in {self._reconnect_s:g} s: {cause}")
            if offset_s is not None:
                logging.getLogger("mottrack").warning("%s was lost (%s); reconnecting.", self.name, cause)
            self._stopping.wait(_RETRY_S)

    def _connect(self) -> Generator[Picture, None, None]:
        if "://" not in self._address:
            yield from self._connect_camera()
            return
        options = {"rtsp_transport": "tcp", "analyzeduration": "500000"}
        address = re.sub(r"^\w+", lambda scheme: scheme[0].lower(), self._address)
        with av.open(address, options=options, timeout=_TIMEOUT_S, **ANY_METADATA) as container:
            if not container.streams.video:
                raise OSError("it has no video")
            stream = container.streams.video[0]
            if container.duration and not address.startswith("rtsp"):  # it would arrive at once, and be dropped
                raise OSError("it is a file, not a live stream; download it first")
            rate = float(stream.average_rate or stream.guessed_rate or 0)
            self.fps = rate if 0 < rate <= 1000 else self.fps
            for index, frame in enumerate(container.decode(stream)):
                yield Picture.from_frame(frame, index / self.fps if frame.pts is None else frame.time)

    def _connect_camera(self) -> Iterator[Picture]:
        import cv2

        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        camera = cv2.VideoCapture(int(self._address) if self._address.isdecimal() else self._address)
        try:
            self.fps = max(camera.get(cv2.CAP_PROP_FPS), 0) or self.fps
            while (read := camera.read())[0]:
                yield Picture.from_bgr(read[1], time.monotonic())
        finally:
            camera.release()
        raise OSError("no camera answers")
