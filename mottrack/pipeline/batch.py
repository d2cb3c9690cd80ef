"""`mottrack batch`: many jobs, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import glob
import json
import multiprocessing
import os
import shutil
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

from mottrack.errors import MottrackError, SettingsError, describe, needs_extra
from mottrack.formats.outputs import Outputs
from mottrack.jobs import COMMANDS
from mottrack.jobs.batch import BatchJob
from mottrack.pipeline.batch_plan import Task, fingerprint, finished_summary, plan, stamps
from mottrack.pipeline.report import Progress, Report, no_progress
from mottrack.settings import build

_ATTEMPTS = 2  # of a job whose process died
_CONNECT_S, _NO_WORKERS_S = 10, 60


class Outcome(NamedTuple):
    name: str
    status: str  # done, skipped or failed
    seconds: float
    summary: str


def run(job: BatchJob, progress: Progress) -> Report:
    tasks = plan(job)
    build(COMMANDS[job.command].job, tasks[0].values)  # a bad flag is one error, not one for each input
    outcomes = {}
    for task in tasks:
        if not job.force and (summary := finished_summary(task)) is not None:
            outcomes[task.name] = Outcome(task.name, "skipped", 0, summary)
    due = [task for task in tasks if task.name not in outcomes]
    results = _run_here(due, job.workers) if job.scheduler is None else _run_on_cluster(due, job.scheduler)
    outcomes.update((outcome.name, outcome) for outcome in progress(results, len(due), "Jobs"))

    width = max(len(name) for name in [*outcomes, "input"])
    rows = [
        f"{name:{width}}  {status:8}{seconds:8.1f}  {summary}"
        for name, status, seconds, summary in (outcomes[task.name] for task in tasks)
    ]
    counts = Counter(outcome.status for outcome in outcomes.values())
    total = ", ".join(f"{counts[status]} {status}" for status in ("done", "skipped", "failed"))
    return Report(
        text="\n".join([f"{'input':{width}}  {'status':8}{'seconds':>8}", *rows, total]), failed=counts["failed"] > 0
    )


def run_task(task: Task) -> Outcome:
    began, command = time.perf_counter(), COMMANDS[task.command]
    try:
        before = fingerprint(task)
        for path in task.outputs:  # drafts that a killed attempt left behind
            for draft in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
                shutil.rmtree(draft, ignore_errors=True)
        report = command.run(build(command.job, task.values), no_progress)
        summary = report.summary or "".join(report.notes[:1])
        with Outputs() as outputs:
            record = before | {"outputs": stamps(task.outputs), "summary": summary}
            outputs.reserve(task.record).write_text(json.dumps(record), encoding="utf-8")
    except Exception as error:  # whatever one input does, the others go on
        cause = (
            describe(error)
            if isinstance(error, MottrackError | OSError)
            else f"{type(error).__name__}: {describe(error)}"
        )
        return Outcome(task.name, "failed", time.perf_counter() - began, cause)
    return Outcome(task.name, "done", time.perf_counter() - began, summary)


def _run_here(tasks: list[Task], workers: int | None) -> Iterator[Outcome]:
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


def _run_on_cluster(tasks: list[Task], address: str) -> Iterator[Outcome]:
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
