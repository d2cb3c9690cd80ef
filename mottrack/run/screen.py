"""Where a run's pictures go: the one place that writes a video, or shows one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from mottrack.formats.outputs import Outputs
from mottrack.picture import Picture

if TYPE_CHECKING:
    from mottrack.formats.video.writer import VideoWriter
    from mottrack.render.window import Window


class Screen:
    """A video file, a window, both or neither. Make it before the work, so that a bad name costs none.

    PyAV and OpenCV are imported only if they are needed.
    """

    def __init__(self, outputs: Outputs, path: Path | None, *, show: bool = False) -> None:
        self._path, self._live = path, outputs.is_live
        self._window: Window | None = None
        self._writer: VideoWriter | None = None
        if path is not None:
            from mottrack.formats.video.writer import check_video_name

            check_video_name(path)
            self._path = outputs.growing(path)
        if show:
            from mottrack.render import window

            self._window = window.Window(paced=not self._live)

    @property
    def is_used(self) -> bool:
        return self._path is not None or self._window is not None

    @property
    def was_closed(self) -> bool:
        """Whether the user has closed its window."""
        return self._window is not None and not self._window.is_open

    @contextmanager
    def opened(self, fps: float, pixel_aspect: Fraction | None = None, small: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            if self._window is not None:
                stack.callback(self._window.close)
            if self._path is not None:
                from mottrack.formats.video import writer

                self._writer = writer.VideoWriter(
                    self._path, fps, pixel_aspect=pixel_aspect, small=small, live=self._live
                )
                stack.enter_context(self._writer)
            yield

    def show(self, picture: Picture) -> None:
        """The caller must then leave the picture alone."""
        if self._window is not None:
            self._window.show(picture)
        if self._writer is not None:
            self._writer.write(picture)

    def play(
        self, pictures: Iterable[Picture], fps: float, pixel_aspect: Fraction | None = None, small: bool = False
    ) -> None:
        """Show a finished run. Closing the window ends it, unless a file is being written too."""
        with self.opened(fps, pixel_aspect, small):
            for picture in pictures:
                self.show(picture)
                if self.was_closed and self._path is None:
                    break
