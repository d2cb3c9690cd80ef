"""Which jobs a batch holds, and which of them are already done."""

from __future__ import annotations

import json
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from mottrack.errors import InputError, SettingsError
from mottrack.formats.folders import IMAGE_SUFFIXES, list_files, natural_key
from mottrack.formats.mot import sequence_info_path
from mottrack.formats.text import read_text
from mottrack.jobs import COMMANDS
from mottrack.jobs.batch import BatchJob
from mottrack.settings import declared

_VIDEOS = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv")
_BOXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".npy", ".zip")
_RECORDINGS = (".npz", ".npy", ".mat", ".csv", ".dat", ".bin")
_SUFFIXES = {"track": _VIDEOS + _BOXES, "radar": _RECORDINGS, "fuse": _RECORDINGS, "track3d": (".txt", ".json")}
_MAIN_INPUT = {"radar": "source", "fuse": "radar", "track3d": "detections"}


class Task(NamedTuple):
    """values: the job's settings by name, with absolute paths. record: where its completion is noted."""

    name: str
    command: str
    values: dict[str, Any]
    inputs: list[Path]
    outputs: list[Path]
    record: Path


def plan(job: BatchJob) -> list[Task]:
    out, sources = job.output.resolve(), _sources(job)
    fields = {field.name: (field, hint) for _, field, hint in declared(COMMANDS[job.command].job)}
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
        tasks.append(Task(name, job.command, values, inputs, outputs, out / ".mottrack-batch" / f"{name}.json"))
    read = {path for task in tasks for path in task.inputs}
    if clash := next((path for task in tasks for path in task.outputs if path in read), None):
        raise InputError(clash, None, "is an input, and would be overwritten; choose another output folder")
    return tasks


def _filled(value: Any, words: dict[str, str]) -> Any:
    for word, text in words.items() if isinstance(value, str) else ():
        value = value.replace(f"{{{word}}}", text)
    return value


def _sources(job: BatchJob) -> dict[str, tuple[Path, dict[str, Any]]]:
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
    from mottrack.formats.kitti import find_sequences

    found = find_sequences(folder) if folder.is_dir() else {}
    return (
        list(found)
        if any(file.is_file() and file.parent != folder for files in found.values() for file in files)
        else []
    )


def _expand(path: Path, job: BatchJob) -> list[Path]:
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
    if "detections" in dict(job.shared):
        return list_files(path, _VIDEOS) + [folder for folder in folders if "video" in _roles(folder, "track")]
    return files + folders


def _roles(path: Path, command: str) -> dict[str, Path]:
    if command != "track":
        return {_MAIN_INPUT[command]: path / "radar.npz" if (path / "radar.npz").exists() else path}
    if not path.is_dir():
        return {"video" if path.suffix.lower() in _VIDEOS else "detections": path}
    has_images = (path / "img1").is_dir() or bool(list_files(path, IMAGE_SUFFIXES))
    roles = {"video": path} if has_images else {"detections": path}
    return roles | ({"detections": path / "det" / "det.txt"} if (path / "det" / "det.txt").exists() else {})


def fingerprint(task: Task) -> dict[str, Any]:
    """All that decides a job's result. A file counts as unchanged while its size and its time of change are."""
    try:
        release = version("mottrack")
    except PackageNotFoundError:  # run from a checkout
        release = ""
    settings = json.dumps([release, task.command, task.values], default=str, sort_keys=True)
    return {"settings": settings, "inputs": stamps(task.inputs)}


def stamps(paths: list[Path]) -> dict[str, list[int]]:
    files = (
        file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    )
    return {str(file): [status.st_size, status.st_mtime_ns] for file in files for status in [file.stat()]}


def finished_summary(task: Task) -> str | None:
    """The summary of the job's last run, if its inputs, settings and outputs are still as they were then."""
    try:
        record = json.loads(task.record.read_text(encoding="utf-8"))
        summary = str(record.pop("summary"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return summary if record == fingerprint(task) | {"outputs": stamps(task.outputs)} else None
