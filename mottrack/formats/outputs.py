"""Output files that appear whole or not at all, and never replace an input or a live run's records."""

from __future__ import annotations

import errno
import itertools
import logging
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from mottrack.errors import InputError
from mottrack.formats.inputs import STANDARD_STREAM, is_input
from mottrack.report import Report
from mottrack.signals import holding_signals

# On Windows, 0o700 makes an owner-only access list, which a file keeps when it is moved out of the folder.
_ADDRESS = re.compile(r"[A-Za-z][\w+]+:/")  # a path has lost the second slash, and a drive has one letter
_DRAFT_MODE = 0o777 if os.name == "nt" else 0o700


@dataclass
class Output:
    """name: as the user knows it. destination: with links resolved. draft: None if it is written in place."""

    name: Path
    destination: Path
    draft: Path | None
    may_be_input: bool = False

    def rename(self, destination: Path) -> None:
        is_linked = self.name.parent.resolve() != destination.parent
        self.name, self.destination = destination if is_linked else self.name.with_name(destination.name), destination


class Outputs:
    """The outputs of one job. They are written beside their destinations, and moved there when all are done.

    with Outputs(report) as outputs:
        draft = outputs.reserve(job.output)  # early, so that a bad name is refused before the work
        write(draft)

    report: learns what was written. If it says by then that an input was cut off, the names say `partial`.
    """

    is_live = False

    def __init__(self, report: Report | None = None) -> None:
        self._report = report or Report()
        self._outputs: list[Output] = []
        self._cleanup = ExitStack()

    def reserve(self, path: Path, *, may_be_input: bool = False) -> Path:
        """Where to write `path` for now. The draft has the same name, so writers can go by its suffix."""
        output = self._add(path, may_be_input)
        parent = Path(tempfile.gettempdir()) if is_stream(path) else output.destination.parent
        folder = parent / f"{draft_prefix(output.destination)}{secrets.token_hex(4)}.partial"
        self._make_folder(folder, path, _DRAFT_MODE)
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        output.draft = folder / path.name
        return output.draft

    def growing(self, path: Path) -> Path:
        """For an output that is written as the run goes."""
        return self.reserve(path)

    def _add(self, path: Path, may_be_input: bool = False) -> Output:
        if _ADDRESS.match(path.as_posix()):
            raise InputError(path, None, "is an address; an output must be a file")
        output = Output(path, path if is_stream(path) else path.resolve(), None, may_be_input)
        if path.is_dir():
            raise InputError(path, None, "is a folder; the output must be a file")
        if any(other.destination == output.destination for other in self._outputs):
            raise InputError(path, None, "is named for two outputs")
        self._refuse_input(output)
        if not is_stream(path):
            for folder in reversed(output.destination.parents):
                if not folder.is_dir():
                    self._make_folder(folder, path)
                    self._cleanup.callback(_remove_if_empty, folder)
            self._claim(output)
        self._outputs.append(output)
        return output

    @staticmethod
    def _make_folder(folder: Path, output: Path, mode: int = 0o777) -> None:
        try:
            folder.mkdir(mode, parents=True, exist_ok=True)
        except OSError as error:
            cause = os.strerror(errno.ENOTDIR) if isinstance(error, FileExistsError) else str(error.strerror)
            raise InputError(output, None, f"cannot be written: {cause.lower()}") from None

    @staticmethod
    def _refuse_input(output: Output) -> None:
        if not (output.may_be_input or is_stream(output.name)) and is_input(output.destination):
            cause = "is an input, and would be overwritten; choose another name for the output"
            raise InputError(output.name, None, cause)

    def _claim(self, output: Output) -> None:
        """Refuse an output that a live run is writing."""
        if _is_live(output.destination):
            raise in_use(output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._cleanup:
            if error is not None:
                return
            files = [output for output in self._outputs if not is_stream(output.name)]
            if self._report.is_partial:
                for output in files:
                    output.rename(output.destination.with_stem(f"{output.destination.stem}.partial"))
            for output in files:
                self._refuse_input(output)  # again, as some inputs are read late
            for output in self._outputs:
                if output.draft is not None and output.draft.exists() and is_stream(output.name):
                    _copy_to_stream(output.draft, output.destination)
            self.publish()
            self._report.outputs += [output.name for output in self._outputs]

    def publish(self) -> None:
        """Move the files that have been written so far into place. A signal waits until all are there."""
        with holding_signals():
            for output in self._outputs:
                if output.draft is not None and output.draft.exists() and not is_stream(output.name):
                    self._move(output, output.draft)

    def _move(self, output: Output, draft: Path) -> None:
        try:
            self._check_free(output)
            if output.destination.exists():
                shutil.copymode(output.destination, draft)
            draft.replace(output.destination)
        except PermissionError:  # on Windows, a file that is open in Excel cannot be replaced
            wanted = output.name
            output.rename(dated(output.destination, time.time()))
            draft.replace(output.destination)
            logging.getLogger("mottrack").warning("%s is in use, so the results are in %s.", wanted, output.name)

    def _check_free(self, output: Output) -> None:
        if _is_live(output.destination):
            raise PermissionError


def is_stream(path: Path) -> bool:
    return path == STANDARD_STREAM or path.parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo()


def draft_prefix(path: Path) -> str:
    return f".{path.name[:100]}."


def remove_stale_drafts(path: Path) -> None:
    """Those that a killed run left behind."""
    for draft in path.parent.glob(".*.partial"):
        if draft.name.rsplit(".", 2)[0] + "." == draft_prefix(path):
            shutil.rmtree(draft, ignore_errors=True)


def dated(path: Path, moment_s: float) -> Path:
    """A free name beside `path`, such as events.20270104-160054.csv."""
    stem = f"{path.stem}.{time.strftime('%Y%m%d-%H%M%S', time.localtime(moment_s))}"
    names = (path.with_stem(f"{stem}-{count}" if count > 1 else stem) for count in itertools.count(1))
    return next(name for name in names if not name.exists())


def lock_path(destination: Path) -> Path:
    return destination.with_name(f"{draft_prefix(destination)}lock")


def _is_live(destination: Path) -> bool:
    """A lock file alone says nothing, since a killed run leaves it behind."""
    if not lock_path(destination).exists():
        return False
    import filelock

    try:
        with filelock.FileLock(lock_path(destination), timeout=0):
            return False
    except filelock.Timeout:
        return True


def in_use(output: Output) -> InputError:
    return InputError(output.name, None, "is being written by another run; stop that, or choose other names")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _copy_to_stream(draft: Path, destination: Path) -> None:
    with ExitStack() as stack:
        sink = sys.stdout.buffer if destination == STANDARD_STREAM else stack.enter_context(destination.open("ab"))
        shutil.copyfileobj(stack.enter_context(draft.open("rb")), sink)
        sink.flush()
