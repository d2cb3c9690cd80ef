"""A live run's outputs."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import filelock

from mottrack.formats.outputs import Output, Outputs, dated, in_use, is_stream, lock_path, remove_stale_drafts
from mottrack.report import Report
from mottrack.signals import holding_signals


class LiveOutputs(Outputs):
    """No other run may write these outputs meanwhile, and earlier files of their names are kept."""

    is_live = True

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._has_begun = False

    def growing(self, path: Path) -> Path:
        """It is written where it belongs, so that it survives any end of the run. Open it only after `begin`."""
        return self._add(path).name

    def _claim(self, output: Output) -> None:
        lock = filelock.FileLock(lock_path(output.destination), timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise in_use(output) from None
        self._cleanup.callback(_unlock, lock.release, Path(lock.lock_file))
        remove_stale_drafts(output.destination)

    def _check_free(self, output: Output) -> None:
        """This run holds the lock."""

    def begin(self) -> None:
        """Set earlier files aside, under the time of their last change. Until this is called, nothing is touched."""
        if self._has_begun:
            return
        for output in self._outputs:
            self._refuse_input(output)
        files = [output for output in self._outputs if not (output.may_be_input or is_stream(output.name))]
        earlier = [output.destination for output in files if output.destination.is_file()]
        with holding_signals():
            self._has_begun = True
            if earlier:
                ended_s = max(path.stat().st_mtime for path in earlier)
                names = [path.rename(dated(path, ended_s)).name for path in earlier]
                logging.getLogger("mottrack").warning("Kept the earlier records as %s.", ", ".join(names))

    def publish(self) -> None:
        """And have all that is written reach the disk, against a power cut."""
        for output in self._outputs:
            path = output.draft or output.destination
            if self._has_begun and path.is_file() and not is_stream(output.name):
                with path.open("ab") as file:
                    os.fsync(file.fileno())
        super().publish()


def _unlock(release: Callable[[], None], path: Path) -> None:
    """Removed first, so that the next run never locks a file that is about to go. Windows removes it on release."""
    with suppress(OSError):
        path.unlink()
    release()
