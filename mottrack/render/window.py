"""A window that shows the overlay as it is drawn.

It runs in a process of its own: on Linux, PyAV and OpenCV each bundle a libxcb, and with both loaded OpenCV's window
hangs. Without a display it would also abort the process that tracks.
"""

from __future__ import annotations

import os
import struct
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mottrack.errors import SettingsError

if TYPE_CHECKING:
    from mottrack.picture import Picture

_TITLE, _LARGEST = "mottrack", (1600, 900)
_HEADER = struct.Struct("<II")  # height and width, before each image's bytes


class Window:
    """paced: wait for each picture's time, as a file must; a live source has its own pace."""

    def __init__(self, paced: bool) -> None:
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise SettingsError("--show needs a display, and there is none; use --overlay")
        self._paced, self._began, self.is_open = paced, 0.0, True
        self._viewer: subprocess.Popen[bytes] | None = None

    def show(self, picture: Picture) -> None:
        if not self.is_open:
            return
        if self._viewer is None:
            self._viewer = subprocess.Popen(
                [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        elif self._paced:
            self._began = self._began or time.monotonic() - picture.time_s
            time.sleep(max(0.0, self._began + picture.time_s - time.monotonic()))
        image, scale = picture.to_bgr(), min(np.divide(_LARGEST, picture.size))
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        assert self._viewer.stdin is not None
        try:
            self._viewer.stdin.write(_HEADER.pack(*image.shape[:2]) + image.tobytes())
            self._viewer.stdin.flush()
        except OSError:
            self.close()
            if self._viewer.returncode:
                raise SettingsError(
                    "--show cannot open a window; it needs a display, and an OpenCV that is not headless"
                ) from None

    def close(self) -> None:
        self.is_open = False
        if self._viewer is not None:
            with suppress(OSError), self._viewer:  # closing its input ends it
                pass
            self._viewer.wait()


def _view() -> None:
    """Show the images on standard input, until they end or the user closes the window."""
    while len(header := sys.stdin.buffer.read(_HEADER.size)) == _HEADER.size:
        height, width = _HEADER.unpack(header)
        cv2.namedWindow(_TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
        cv2.imshow(_TITLE, np.frombuffer(sys.stdin.buffer.read(3 * height * width), np.uint8).reshape(height, width, 3))
        if cv2.waitKey(1) & 0xFF in b"qQ\x1b" or cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) < 1:
            return


if __name__ == "__main__":
    _view()
