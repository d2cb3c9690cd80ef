"""`mottrack batch`, on this machine and on a Dask cluster on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scenes import box, crowd, decode, grey_frames, write_detections, write_video

from mottrack import write_tracks
from mottrack.simulate.boxes3d import simulate_street

BATCH = ("batch", "track", "in", "-o", "out", "--fps", "30")


def _inputs(count, frames=30):
    Path("in").mkdir()
    for seed in range(count):
        write_detections(f"in/clip{seed}.txt", crowd(seed, frames=frames))


def _statuses(outcome):
    return dict(line.split()[:2] for line in outcome.out.splitlines()[1:-1])


def _contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name != ".mottrack-batch"}


def _wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_bad_file_fails_alone_and_only_changed_jobs_run_again(cli):
    _inputs(4)
    Path("in/bad.txt").write_text("1,-1,5,5,x,9,1\n")
    outcome = cli(*BATCH, status=2)
    assert "bad.txt:1: width is 'x'" in outcome.out
    assert outcome.out.splitlines()[-1] == "4 done, 0 skipped, 1 failed"
    cli("track", "--detections", "in/clip1.txt", "--fps", 30, "-o", "alone.csv")
    assert Path("alone.csv").read_bytes() == Path("out/clip1.csv").read_bytes()

    Path("in/bad.txt").unlink()
    write_detections("in/clip0.txt", crowd(9))
    Path("out/clip1.csv").unlink()
    Path("out/clip2.csv").write_text("cut")
    assert _statuses(cli(*BATCH)) == {"clip0": "done", "clip1": "done", "clip2": "done", "clip3": "skipped"}
    assert set(_statuses(cli(*BATCH)).values()) == {"skipped"}
    Path("c.yaml").write_text("min_hits: 4")
    assert set(_statuses(cli(*BATCH, "--config", "c.yaml")).values()) == {"done"}


def test_a_list_pairs_videos_with_their_detections_and_fills_in_names(cli):
    Path("in").mkdir()
    write_video("in/a.mp4", grey_frames(5))
    write_detections("in/a.txt", [[box()]] * 5)
    Path("in/list").write_text("a.mp4\n\na.txt\n")
    cli("batch", "track", "--list", "in/list", "-o", "out", "--suffix", "txt", "--overlay", "{out}/{name}.mp4")
    assert len(Path("out/a.txt").read_text().splitlines()) == len(decode("out/a.mp4")) == 5


def test_the_other_trackers_run_in_a_batch(cli, walkers):
    shutil.copytree(walkers, "scenes/north")
    Path("drives").mkdir()
    write_tracks(Path("drives/0001.txt"), simulate_street().detections)
    camera = ("--detections", "{dir}/detections.csv", "--calibration", "{dir}/calibration.yaml")
    assert "4 tracks in 200 scans" in cli("batch", "radar", "scenes", "-o", "radar", "--preset", "people").out
    fused = cli("batch", "fuse", "scenes", "-o", "fused", "--preset", "people", "--fps", 15, *camera)
    assert "4 tracks in 150 frames" in fused.out
    cli("batch", "track3d", "drives", "-o", "boxes")
    assert [len(_contents(folder)) for folder in ("radar", "fused", "boxes")] == [1, 1, 1]
    assert Path("boxes/0001.txt").stat().st_size > 1000
    street = simulate_street().detections
    for number, name in street.class_names.items():
        Path("by_class", name).mkdir(parents=True)
        write_tracks(Path("by_class", name, "0001.txt"), street.take(street.classes == number))
    cli("batch", "track3d", "by_class", "-o", "joined")
    assert _contents("joined") == _contents("boxes")


def test_counts_are_in_the_table_and_a_changed_list_of_names_runs_the_job_again(cli):
    Path("in").mkdir()
    rows = "".join(f"{frame},{9 * frame},50,{9 * frame + 40},130,0\n" for frame in range(1, 30))
    Path("in/a.csv").write_text("frame,x1,y1,x2,y2,class\n" + rows)
    for name in ("cat", "tiger"):
        Path("names.txt").write_text(name)
        assert "1 forward" in cli(*BATCH, "--class-names", "names.txt", "--line", "150,400,150,0").out
        assert name in Path("out/a.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--debug-log", "d.csv"], "put {name} in it"),
        (["--min-hits", "0"], "at least 1"),
        (["-o", "in"], "holds the inputs"),
        (["--debug-log", "{dir}/{name}.txt"], "is an input"),
    ],
)
def test_a_bad_batch_is_refused_before_any_job(refusal, flags, message):
    _inputs(2)
    assert message in refusal(*BATCH[:3], *([] if "-o" in flags else BATCH[3:]), *flags)
    assert not Path("out").exists()


def _workers(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_killed_process_changes_no_output(cli, spawn):
    _inputs(30, frames=300)
    cli(*BATCH[:3], "-o", "expected", "--fps", 30)
    process = spawn(*BATCH, "--workers", 2)
    _wait_for(lambda: any(Path("out").glob("*.csv")))
    os.kill(_workers(process)[0], signal.SIGKILL)
    assert process.wait(120) == 0
    assert _contents("out") == _contents("expected")


def test_a_killed_dask_worker_changes_no_output(cli, spawn):
    pytest.importorskip("distributed")
    _inputs(24, frames=300)
    cli(*BATCH[:3], "-o", "expected", "--fps", 30)

    def dask(*arguments):
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "cluster.json",
        ]
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], stderr=subprocess.DEVNULL)

    cluster = [dask("scheduler", "--port", "0")]
    try:
        _wait_for(lambda: Path("cluster.json").exists() and Path("cluster.json").read_text().endswith("}"))
        address = json.loads(Path("cluster.json").read_text())["address"]
        cluster += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        process = spawn(*BATCH, "--scheduler", address)
        _wait_for(lambda: len(list(Path("out").glob("*.csv"))) >= 2)
        cluster[1].kill()
        assert len(list(Path("out").glob("*.csv"))) < 24
        assert process.wait(120) == 0, process.communicate()
    finally:
        for member in cluster:
            member.kill()
            member.wait()
    assert _contents("out") == _contents("expected")
