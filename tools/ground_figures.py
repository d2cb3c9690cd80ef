"""The radar and fusion figures of docs/benchmarks.md that no peer takes part in.

python tools/ground_figures.py DATA    where DATA is the benchmark data's folder
"""

import dataclasses
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mottrack


def scene_steps(folder):
    """The recording, and each scan's time, points and boxes."""
    recording, rows = mottrack.read_radar(folder / "radar.npz"), np.loadtxt(folder / "det.txt", delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    return recording, [(s.time_s, s.points, rows[rows[:, 0] == s.frame + 1, 2:7].copy()) for s in recording]


def radar_alone(preset, calibration, steps):
    tracker = mottrack.RadarTracker(preset)
    return [tracker.update(points, time_s) for time_s, points, _ in steps]


def fused(preset, calibration, steps):
    tracker, results = mottrack.FusionTracker(calibration, preset), []
    for time_s, points, boxes in steps:
        tracker.update_radar(points, time_s)
        results.append(tracker.update_camera(boxes, time_s))
    return results


def as_log(results):
    return mottrack.TrackLog.concatenate([result.to_log(frame) for frame, result in enumerate(results)])


def seconds(run, *arguments):
    began = time.perf_counter()
    run(*arguments)
    return time.perf_counter() - began


def describe_scene(data, folder):
    preset, match_m = ("people", 1.0) if folder.name == "plaza" else ("vehicles", 3.0)
    (recording, steps), calibration = scene_steps(folder), mottrack.read_calibration(folder / "calibration.yaml")

    def idf1(run, silent=None):
        kept = [
            (t, points[:0] if gap and silent == "radar" else points, boxes[:0] if gap and silent == "camera" else boxes)
            for t, points, boxes in steps
            for gap in [4 <= t % 10 < 7]
        ]
        return mottrack.evaluate_points(recording.truth_log(), as_log(run(preset, calibration, kept)), match_m)["IDF1"]

    print(
        f"{folder.name}: IDF1 with radar gaps {idf1(fused, 'radar'):.1f} fused, {idf1(radar_alone, 'radar'):.1f} radar "
        f"alone; with camera gaps {idf1(fused, 'camera'):.1f} fused, {idf1(radar_alone):.1f} radar alone"
    )
    both, one = np.min(
        [[seconds(run, preset, calibration, steps) for run in (fused, radar_alone)] for _ in range(15)], 0
    )
    print(f"  a scan and a frame take {1e6 * both / len(steps):.0f} µs, {both / one:.2f} times a scan alone")
    if folder.name == "plaza":
        truth, log = data / "mot/MOT15/PETS09-S2L1/gt/gt.txt", as_log(fused(preset, calibration, steps))
        log, tracker = log.take(np.isfinite(log.boxes[:, 0])), mottrack.BoxTracker(fps=10)
        logs = dataclasses.replace(log, positions=None), as_log([tracker.update(boxes) for *_, boxes in steps])
        print(
            "  HOTA of the boxes: {:.1f} fused, {:.1f} BoxTracker".format(
                *(mottrack.evaluate(truth, one)["HOTA"] for one in logs)
            )
        )


def describe_road(folder):
    """Only some of nuScenes' objects are labelled, so there a row counts only if it is near one."""
    recording, match_m = mottrack.read_radar(folder / "radar.npz"), 4.0
    for name, chain in (("default", {}), ("classic", {"association": "gnn"})):
        log = mottrack.track_radar(recording, **chain)
        if folder.name.startswith("nuscenes"):
            distances = np.linalg.norm(recording.truth[log.frames, :, :2] - log.positions[:, None], axis=2)
            log = log.take((distances < 1.5 * match_m).any(axis=1))
        scores = mottrack.evaluate_points(recording.truth_log(), log, match_m)
        print(f"{folder.name}, {name}: GOSPA {scores['GOSPA']:.2f}, IDF1 {scores['IDF1']:.0f}, {log.track_count} ids")


def describe_agreement_with_ti(folder):
    recording = mottrack.read_radar(folder / "points.csv", scan_times=folder / "frames.csv")
    log = mottrack.track_radar(recording, "people")
    theirs = pd.read_csv(folder / "gtrack_tracks.csv").query("id not in (2, 6)")  # those two are a wall's echo
    pairs = theirs.merge(log.to_dataframe(), on="frame", suffixes=("_ti", ""))
    close = pairs[np.hypot(pairs.x - pairs.y_ti, pairs.y + pairs.x_ti) < 1]
    share = len(close.drop_duplicates(["frame", "id_ti"])) / len(theirs)
    false_s = [
        round(float(np.ptp(track.times_s)), 1) for track in log.by_track() if track.ids[0] not in close.id.to_numpy()
    ]
    print(f"TI: within 1 m in {share:.1%} of its frames; {log.track_count} ids; unmatched tracks last {false_s} s")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for scene in sorted(data.glob("road/*/radar.npz")):
        describe_road(scene.parent)
    for scene in sorted(data.glob("fusion/*/radar.npz")):
        describe_scene(data, scene.parent)
    describe_agreement_with_ti(data / "radar/ti_people_gtrack")
