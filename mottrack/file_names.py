"""What a name says of its file."""

from __future__ import annotations

import re
from pathlib import Path

# What an output's name may end in.
CSV, JSON, YAML = (".csv", ".txt"), (".json", ".txt"), (".yaml", ".yml", ".txt")
OWN_FORMAT = ("*",)
_OTHER_FORMATS = (
    "avi bag csv db feather gif gz h5 hdf5 html jpg json jsonl mat mcap mkv mov mp4 npy ods parquet pcd pdf pickle "
    "pkl png pt sqlite toml tsv txt xls xlsx xml yaml yml zip"
)


def names_other_format(suffix: str) -> bool:
    return suffix[1:] in _OTHER_FORMATS.split()


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that promises another format. A name without a suffix promises none."""
    suffix = path.suffix.lower()
    if suffixes == OWN_FORMAT:
        if names_other_format(suffix):
            raise ValueError(f"it is not a {suffix} file, so choose another name")
    elif suffix not in suffixes and re.fullmatch(r"\.[a-z][a-z0-9]*", suffix):
        raise ValueError(f"its name must end in {suffixes[0]}")


def looks_like_path(text: str) -> bool:
    """By its beginning or its suffix. A slash alone is not enough, as names such as car/van have one."""
    return bool(re.search(r"^([/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\])|\.[A-Za-z]{2,11}\d?$", text))
