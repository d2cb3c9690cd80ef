"""Seeded inputs for timings.py. Each is made on first use, in the current folder."""

import json
import struct
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

import mottrack
from mottrack import write_tracks
from mottrack.api.scenes import write_clip, write_street
from mottrack.formats.radar.calibration import write_calibration
from mottrack.formats.radar.ti_packets import MAGIC
from mottrack.report import no_progress
from mottrack.simulate.boxes3d import simulate_street
from mottrack.simulate.camera import Camera


def walkers(rng, frames, crowd):
    """True rows of frame, id, left, top, width, height. `crowd` people are in view, each for 5 s, at one density."""
    frame, lane = np.divmod(np.arange(frames * crowd), crowd)
    visit, age = np.divmod(frame + lane * 150 // crowd, 150)
    ids = visit * crowd + lane
    starts, speeds = rng.uniform(200, 200 + 250 * crowd**0.5, (ids.max() + 1, 2)), rng.normal(0, 1, (ids.max() + 1, 2))
    sizes = rng.uniform(30, 60, (ids.max() + 1, 1)) * (1, 2.4)
    return np.column_stack([frame + 1, ids + 1, starts[ids] + age[:, None] * speeds[ids], sizes[ids]])


def detected(rng, truth):
    """Rows of frame, x1, y1, x2, y2, score, with noise and misses."""
    rows = truth[rng.random(len(truth)) > 0.05]
    corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) + rng.normal(0, 1.5, (len(rows), 4))
    return np.column_stack([rows[:, 0], corners, rng.uniform(0.6, 1, len(rows))])


def by_frame(rows):
    return [np.ascontiguousarray(part) for part in np.split(rows[:, 1:], np.flatnonzero(np.diff(rows[:, 0])) + 1)]


def write_mot(path, rows):
    columns = [rows[:, 0], -np.ones(len(rows)), rows[:, 1:3], rows[:, 3:5] - rows[:, 1:3], rows[:, 5]]
    np.savetxt(path, np.column_stack(columns), "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1")
    return path


def traffic(rng, duration_s, cars, clutter=20):
    """A radar's recording and its truth. About `cars` are in view, each for 5 s, at one density."""
    scenario, side = mottrack.Scenario(duration_s, 0.1), 25 * cars**0.5
    for start_s in np.arange(round(cars * (duration_s + 5) / 5)) * 5 / cars - 5:
        state = (*rng.uniform((30, -side / 2), (30 + side, side / 2)), rng.choice([-4, 4]), rng.normal())
        scenario.add_target(state, start_s=max(start_s, 0), end_s=start_s + 5)
    truth = scenario.generate_ground_truth()
    radar = mottrack.Radar(fov=(-90, 90), max_range=60 + 1.2 * side, clutter=clutter, occlusion=False)
    return radar.observe(truth), truth


class Inputs:
    """scale: 1 is small, 10 usual and 100 ten times that. It sets a recording's length, or a frame's crowd."""

    def __init__(self, scale, seed):
        self.scale, self.rng = scale, np.random.default_rng(seed)

    @cached_property
    def truth(self):
        return walkers(self.rng, 200 * self.scale, 20)

    @cached_property
    def rows(self):
        return detected(self.rng, self.truth)

    @cached_property
    def frames(self):
        return by_frame(self.rows)

    @cached_property
    def crowded_frames(self):
        return by_frame(detected(self.rng, walkers(self.rng, 30, 20 * self.scale)))

    @cached_property
    def log(self):
        return mottrack.track(self.rows, fps=30)

    @cached_property
    def mot(self):
        return write_mot("det.txt", self.rows)

    @cached_property
    def gt(self):
        np.savetxt("gt.txt", self.truth, "%d,%d,%.2f,%.2f,%.2f,%.2f,1,1,1")
        return "gt.txt"

    def tracks(self, suffix):
        write_tracks(Path(f"tracks{suffix}"), self.log)
        return f"tracks{suffix}"

    def table(self, **dialect):
        table = pd.DataFrame(self.rows.round(2), columns=["frame", "x1", "y1", "x2", "y2", "score"])
        table.astype({"frame": int}).assign(label="person").to_csv("table.csv", index=False, **dialect)
        return "table.csv"

    def yolo(self):
        Path("labels").mkdir(exist_ok=True)
        for frame, rows in enumerate(self.frames, 1):
            boxes = np.hstack([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 2:4] - rows[:, :2]]) / 2000
            np.savetxt(f"labels/clip_{frame}.txt", np.column_stack([0 * rows[:, 0], boxes, rows[:, 4]]), "%g")
        return "labels"

    def coco(self):
        results = [
            {"image_id": int(frame), "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
            for frame, x1, y1, x2, y2, score in self.rows.round(2).tolist()
        ]
        Path("coco.json").write_text(json.dumps(results))
        return "coco.json"

    def json_lines(self):
        def entry(row):
            return {"name": "person", "class": 0, "confidence": row[4], "box": dict(zip(corners, row, strict=False))}

        corners = ("x1", "y1", "x2", "y2")
        lines = (json.dumps(list(map(entry, rows.round(2).tolist()))) + "\n" for rows in self.frames)
        Path("frames.jsonl").write_text("".join(lines))
        return "frames.jsonl"

    def embeddings(self):
        rows = np.loadtxt(self.mot, delimiter=",")
        np.save("looks.npy", np.hstack([rows, self.rng.normal(size=(len(rows), 32))]))
        return "looks.npy"

    @cached_property
    def video(self):
        """The video and its detections: 0.4 s for each unit of scale."""
        return write_clip(Path(), no_progress, 0.4 * self.scale)[:2]

    @cached_property
    def _traffic(self):
        return traffic(self.rng, 4 * self.scale, 8)

    @cached_property
    def scans(self):
        return list(self._traffic[0])

    @cached_property
    def crowded_scans(self):
        return list(traffic(self.rng, 2, 25 * self.scale, clutter=140 * self.scale)[0])

    @cached_property
    def npz(self):
        self._traffic[0].save("radar.npz")
        return "radar.npz"

    @cached_property
    def short_npz(self):
        traffic(self.rng, 0.5 * self.scale + 0.5, 8)[0].save("short.npz")
        return "short.npz"

    def mat(self):
        scipy.io.savemat("radar.mat", dict(np.load(self.npz)))
        return "radar.mat"

    def points_table(self):
        rows = np.vstack([np.insert(scan.points, 0, scan.time_s, axis=1) for scan in self.scans])
        np.savetxt(
            "points.csv", rows, "%.4f", ",", header="time,range_m,azimuth_rad,elevation_rad,doppler", comments=""
        )
        return "points.csv"

    def ti_capture(self):
        with Path("capture.dat").open("wb") as file:
            for frame, scan in enumerate(self.scans):
                distance, azimuth, _, doppler = scan.points.T
                points = np.column_stack(
                    [-distance * np.sin(azimuth), distance * np.cos(azimuth), 0 * doppler, doppler]
                )
                body = struct.pack("<2I", 1, 16 * len(points)) + points.astype("<f4").tobytes()
                header = 3 << 24, 40 + len(body), 0xA1843, frame, frame * 20_000_000 % 2**32, len(points), 1, 0
                file.write(MAGIC + struct.pack("<8I", *header) + body)
        return "capture.dat"

    @cached_property
    def camera(self):
        """The calibration, and the boxes of each of the radar's scans."""
        camera = Camera(fps=10, fov_deg=100, image_size=(1920, 1080))
        return camera.calibration, camera.observe(self._traffic[1]).detections

    @cached_property
    def fuse_flags(self):
        calibration, frames = self.camera
        write_calibration(Path("calibration.yaml"), calibration)
        write_mot("boxes.txt", np.vstack([np.insert(rows, 0, n, axis=1) for n, rows in enumerate(frames, 1)]))
        return f"--radar {self.npz} --detections boxes.txt --calibration calibration.yaml --fps 10"

    @cached_property
    def drives(self):
        """Folders of KITTI detections and truth, with 3 sequences for each unit of scale."""
        for name in ("detections3d", "truth3d"):
            Path(name).mkdir()
        for number in range(3 * self.scale):
            files = write_street(Path("street"), simulate_street(int(self.rng.integers(2**31))))
            files["detections"].replace(f"detections3d/{number:04}.txt")
            files["truth"].replace(f"truth3d/{number:04}.txt")
        return "detections3d", "truth3d"

    def cuboids(self, frames, crowd):
        rows = detected(self.rng, walkers(self.rng, frames, crowd))
        rest = np.tile((0, 0, 4.2, 1.8, 1.5), (len(rows), 1))
        return by_frame(np.column_stack([rows[:, 0], rows[:, 1:3] / 15, rest, rows[:, 5]]))
