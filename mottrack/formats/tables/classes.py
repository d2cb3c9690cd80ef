"""Class numbers and their names."""

from __future__ import annotations

import difflib
import logging
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mottrack.errors import InputError, SettingsError
from mottrack.file_names import looks_like_path
from mottrack.formats.tables.table import CellTable
from mottrack.formats.text import read_text, read_yaml
from mottrack.settings import ClassNames, parse_class_names

# COCO's categories by id, from 1. YOLO numbers the same 80 from 0, without the gaps.
_COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)


def read_classes(
    table: CellTable, column: int | None, name_column: int | None = None
) -> tuple[np.ndarray | None, dict[int, str]]:
    """Each row's class, -1 where it has none, and the classes' names. Names alone are numbered alphabetically."""
    column = name_column if column is None else column
    if column is None or not len(table):
        return None, {}
    if np.isfinite(table.numbers[:, column]).all():
        classes = np.maximum(table.integers(column, "class"), -1)
        if name_column is None or np.isfinite(table.numbers[:, name_column]).all():
            return classes, {}
        named = zip(classes[::-1].tolist(), table.texts(name_column)[::-1], strict=True)
        return classes, dict(sorted({number: name for number, name in named if name and number >= 0}.items()))
    texts = table.texts(column)
    known = sorted(set(texts) - {""})
    if not known:
        return (None, {}) if name_column in (None, column) else read_classes(table, name_column)
    if all(text.isdecimal() and len(text) < 10 for text in known):
        return np.array([int(text or -1) for text in texts]), {}
    keys = {text: unicodedata.normalize("NFKC", text).casefold().rstrip(".") for text in known}
    spellings = {keys[text]: text for text, _ in reversed(Counter(texts).most_common()) if text}  # the commonest stays
    number_of = {key: number for number, key in enumerate(sorted(spellings))}
    classes = np.array([number_of[keys[text]] if text else -1 for text in texts])
    return classes, {number: spellings[key] for key, number in number_of.items()}


def given_class_names(names: Sequence[str] | Mapping[int, str], coco_ids: bool = False) -> dict[int, str]:
    """What `--class-names` stands for. coco_ids: the file has COCO's own ids rather than YOLO's."""
    if isinstance(names, Mapping) or not names:
        return dict(names) if isinstance(names, Mapping) else {}
    if len(names) == 1 and names[0].lower() == "coco":
        by_id = {number: name for number, name in enumerate(_COCO.split(","), 1) if name}
        return by_id if coco_ids else dict(enumerate(by_id.values()))
    path = Path(names[0]).expanduser()
    if len(names) == 1 and path.suffix.lower() in (".yaml", ".yml"):
        listed = read_yaml(path).get("names")
        pairs = list(
            listed.items() if isinstance(listed, dict) else enumerate(listed if isinstance(listed, list) else [])
        )
        if not pairs or not all(isinstance(number, int) and isinstance(name, str | int) for number, name in pairs):
            raise InputError(path, None, "has no `names:` with the classes")
        return {number: str(name) for number, name in pairs}
    if len(names) == 1 and path.suffix.lower() == ".json":
        raise InputError(path, None, "cannot be read as class names; give a text file with one on each line, or YAML")
    if len(names) == 1 and (path.is_file() or looks_like_path(names[0])):
        return listed_names(read_text(path))
    return dict(enumerate(names))


def names_by_number(class_names: ClassNames | None) -> dict[int, str]:
    """From a dict by number, or from anything that `--class-names` takes."""
    if class_names is None:
        return {}
    try:
        names = parse_class_names(class_names)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"class_names is {class_names!r:.60}; {error}") from None
    return given_class_names(names)


def listed_names(text: str, first: int = 0) -> dict[int, str]:
    """One name a line."""
    return dict(enumerate((line.strip() for line in text.splitlines() if line.strip()), first))


def class_numbers(wanted: Sequence[str], names: Mapping[int, str], complete: bool = True) -> list[int]:
    """The classes that `--classes` asks for. One of them may be absent from a clip, but not all.

    complete: `names` are those of a whole file, and not just the ones that a stream has shown so far.
    """
    number_of = {name.lower(): number for number, name in names.items()}
    if file := next((name for name in wanted if name.lower() not in number_of and looks_like_path(name)), None):
        raise SettingsError(f"--classes has {file!r}, which looks like a file; it takes names, such as car,truck")
    found = [number_of.get(name.lower(), int(name) if name.isdecimal() else -1) for name in wanted]
    if not names and -1 in found:
        raise SettingsError(
            f"--classes has {wanted[found.index(-1)]!r}, but the classes are numbers; add --class-names"
        )
    for name in (name for name, number in zip(wanted, found, strict=True) if number < 0 and complete):
        if nearest := difflib.get_close_matches(name.lower(), number_of.keys() - map(str.lower, wanted), 1, 0.85):
            raise SettingsError(f"--classes has {name!r}, which is no class; did you mean {nearest[0]!r}?")
    if max(found) < 0 and complete:
        raise SettingsError(f"--classes has {wanted[0]!r}, but the classes are {', '.join(list(names.values())[:100])}")
    for name in (name for name, number in zip(wanted, found, strict=True) if number < 0 and complete):
        logging.getLogger("mottrack").warning("--classes has %r, but no box is of that class.", name)
    return [number for number in found if number >= 0]


def check_classes(wanted: Sequence[str], names: Mapping[int, str]) -> None:
    """Refuse any class that is not among `names`, which are all that a detector can give."""
    for name in wanted:
        if not set(class_numbers([name], names)) <= names.keys():
            raise SettingsError(f"--classes has {name}, but the classes are numbered {min(names)} to {max(names)}")


def renumber_classes(
    classes: np.ndarray, names: Mapping[int, str], known: Mapping[int, str]
) -> tuple[np.ndarray, dict[int, str]]:
    """The classes under the numbers that their names have in `known`, and all names. Letter case does not count."""
    renumbered, merged = classes.copy(), dict(known)
    number_of = {name.lower(): number for number, name in known.items()}
    for number, name in names.items():
        if name.lower() not in number_of:
            free = max(*merged, *names) + 1 if number in merged else number
            number_of[name.lower()] = free
            merged[free] = name
        if number_of[name.lower()] != number:
            renumbered[classes == number] = number_of[name.lower()]
    return renumbered, merged
