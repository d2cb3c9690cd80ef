"""Track, count and draw in your own OpenCV loop. The sample clip's detections stand in for your detector."""

from pathlib import Path

import cv2

import mottrack

videos = Path(__file__).resolve().parents[1] / "videos"
video = cv2.VideoCapture(str(videos / "street.mp4"))
detections = mottrack.read_detections(videos / "street-detections.csv")
tracker = mottrack.BoxTracker(fps=video.get(cv2.CAP_PROP_FPS), class_names=detections.class_names)
counter = mottrack.Counter(line="gate:560,470,560,90")
annotator = mottrack.Annotator(counter)
for found in detections:  # rows of x1, y1, x2, y2, score, class
    tracks = tracker.update(found)
    for event in counter.update(tracks):
        print(f"{event.time_s:.1f} s: {event.label} {event.id} crosses {event.name} {event.kind}")
    frame = annotator.draw(video.read()[1], tracks)

cv2.imwrite("last-frame.jpg", frame)
print(counter.counts)
