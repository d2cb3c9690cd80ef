"""Which files a job has read, so that no output replaces one, and a batch knows when one has changed."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

STANDARD_STREAM = Path("-")
Inputs = dict[Path, os.stat_result]  # each file as it was when first read

_inputs: ContextVar[Inputs] = ContextVar("inputs")


@contextmanager
def noting_inputs() -> Iterator[Inputs]:
    """Around one job, or as its decorator. A job within a job adds to the outer one's inputs."""
    token = _inputs.set(_inputs.get({}))
    try:
        yield _inputs.get()
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    """Every reader calls this. Standard input counts where a file is behind it."""
    inputs = _inputs.get(None)
    if inputs is not None:
        with suppress(OSError, ValueError):  # the reader will say what is wrong
            status = os.fstat(0) if path == STANDARD_STREAM else path.stat()
            if stat.S_ISREG(status.st_mode):
                inputs.setdefault(path, status)


def is_input(path: Path) -> bool:
    """Under any of its names, links included."""
    with suppress(OSError):
        status = path.stat()
        alike = [name for name, known in _inputs.get({}).items() if os.path.samestat(status, known)]
        return any(name == STANDARD_STREAM or name.samefile(path) for name in alike)  # a new file may reuse an inode
    return False
