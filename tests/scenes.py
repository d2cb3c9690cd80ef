"""Small scenes and files that several tests share."""

import csv
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

NOTHING = np.empty((0, 5))


def box(left=100.0, top=50.0, width=40.0, height=80.0, score=0.9, *label):
    return [left, top, left + width, top + height, score, *label]


def ids_of(tracker, frames):
    """Every id that the tracker reports over these frames."""
    return {track_id for detections in frames for track_id in tracker.update(detections).ids.tolist()}


def crowd(seed, people=12, frames=60, extent=500):
    """Walkers who cross, with noise, misses and false boxes."""
    rng = np.random.default_rng(seed)
    starts, speeds = rng.uniform(0, extent, (people, 2)), rng.normal(0, 3, (people, 2))
    sizes = rng.uniform(30, 60, (people, 1)) * (1, 2)
    for frame in range(frames):
        corners = starts + frame * speeds + rng.normal(0, 1.5, (people, 2))
        rows = np.column_stack([corners, corners + sizes, rng.uniform(0.5, 1, people)])[rng.random(people) > 0.1]
        false = rng.uniform(0, extent, (rng.poisson(1), 2))
        yield np.vstack([rows, np.column_stack([false, false + 40, rng.uniform(0.1, 0.7, len(false))])])


def write_detections(path, frames, first=1):
    """MOTChallenge rows from a list of frames, or from a dict of them by frame number."""
    numbered = frames.items() if isinstance(frames, dict) else enumerate(frames, first)
    lines = [
        f"{frame},-1,{x1:.3f},{y1:.3f},{x2 - x1:.3f},{y2 - y1:.3f},{score:.4f},-1,-1,-1\n"
        for frame, rows in numbered
        for x1, y1, x2, y2, score in rows
    ]
    Path(path).write_text("".join(lines))
    return path


def read_mot(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_video(path, images, times_ms=None, fps=30, codec="libx264", rotation=None, pixels="yuv420p", **options):
    """images: BGR arrays."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=fps)
        encoder = stream.codec_context
        encoder.options = {"crf": "12", "preset": "ultrafast"} if codec == "libx264" else {}
        (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape[:2], pixels
        if times_ms is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if rotation is not None:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = (
                (index, Fraction(1, fps)) if times_ms is None else (times_ms[index], Fraction(1, 1000))
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def grey_frames(count, width=320, height=240):
    return [np.full((height, width, 3), 60, np.uint8) for _ in range(count)]


def decode(path):
    """Each frame's time and BGR image."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]
