"""Time every command and public call on a small input, a usual one and one ten times that, made from a seed.

python tools/timings.py [WORD ...]    the cases whose names begin with one of the words, or all
python tools/timings.py --long        time and memory over ten million frames and a million scans
python tools/timings.py --million     a million detections from file to file, and read beside numpy.loadtxt
python tools/timings.py --batch       50 files with one worker and with two

Growth is from the usual input to the large one, so 10 is linear. Memory is the peak that Python, NumPy and the kernels
allocate; the video codecs' own is not in it.
"""

import argparse
import contextlib
import gc
import io
import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from timing_inputs import Inputs, by_frame, detected, traffic, walkers, write_mot

import mottrack
from mottrack import write_tracks
from mottrack.cli.main import main
from mottrack.formats.boxes.read import read_boxes
from mottrack.formats.settings import ReadSettings
from mottrack.radar.cfar import detect_points
from mottrack.radar.cluster import cluster_points
from mottrack.radar.single import TargetFilter

SCALES = (1, 10, 100)
CHAINS = [
    {},
    *({"association": name} for name in ("nn", "gnn", "jpda")),
    *({"filter": name} for name in ("kf", "ukf")),
    *({"motion": name} for name in ("ca", "ctrv", "imm")),
    {"clustering": "euclidean"},
    {"estimate_ego": True},
]
# A child's peak memory starts at its parent's size, so a small process stands between.
_METER = """import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
SHAPES = "--line 0,700,2000,700 --zone 300,300,900,300,900,900,300,900"


def command(line):
    def run():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            if main(shlex.split(line)):
                raise RuntimeError(errors.getvalue())

    return run


def after(first, then):
    command(first)()
    return command(then)


def feed(make, steps):
    def run():
        update = make().update
        for step in steps:
            update(*step)

    return run


def boxes(frames, **settings):
    return feed(partial(mottrack.BoxTracker, **settings), [(rows,) for rows in frames])


def radar(scans, **settings):
    return feed(partial(mottrack.RadarTracker, **settings), [(scan.points, scan.time_s) for scan in scans])


def with_embeddings(given):
    steps = [(rows, given.rng.normal(size=(len(rows), 64))) for rows in given.frames[: 50 * given.scale]]

    def run():
        tracker = mottrack.BoxTracker()
        for rows, looks in steps:
            tracker.update(rows, embeddings=looks)

    return run


def fusion(given):
    (calibration, frames), scans = given.camera, given.scans

    def run():
        tracker = mottrack.FusionTracker(calibration)
        for scan, rows in zip(scans, frames, strict=False):
            tracker.update_radar(scan.points, scan.time_s)
            tracker.update_camera(rows, scan.time_s)

    return run


def one_track(make, measurements, *extra, step=()):
    def run():
        track = make()
        for measurement in measurements:
            track.predict(*step)
            track.update(measurement, *extra)

    return run


def saved_and_loaded(frames):
    tracker = mottrack.BoxTracker()
    tracker.update(frames[0])
    return lambda: (mottrack.save_state(tracker, "a.state"), mottrack.load_state("a.state"))


def read(path, role="detections", **settings):
    return partial(read_boxes, Path(path), role, ReadSettings(**settings))


def on_video(given, flags):
    return command("track {} --detections {} ".format(*given.video) + flags)


def _chain_cases():
    for chain in CHAINS:
        name = " ".join(["RadarTracker", *(f"{key}={value}" for key, value in chain.items())])
        yield name, lambda given, chain=chain: radar(given.scans, **chain)
        yield f"{name}, crowded", lambda given, chain=chain: radar(given.crowded_scans, **chain)


# Each takes the inputs, and returns the call to time.
CASES = {
    "read MOTChallenge": lambda g: read(g.mot),
    "read CSV": lambda g: read(g.table()),
    "read CSV with decimal commas": lambda g: read(g.table(sep=";", decimal=",")),
    "read YOLO": lambda g: read(g.yolo(), image_size=(2000, 2000)),
    "read COCO": lambda g: read(g.coco()),
    "read JSON Lines": lambda g: read(g.json_lines()),
    "read .npy": lambda g: read(g.embeddings()),
    "read CVAT": lambda g: read(g.tracks(".zip"), "tracks"),
    "read_radar .npz": lambda g: partial(mottrack.read_radar, g.npz),
    "read_radar .mat": lambda g: partial(mottrack.read_radar, g.mat()),
    "read_radar table": lambda g: partial(mottrack.read_radar, g.points_table()),
    "read_radar TI": lambda g: partial(mottrack.read_radar, g.ti_capture()),
    **{
        f"write {suffix}": lambda g, suffix=suffix: partial(write_tracks, Path(f"out{suffix}"), g.log)
        for suffix in (".txt", ".csv", ".jsonl", ".zip")
    },
    "BoxTracker": lambda g: boxes(g.frames),
    "BoxTracker, crowded": lambda g: boxes(g.crowded_frames),
    "BoxTracker, lists": lambda g: boxes([rows.tolist() for rows in g.frames]),
    "BoxTracker, sort": lambda g: boxes(g.frames, preset="sort"),
    "BoxTracker, max_objects": lambda g: boxes(g.frames, max_objects=20),
    "BoxTracker, embeddings": with_embeddings,
    "BoxTracker, all on one spot": lambda g: boxes(g.rng.normal((50, 50, 90, 130), 1, (3, 50 * g.scale, 4))),
    "KalmanBoxTracker": lambda g: one_track(partial(mottrack.KalmanBoxTracker, [0, 0, 9, 9], 1), g.rows[::100, 1:5]),
    "associate": lambda g: partial(mottrack.associate, *(rows[:, :4] for rows in g.crowded_frames[:2])),
    "save_state, load_state": lambda g: saved_and_loaded(g.crowded_frames),
    "look-ahead": lambda g: partial(mottrack.smooth, mottrack.track(g.rows, fps=30, online=True)),
    "track()": lambda g: partial(mottrack.track, g.rows, fps=30),
    "track(), crowded": lambda g: partial(mottrack.track, g.crowded_frames, fps=30),
    "to_dataframe": lambda g: g.log.to_dataframe,
    **dict(_chain_cases()),
    "TargetFilter": lambda g: one_track(
        partial(TargetFilter, (9, 0, 0, 0), (1, 1, 1, 1)), [(9, 0, 0)] * 40 * g.scale, (1, 0.1, 1), step=(0.1,)
    ),
    "cluster_points": lambda g: partial(cluster_points, g.crowded_scans[0].points, 2.0),
    "detect_points": lambda g: partial(detect_points, g.rng.normal(size=(64, 4, 64 * g.scale)), 0.1, 0.1),
    "FusionTracker": fusion,
    "Box3DTracker": lambda g: feed(mottrack.Box3DTracker, [(rows,) for rows in g.cuboids(200 * g.scale, 15)]),
    "Box3DTracker, crowded": lambda g: feed(mottrack.Box3DTracker, [(rows,) for rows in g.cuboids(30, 20 * g.scale)]),
    "track": lambda g: command(f"track --detections {g.mot} --fps 30 -o out.csv"),
    "track --debug-log": lambda g: command(f"track --detections {g.mot} --fps 30 --debug-log out.csv"),
    "track --overlay": lambda g: on_video(g, "--overlay out.mp4"),
    "track --overlay GIF": lambda g: on_video(g, "--overlay out.gif"),
    "track --colour": lambda g: on_video(g, "--colour -o out.csv"),
    "track --camera-motion": lambda g: on_video(g, "--camera-motion estimate -o out.csv"),
    "track, a video alone": lambda g: command(f"track {g.video[0]} -o out.csv"),
    "count": lambda g: command(f"count {g.tracks('.csv')} {SHAPES} --events events.csv --totals totals.csv"),
    "eval": lambda g: command(f"eval --truth {g.gt} --tracks {g.tracks('.txt')}"),
    "eval --official": lambda g: command(f"eval --truth {g.gt} --tracks {g.tracks('.txt')} --official"),
    "eval --amota": lambda g: command(f"eval --truth {g.gt} --tracks {g.tracks('.txt')} --official --amota"),
    "eval --plot": lambda g: command(f"eval --truth {g.gt} --tracks {g.tracks('.txt')} --official --plot out.png"),
    "eval, positions": lambda g: after(f"radar {g.npz} -o r.csv", f"eval --truth {g.npz} --tracks r.csv"),
    "tune": lambda g: command(f"tune --detections {g.mot} --truth {g.gt} --fps 30 --trials 2 -o out.yaml"),
    "simulate": lambda g: partial(traffic, g.rng, 4 * g.scale, 8),
    "radar": lambda g: command(f"radar {g.npz} -o out.csv"),
    "radar --smooth": lambda g: command(f"radar {g.npz} -o out.csv --smooth"),
    "radar --replay": lambda g: command(f"radar {g.short_npz} --replay out.mp4"),
    "radar --plot": lambda g: command(f"radar {g.npz} --plot out.png"),
    "fuse": lambda g: command(f"fuse {g.fuse_flags} -o out.csv"),
    "fuse --overlay": lambda g: command(f"fuse {g.fuse_flags} --overlay out.mp4"),
    "fuse --refine-calibration": lambda g: command(f"fuse {g.fuse_flags} --refine-calibration out.yaml"),
    "track3d": lambda g: command(f"track3d --detections {g.drives[0]} -o out3d"),
    "track3d --smooth": lambda g: command(f"track3d --detections {g.drives[0]} -o out3d --smooth"),
    "track3d, nuScenes": lambda g: command(f"track3d --detections {g.drives[0]} -o out3d.json"),
    "eval3d": lambda g: after(
        f"track3d --detections {g.drives[0]} -o scored3d", f"eval3d --truth {g.drives[1]} --tracks scored3d"
    ),
}


def least_seconds(call):
    first_s = timeit.timeit(call, number=1)
    return min([first_s, *timeit.repeat(call, number=1, repeat=4 if first_s < 0.3 else 0)])


def peak_mb(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def as_process(line):
    """The seconds and the peak resident MB of a whole command."""
    arguments = [sys.executable, "-c", _METER, sys.executable, "-m", "mottrack", *shlex.split(line)]
    seconds, peak_kb = subprocess.check_output(arguments).split()
    return float(seconds), int(peak_kb) / 1024


def time_cases(words, seed):
    inputs = {scale: Inputs(scale, seed) for scale in SCALES}
    print(f"{'ms':46}{'small':>9}{'usual':>9}{'large':>9}{'growth':>8}{'MB':>9}{'growth':>8}")
    for name in (name for name in CASES if not words or name.startswith(tuple(words))):
        times, peaks = [], []
        for scale, given in inputs.items():
            Path(str(scale)).mkdir(exist_ok=True)
            with contextlib.chdir(str(scale)):
                call = CASES[name](given)
                if scale == SCALES[0]:
                    call()  # loads its kernels
                times.append(1000 * least_seconds(call))
                peaks.append(peak_mb(call))
        growth, memory = times[2] / times[1], f"{peaks[2]:9.1f}{peaks[2] / peaks[1]:8.1f}"
        print(f"{name:46}{times[0]:9.2f}{times[1]:9.1f}{times[2]:9.0f}{growth:8.1f}{memory}", flush=True)
    if not words or "start-up" in words:
        small = Inputs(1, seed)
        lines = ["--help", "track --help", f"track --detections {small.mot} --fps 30 -o out.txt"]
        lines += [f"eval --truth {small.gt} --tracks out.txt", f"radar {small.npz} -o out.csv", "demo"]
        for line in lines:
            print(f"{'start-up: ' + line[:36]:46}{1000 * min(as_process(line)[0] for _ in range(3)):9.0f}")


def time_long_runs(rng):
    """A lap of 3000 frames or 1000 scans is repeated. Objects come and go all the time."""
    frames, scans = by_frame(detected(rng, walkers(rng, 3000, 15))), [s.points for s in traffic(rng, 100, 8)[0]]
    for tracker, lap, count in ((mottrack.BoxTracker(), frames, 10**7), (mottrack.RadarTracker(), scans, 10**6)):
        tracker.update(lap[0], 0)  # loads its kernels
        steps, step_s = enumerate(itertools.cycle(lap)), 1 / 30 if lap is frames else 0.1
        for tenth in range(1, 11):
            began = time.perf_counter()
            for step, rows in itertools.islice(steps, count // 10):
                tracks = tracker.update(rows, step * step_s)
            each_us = 1e7 * (time.perf_counter() - began) / count
            resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
            figures = f"{each_us:5.1f} µs each, {resident_mb:.1f} MB, at id {tracks.ids.max():,}"
            print(f"{type(tracker).__name__} to {tenth * count // 10:>10,}: {figures}", flush=True)


def time_a_million(rng):
    for crowd in (5, 50, 500):
        path = write_mot(f"{crowd}.txt", detected(rng, walkers(rng, 1_060_000 // crowd, crowd))[: 10**6])
        seconds, resident_mb = min(as_process(f"track --detections {path} --fps 30 -o out.txt") for _ in range(3))
        ours, numpys = (
            min(timeit.repeat(call, number=1, repeat=7))
            for call in (read(path), lambda p=path: np.loadtxt(p, delimiter=","))
        )
        print(f"{crowd} a frame: {seconds:.2f} s, {resident_mb:.0f} MB; read in {ours / numpys:.2f} x loadtxt's time")


def time_a_batch(rng):
    Path("in").mkdir()
    first = Path(write_mot("in/0.txt", detected(rng, walkers(rng, 70_000, 20))))
    for number in range(1, 50):
        Path(f"in/{number}.txt").hardlink_to(first)
    as_process(f"track --detections {first} --fps 30 -o out.txt")
    one, two = (as_process(f"batch track in -o out --fps 30 --force --workers {count}")[0] for count in (1, 2))
    print(f"50 files: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    for flag, study in (("--long", time_long_runs), ("--million", time_a_million), ("--batch", time_a_batch)):
        parser.add_argument(flag, dest="study", action="store_const", const=study)
    chosen = parser.parse_args()
    gc.set_threshold(200_000, 20, 100)  # as the command does
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if chosen.study:
            chosen.study(np.random.default_rng(chosen.seed))
        else:
            time_cases(chosen.words, chosen.seed)
