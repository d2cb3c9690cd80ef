"""The jobs of a batch: which are already done, and running the others on this machine or on a Dask cluster."""

from __future__ import annotations

import json
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from mottrack.errors import MottrackError, SettingsError, describe, needs_extra
from mottrack.formats.inputs import noting_inputs
from mottrack.formats.outputs import Outputs, remove_stale_drafts
from mottrack.report import no_progress
from mottrack.settings import build

_ATTEMPTS = 2  # of a job whose process died
_CONNECT_S, _NO_WORKERS_S = 10, 60


class Task(NamedTuple):
    """values: the job's settings by name, with absolute paths. record: where its completion is noted."""

    name: str
    command: type[Any]
    values: dict[str, Any]
    inputs: list[Path]
    outputs: list[Path]
    record: Path


class Outcome(NamedTuple):
    name: str
    status: str  # done, skipped or failed
    seconds: float
    summary: str


def fingerprint(task: Task) -> dict[str, Any]:
    """All that decides a job's result. A file counts as unchanged while its size and its time of change are."""
    try:
        release = version("mottrack")
    except PackageNotFoundError:  # run from a checkout
        release = ""
    settings = json.dumps([release, task.command.__name__, task.values], default=str, sort_keys=True)
    return {"settings": settings, "inputs": stamps(task.inputs)}


def stamps(paths: list[Path]) -> dict[str, list[int]]:
    files = (
        file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    )
    return {str(file): _stamp(file.stat()) for file in files}


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns]


def finished_summary(task: Task) -> str | None:
    """The summary of the job's last run, if its inputs, settings and outputs are still as they were then."""
    try:
        record = json.loads(task.record.read_text(encoding="utf-8"))
        summary, read = str(record.pop("summary")), list(map(Path, record["read"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return summary if record == fingerprint(task) | {"read": stamps(read), "outputs": stamps(task.outputs)} else None


def run_task(task: Task) -> Outcome:
    began = time.perf_counter()
    try:
        before = fingerprint(task)
        for path in task.outputs:
            remove_stale_drafts(path)
        with noting_inputs() as inputs:
            report = build(task.command, task.values).run(no_progress)
        if report.stopped_by is not None:
            raise report.stopped_by
        read = {str(path.absolute()): _stamp(status) for path, status in inputs.items()}
        summary = report.summary or "".join(report.notes[:1])
        with Outputs() as outputs:
            record = before | {"read": read, "outputs": stamps(task.outputs), "summary": summary}
            outputs.reserve(task.record).write_text(json.dumps(record), encoding="utf-8")
    except Exception as error:  # whatever one input does, the others go on
        cause = (
            describe(error)
            if isinstance(error, MottrackError | OSError)
            else f"{type(error).__name__}: {describe(error)}"
        )
        return Outcome(task.name, "failed", time.perf_counter() - began, cause)
    return Outcome(task.name, "done", time.perf_counter() - began, summary)


def run_here(tasks: list[Task], workers: int | None) -> Iterator[Outcome]:
    """Each worker is a pool of its own, so that a process that dies takes only its own job with it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    waiting, attempts = tasks[::-1], Counter[str]()
    running: dict[Future[Outcome], tuple[Task, ProcessPoolExecutor]] = {}

    def start_next(pool: ProcessPoolExecutor | None) -> None:
        if waiting:
            pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _serve_parent)
            task = waiting.pop()
            running[pool.submit(run_task, task)] = task, pool
        elif pool is not None:
            pool.shutdown(wait=False)

    try:
        for _ in range(min(workers or cores, len(tasks))):
            start_next(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    start_next(pool)
                    yield future.result()
                    continue
                attempts[task.name] += 1
                if attempts[task.name] < _ATTEMPTS:
                    waiting.append(task)
                else:
                    yield Outcome(task.name, "failed", 0, "its process died twice, perhaps for lack of memory")
                start_next(None)
    finally:
        for child in multiprocessing.active_children() if running else ():
            child.terminate()


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def run_on_cluster(tasks: list[Task], address: str) -> Iterator[Outcome]:
    with needs_extra("cluster", "--scheduler"):
        import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        names = {client.submit(run_task, task, pure=False): task.name for task in tasks}
        coming, busy_at = distributed.as_completed(names, loop=client.loop), time.monotonic()
        while not coming.is_empty():
            for future in coming.next_batch(block=False):
                try:
                    yield future.result()
                except Exception as error:  # Dask gives up on a job that has killed several workers
                    yield Outcome(names[future], "failed", 0, f"{type(error).__name__}: {describe(error)}")
            if client.status == "running" and client.nthreads():
                busy_at = time.monotonic()
            if time.monotonic() - busy_at > _NO_WORKERS_S:
                raise SettingsError(f"the cluster at {address} has had no worker for {_NO_WORKERS_S} s")
            time.sleep(0.1)
