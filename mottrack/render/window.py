"""A window that shows the overlay as it is drawn."""

from __future__ import annotations

import os
import sys
import time

import cv2

from mottrack.errors import SettingsError
from mottrack.picture import Picture

_TITLE = "mottrack"


class Window:
    """paced: wait for each picture's time, as a file must; a live source has its own pace."""

    def __init__(self, paced: bool) -> None:
        # Without a display, OpenCV's Qt window would abort the whole process.
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise SettingsError("--show needs a display, and there is none; use --overlay")
        self._paced, self._began, self.is_open = paced, 0.0, True

    def show(self, picture: Picture) -> None:
        if not self.is_open:
            return
        if not self._began:
            try:
                cv2.namedWindow(_TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
            except cv2.error:
                raise SettingsError("--show needs opencv-python, and a headless build has replaced it") from None
            scale = min(1.0, 1280 / picture.size[0], 800 / picture.size[1])
            cv2.resizeWindow(_TITLE, round(scale * picture.size[0]), round(scale * picture.size[1]))
            self._began = time.monotonic() - picture.time_s
        cv2.imshow(_TITLE, picture.to_bgr())
        wait_s = self._began + picture.time_s - time.monotonic() if self._paced else 0
        key = cv2.waitKey(max(1, round(1000 * wait_s))) & 0xFF
        if key in (ord("q"), ord("Q"), 27) or cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) < 1:
            self.close()

    def close(self) -> None:
        if self._began and self.is_open:
            cv2.destroyAllWindows()
        self.is_open = False
