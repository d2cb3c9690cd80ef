"""Find the sequences in a folder, pair those of two folders by name, and read what seqinfo.ini says of one."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mottrack.errors import InputError
from mottrack.formats.folders import BOX_SUFFIXES, list_files, natural_key
from mottrack.formats.text import read_text
from mottrack.limits import MAX_FRAME
from mottrack.settings import FRAME_RATES, in_range, parse_size

_SUFFIXES = (*BOX_SUFFIXES, ".npz")
_TRUTH_NAMES = ("gt", "truth", "ground_truth", "groundtruth", "radar")
_TRACK_NAMES = ("tracks", "results", "result", "labels")
_NOT_SEQUENCES = re.compile(
    r"readme.*|licen[cs]e|classes|labels|seqmaps?|img1|det|.*_(summary|detailed)", re.IGNORECASE
)
_LABEL_ROW = re.compile(rb"\d+( +-?([01](\.\d*)?|[\d.]+e-\d+)){4}(\s|$)")  # a class, then fractions of the image
_DEPTH = 3


def sequence_name(path: Path) -> str:
    """The file's name, or its folder's where the name says only what it holds, as in MOT17-02/gt/gt.txt."""
    path = path.absolute()
    names = [path.name if path.is_dir() else path.stem, *(folder.name for folder in path.parents)]
    return next((name for name in names if name and name.lower() not in (*_TRUTH_NAMES, "labels", "..")), names[0])


def pair_sequences(truth: Path, tracks: Path) -> tuple[dict[str, tuple[Path, Path]], list[str]]:
    """The truth and the tracks of each sequence, and notes on what has no partner. Truth without tracks is an error."""
    truths, results = _find(truth, _TRUTH_NAMES), _find(tracks, _TRACK_NAMES, skip=truth)
    if not truths:
        raise InputError(truth, None, "holds no sequences; expected NAME.txt or NAME/gt/gt.txt for each")
    if len(truths) == len(results) == 1 and (truth.is_file() or [tracks] in results.values()):
        results = dict(zip(truths, results.values(), strict=True))  # the user named this pair
    notes = []
    if tracks.is_file() and len(truths) > 1:
        if not results.keys() <= truths.keys():
            raise InputError(tracks, None, f"is not named after one of the {len(truths)} sequences in {truth}")
        notes.append(f"Scored only {', '.join(results)}, of the {len(truths)} sequences in {truth}.")
        truths = {name: truths[name] for name in results}
    if missing := [name for name in truths if name not in results]:
        raise InputError(tracks, None, f"has no result for {listed(missing)}; an empty file stands for no tracks")
    if extra := [name for name in results if name not in truths]:
        notes.append(f"Not scored, for want of truth: {listed(extra)}.")
    return {name: (_only(name, truths[name]), _only(name, results[name])) for name in truths}, notes


def listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _only(name: str, paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(paths[0], None, f"and {paths[1]} are both the sequence {name}; name a folder with one of them")
    return paths[0]


def _find(path: Path, own_names: tuple[str, ...], skip: Path | None = None) -> dict[str, list[Path]]:
    if not path.exists():
        raise InputError(path, None, "no such file or directory")
    if not path.is_dir():
        return {sequence_name(path): [path]}
    found: dict[str, list[Path]] = {}
    for name, source in _walk(path, own_names, skip and skip.resolve(), _DEPTH):
        found.setdefault(name, []).append(source)
    return found


def _walk(folder: Path, own_names: tuple[str, ...], skip: Path | None, depth: int) -> Iterator[tuple[str, Path]]:
    files = list_files(folder, _SUFFIXES)
    inner = list_files(folder / "gt", _SUFFIXES) if (folder / "gt").is_dir() else []
    own = [file for file in files if file.stem.lower() in own_names and file.stem.lower() != "labels"]
    own = own or [file for file in files + inner if file.stem.lower() == "gt"]
    files = [file for file in files if not _NOT_SEQUENCES.fullmatch(file.stem)]
    if _holds_frames(files):
        yield sequence_name(folder), folder
    elif own and (depth < _DEPTH or own_names is _TRUTH_NAMES or len(files) <= 1):
        yield sequence_name(folder), min(own, key=lambda file: file.stem.lower() == "radar")
    else:
        folders = [path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".") and depth]
        deeper = [
            found
            for path in sorted(folders, key=lambda path: natural_key(path.name))
            if path.resolve() != skip and (path.name == "labels" or not _NOT_SEQUENCES.fullmatch(path.name))
            for found in _walk(path, own_names, skip, depth - 1)
        ]
        # Beside folders of sequences, a loose file is a list or a table of results. Beside files, a folder is a spare.
        if not files or (own_names is _TRUTH_NAMES and any(path.stem.lower() in own_names for _, path in deeper)):
            yield from deeper
        else:
            names = {file.stem for file in files}
            yield from ((file.stem, file) for file in files)
            yield from (found for found in deeper if found[0] not in names and own_names is _TRACK_NAMES)


def _holds_frames(files: list[Path]) -> bool:
    """Whether these are YOLO's files, one for each frame, and not one for each sequence."""
    first = next((file for file in files if file.stat().st_size > 4), None)
    if first is None:
        return False
    with first.open("rb") as stream:
        head = stream.read(2000).lstrip(b"\xef\xbb\xbf \r\n")
    if first.suffix.lower() == ".json":
        return bool(re.match(rb'\[\s*\{[^]]*"box"', head)) and b"frame" not in head
    return bool(_LABEL_ROW.match(head))


@dataclass(frozen=True)
class SequenceInfo:
    path: Path
    fps: float | None
    frame_count: int | None
    image_size: tuple[int, int] | None


def sequence_info_path(path: Path) -> Path:
    """Where the seqinfo.ini for `path` would be: in it, beside it, or one folder up from det/ or gt/."""
    folder = path.resolve() if (path / "seqinfo.ini").is_file() else path.resolve().parent
    return (folder.parent if folder.name.lower() in ("det", "gt") else folder) / "seqinfo.ini"


def find_sequence_info(path: Path) -> SequenceInfo | None:
    file = sequence_info_path(path)
    if not file.is_file():
        return None
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string(read_text(file))
        values = {key: value for section in parser.values() for key, value in section.items()}
        fps = in_range(float(values["framerate"]), FRAME_RATES) if "framerate" in values else None
        size = parse_size((values["imwidth"], values["imheight"])) if {"imwidth", "imheight"} <= set(values) else None
        length = int(in_range(int(values["seqlength"]), (0, MAX_FRAME))) if "seqlength" in values else None
        return SequenceInfo(file, fps, length, size)
    except (configparser.Error, ValueError) as error:
        raise InputError(file, None, f"is not a valid seqinfo.ini: {str(error).splitlines()[0]}") from None
