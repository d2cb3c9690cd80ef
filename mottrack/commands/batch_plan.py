"""Which jobs a batch holds: its inputs by name, and each one's settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from mottrack.commands.batch_workers import Task
from mottrack.errors import InputError, SettingsError, without_secrets
from mottrack.formats.boxes3d.kitti import find_sequences
from mottrack.formats.folders import BOX_SUFFIXES, VIDEO_SUFFIXES, find_footage, is_sequence, list_files, natural_key
from mottrack.formats.inputs import is_input
from mottrack.formats.sequences import sequence_info_path
from mottrack.formats.text import read_text
from mottrack.settings import declared

_RECORDINGS = (".npz", ".npy", ".mat", ".csv", ".dat", ".bin")
_SUFFIXES = {
    "track": VIDEO_SUFFIXES + BOX_SUFFIXES,
    "radar": _RECORDINGS,
    "fuse": _RECORDINGS,
    "track3d": (".txt", ".json"),
}
_MAIN_INPUT = {"radar": "source", "fuse": "radar", "track3d": "detections"}


class Batch(NamedTuple):
    """The flags of `mottrack batch` that choose the jobs. shared: the command's own settings, as typed."""

    command: str
    inputs: tuple[Path, ...]
    input_list: Path | None
    output: Path
    suffix: str | None
    shared: tuple[tuple[str, Any], ...]


def plan(job: Batch, command: type) -> list[Task]:
    out, sources = job.output.resolve(), _sources(job)
    fields = {field.name: (field, hint) for _, field, hint in declared(command)}
    for name, value in job.shared:
        if name in fields and fields[name][0].metadata["writes"] and "{name}" not in str(value):
            raise SettingsError(
                f"every job would write {value}; put {{name}} in it, as in '{{out}}/{{name}}{Path(value).suffix}'"
            )
    tasks = []
    for name, (source, own) in sources.items():
        words = {
            "name": name,
            "dir": str(Path(own.get(_MAIN_INPUT.get(job.command, ""), source)).parent),
            "out": str(out),
        }
        suffix = "." + (job.suffix or ("txt" if job.command == "track3d" else "csv")).lstrip(".")
        values = own | {key: _filled(value, words) for key, value in job.shared} | {"output": out / (name + suffix)}
        inputs: list[Path] = []
        outputs: list[Path] = []
        for key, value in values.items():
            field, hint = fields.get(key, (None, None))
            is_path = hint in (Path, Path | None) or (key in ("video", "detector") and Path(str(value)).exists())
            if field is not None and is_path and value not in (None, "estimate"):
                values[key] = Path(str(value)).expanduser().resolve()
                (outputs if field.metadata["writes"] else inputs).append(values[key])
        if isinstance(names := values.get("class_names"), str) and Path(names).is_file():
            inputs.append(Path(names).resolve())
            values["class_names"] = str(inputs[-1])
        inputs += [sequence_info_path(path) for path in inputs]
        tasks.append(Task(name, command, values, inputs, outputs, out / ".mottrack-batch" / f"{name}.json"))
    read = {path for task in tasks for path in task.inputs}
    if clash := next((path for task in tasks for path in task.outputs if path in read or is_input(path)), None):
        raise InputError(clash, None, "is an input, and would be overwritten; choose another output folder")
    return tasks


def _filled(value: Any, words: dict[str, str]) -> Any:
    if isinstance(value, str):
        for word, text in words.items():
            value = value.replace(f"{{{word}}}", text)
    return value


def _sources(job: Batch) -> dict[str, tuple[Path, dict[str, Any]]]:
    """For each name, its input and the settings that this gives. A video and boxes of one name make one job."""
    sources: dict[str, tuple[Path, dict[str, Any]]] = {}
    paths = []
    for given in job.inputs:
        by_class = _split_by_class(given) if job.command == "track3d" else []
        sources |= {name: (given, {"detections": given.absolute(), "sequence": name}) for name in by_class}
        paths += [] if by_class else _expand(given, job)
    if job.input_list is not None:
        lines = (line.strip().strip('"') for line in read_text(job.input_list).splitlines())
        paths += [job.input_list.parent / line for line in lines if line and not line.startswith("#")]
    for path in dict.fromkeys(path.absolute() for path in paths):
        if not path.exists() and without_secrets(str(path)) != str(path):
            raise InputError(path, None, "looks like a camera's address, and a batch takes only recordings")
        name = path.name if path.is_dir() else path.stem
        first, values = sources.setdefault(name, (path, {}))
        for key, value in _roles(path, job.command).items():
            if key in values:
                raise InputError(path, None, f"has the same name as {first}, so their results would collide")
            values[key] = value
    if not sources:
        raise SettingsError(f"found no input for {job.command}; expected {', '.join(_SUFFIXES[job.command])}")
    return sources


def _split_by_class(folder: Path) -> list[str]:
    """The sequences of a folder of CLASS/NAME.txt, whose files are no jobs on their own."""
    found = find_sequences(folder) if folder.is_dir() else {}
    is_split = any(file.is_file() and file.parent != folder for files in found.values() for file in files)
    return list(found) if is_split else []


def _expand(path: Path, job: Batch) -> list[Path]:
    if not path.is_dir():
        return [path]
    if path.resolve() == job.output.resolve():
        raise InputError(
            path, None, "holds the inputs, so the next run would take results for inputs; choose another -o"
        )
    folders = [
        folder
        for folder in sorted(path.iterdir(), key=lambda entry: natural_key(entry.name))
        if folder.is_dir()
        and not folder.name.startswith(".")
        and not job.output.resolve().is_relative_to(folder.resolve())
    ]
    files = list_files(path, _SUFFIXES[job.command])
    if job.command != "track":
        return files + [folder for folder in folders if job.command == "track3d" or (folder / "radar.npz").exists()]
    if is_sequence(path):
        return [path]
    if "detections" in dict(job.shared):
        footage = [folder for folder in folders if is_sequence(folder) or "video" in _roles(folder, "track")]
        return list_files(path, VIDEO_SUFFIXES) + footage
    sequences = [folder for folder in folders if is_sequence(folder)]
    return sequences + list_files(path, VIDEO_SUFFIXES) if sequences else files + folders


def _roles(path: Path, command: str) -> dict[str, Path]:
    if command != "track":
        return {_MAIN_INPUT[command]: path / "radar.npz" if (path / "radar.npz").exists() else path}
    if not path.is_dir():
        return {"video" if path.suffix.lower() in VIDEO_SUFFIXES else "detections": path}
    roles = {"video": path} if find_footage(path) else {"detections": path}
    return roles | ({"detections": path} if (path / "det").is_dir() else {})
