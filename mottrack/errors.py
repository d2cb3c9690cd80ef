"""The errors that a user can fix. The command line prints them as one line and exits with 2."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class MottrackError(ValueError):
    """Something wrong with what the user gave, as opposed to a fault of the program."""


class InputError(MottrackError):
    """A file that cannot be used. `line` counts from 1, and is None when the file as a whole is at fault."""

    def __init__(self, path: str | PathLike[str], line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.line is None else f"{self.path}:{self.line}: {self.cause}"


class SettingsError(MottrackError):
    """A setting that is unknown, out of range, missing or in conflict with another."""


class LimitError(MottrackError):
    """Input past one of the limits in `mottrack.limits`."""

    frame: int | None = None  # from 0, where a run met it


def without_secrets(text: str) -> str:
    """Hide the user, the password and the query of every address, and a password in its path."""
    text = re.sub(r"(\b[a-z]{3,6}:/+)\S*@", r"\1***@", text, flags=re.IGNORECASE)
    text = re.sub(r"(\b[a-z]{3,6}:/[^\s?]*\?)\S*[^\s:,;'\"]", r"\1***", text, flags=re.IGNORECASE)
    return re.sub(r"((?:password|passwd|pwd|pass|token)=)\S*[^\s:,;'\"]", r"\1***", text, flags=re.IGNORECASE)


def describe(error: BaseException) -> str:
    """An error as one printable line, without secrets."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "".join(letter if letter.isprintable() else " " for letter in without_secrets(text))


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ImportError:
        raise SettingsError(f"{feature} needs the extra `{extra}`: in the checkout, pip install '.[{extra}]'") from None
