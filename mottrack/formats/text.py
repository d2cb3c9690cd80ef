"""Bytes, text, YAML, JSON and XML from a file, with errors that name the file and the line."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import charset_normalizer

from mottrack.errors import InputError
from mottrack.formats.inputs import note_input
from mottrack.limits import MAX_UNPACKED_BYTES


def read_bytes(path: Path, count: int = -1) -> bytes:
    note_input(path)
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(path, None, (error.strerror or "cannot be read").lower()) from None


def decode(path: Path, data: bytes) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(path, None, "is not a text file")
    return text


def read_text(path: Path) -> str:
    return decode(path, read_bytes(path))


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(path, read_text(path))


def parse_yaml(path: Path, text: str) -> dict[str, Any]:
    """A file of `key: value` lines, with top-level keys as lower-case identifiers. Tags that run code are refused."""
    from ruamel.yaml import YAML, YAMLError

    try:
        content = YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
        raise InputError(path, mark and mark.line + 1, f"is not valid YAML: {' '.join(cause.split())}") from None
    except RecursionError:
        raise InputError(path, None, "is nested too deeply") from None
    if content is not None and not isinstance(content, dict):
        raise InputError(path, None, "must hold lines of `key: value`, with a space after each colon")
    values: dict[str, Any] = {}
    for key, value in (content or {}).items():
        name = str(key).strip().lstrip("-").lower().replace("-", "_").replace(" ", "_")
        if name in values:
            raise InputError(path, None, f"gives {name} twice")
        values[name] = value
    return values


def format_yaml(values: dict[str, Any]) -> str:
    from ruamel.yaml import YAML

    text, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.default_flow_style = False
    writer.dump(values, text)
    return text.getvalue()


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(path, first_line + error.lineno - 1, f"is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(path, None, "is nested too deeply") from None


def read_json(path: Path) -> Any:
    return parse_json(path, read_text(path))


def parse_xml(path: Path, data: bytes) -> ElementTree.Element:
    """Expat fetches no external entity, and limits the growth of internal ones."""
    try:
        return ElementTree.fromstring(decode(path, data).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(path, error.position[0], f"is not valid XML: {str(error).rpartition(': line')[0]}") from None


def check_archive(path: Path) -> None:
    """Refuse a zip or npz file that is damaged, or would unpack to more than the limit."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise InputError(path, None, "is not a zip archive, or is cut off") from None
    if size > MAX_UNPACKED_BYTES:
        raise InputError(path, None, f"unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_UNPACKED_BYTES >> 30} GiB")
