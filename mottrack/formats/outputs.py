"""Output files that appear whole or not at all, and never replace an input."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import TracebackType
from typing import Self

from mottrack.errors import InputError

STANDARD_STREAM = Path("-")


class Outputs:
    """The outputs of one command. They are written beside their destinations, and moved there when all are done.

    with Outputs(job.detections, job.video) as outputs:
        draft = outputs.reserve(job.output)  # early, so that a bad name is refused before the work
        write(draft)
    """

    def __init__(self, *inputs: Path | None) -> None:
        self._inputs: set[tuple[int, int] | None] = set()
        self._live: set[Path] = set()
        self.protect(*inputs)
        self._drafts: dict[Path, Path] = {}
        self.destinations: list[Path] = []

    def protect(self, *inputs: Path | None) -> None:
        self._inputs |= {_identity(path) for path in inputs if path is not None} - {None}

    def in_place(self, path: Path) -> Path:
        """Check a live run's output, which is written where it belongs so that it survives any end of the run."""
        draft = self.reserve(path)
        self._live.add(draft)
        draft.parent.rmdir()
        return path

    def reserve(self, path: Path) -> Path:
        """Where to write `path` for now. The draft has the same name, so writers can go by its suffix."""
        if _identity(path) in self._inputs and path.is_file():
            raise InputError(path, None, "is an input, and would be overwritten; choose another name for the output")
        if path.is_dir():
            raise InputError(path, None, "is a folder; the output must be a file")
        destination = path if _is_stream(path) else path.resolve()
        if destination in self._drafts:
            raise InputError(path, None, "is named for two outputs")
        try:
            if not _is_stream(path):
                destination.parent.mkdir(parents=True, exist_ok=True)
            folder = tempfile.mkdtemp(
                ".partial", f".{path.name[:100]}.", None if _is_stream(path) else destination.parent
            )
        except OSError as error:
            cause = os.strerror(errno.ENOTDIR) if isinstance(error, FileExistsError) else str(error.strerror)
            raise InputError(path, None, f"cannot be written: {cause.lower()}") from None
        self._drafts[destination] = Path(folder, path.name)
        self.destinations.append(path)
        return self._drafts[destination]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None:
                for destination, draft in self._drafts.items():
                    if draft not in self._live:
                        _publish(draft, destination)
        finally:
            for draft in self._drafts.values():
                shutil.rmtree(draft.parent, ignore_errors=True)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file, links included."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_stream(path: Path) -> bool:
    return path == STANDARD_STREAM or path.parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo()


def _publish(draft: Path, destination: Path) -> None:
    if not _is_stream(destination):
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
    elif destination == STANDARD_STREAM:
        with draft.open("rb") as source:
            shutil.copyfileobj(source, sys.stdout.buffer)
        sys.stdout.flush()
    else:
        with draft.open("rb") as source, destination.open("ab") as sink:
            shutil.copyfileobj(source, sink)
