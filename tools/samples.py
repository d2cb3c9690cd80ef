"""Write the sample clip in videos/ and the README's picture: python tools/samples.py"""

import itertools
import tempfile
from pathlib import Path

import cv2

import mottrack
from mottrack.api.scenes import write_clip
from mottrack.formats.video.read import open_video
from mottrack.report import no_progress

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    video, detections, _ = write_clip(ROOT / "videos", no_progress)
    with tempfile.TemporaryDirectory() as folder:
        overlay = Path(folder, "tracks.mp4")
        mottrack.track(detections, video, overlay=overlay, line="gate:560,470,560,90")
        (picture,) = itertools.islice(open_video(overlay).decode(), 118, 119)
    cv2.imwrite(str(ROOT / "docs" / "images" / "street.jpg"), picture.to_bgr()[50:500])
