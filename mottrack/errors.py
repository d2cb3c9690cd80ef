"""The errors that a user can fix. The command line prints them as one line and exits with 2."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

_SCHEME = r"\b[a-z][a-z0-9+]{1,9}:[/\\]+"
_HOST = r"(?:\d+(?:\.\d+){3}|localhost|\[[\da-f:]+\]|[\w.-]+:\d+|[\w-]+(?:\.[\w-]+)+/)"
_VALUE = r"(?:(?!: |; |', |'\]|'$).)*"  # to the end of an address in a message, since a secret may hold spaces
# What stays, and then the secret.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"({_SCHEME}).*(?=@)",  # the user and the password
        r"(^|[\s'\"/=])(?![a-z]:[/\\])[^\s:/'\"]+:(?![\s/\\]|\d+: ).*(?=@)",  # the same, without a scheme
        rf"(^|[\s'\"])[^\s'\"*]+(?=@{_HOST})",  # the end of a password that a space has split
        rf"({_SCHEME}[^\s:/@\[]+:)(?!\d+\b|\s){_VALUE}",  # a password without its @, where a port would be
        rf"({_SCHEME}[^\s:/@\[.]+:)\d+\b(?!/)",  # the same in digits, after what is no host's name
        rf"({_SCHEME}[^\s?]*\?|\?(?=\w+=)){_VALUE}",  # the query
        rf"((?:pass|password|passwd|pwd|[&;_]pw|token|secret)=){_VALUE}",
    )
]


class MottrackError(ValueError):
    """Something wrong with what the user gave, as opposed to a fault of the program. It never holds a password.

    result: what a run had done by then, if it ended early.
    """

    result: Any = None

    def __init__(self, *parts: object) -> None:
        super().__init__(*(without_secrets(str(part)) if isinstance(part, str | PathLike) else part for part in parts))


class InputError(MottrackError):
    """A file that cannot be used. `line` counts from 1, and is None when the file as a whole is at fault."""

    def __init__(self, path: str | PathLike[str], line: int | None, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        path, line, cause = self.args
        return f"{path}: {cause}" if line is None else f"{path}:{line}: {cause}"


class CutOffError(InputError):
    """A video that cannot be read to its end. The work up to there is kept, under names that say `partial`."""


class SettingsError(MottrackError):
    """A setting that is unknown, out of range, missing or in conflict with another."""


class NoEffectError(SettingsError):
    """A setting that would do nothing here. From a file of settings, which may serve many jobs, it is passed over."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name

    def __str__(self) -> str:
        return "--{} {}".format(self.name.replace("_", "-"), self.args[1])


class LimitError(MottrackError):
    """Input past one of the limits in `mottrack.limits`."""

    frame: int | None = None  # from 0, where a run met it


def without_secrets(text: str) -> str:
    """Hide the user, the password and the query of every address, however it is mistyped."""
    for pattern in _SECRETS:
        text = pattern.sub(r"\1***", text)
    return text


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
