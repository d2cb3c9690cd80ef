"""Feed `BoxTracker` one frame at a time, as you would from your own detector."""

import mottrack
from mottrack.simulate.clip import CLASS_NAMES, FPS, SIZE, street_clip

tracker = mottrack.BoxTracker(fps=FPS, image_size=SIZE, class_names=CLASS_NAMES)
for frame, detections in enumerate(street_clip().detections):  # rows of x1, y1, x2, y2, score, class
    tracks = tracker.update(detections)
    if frame % FPS == FPS - 1:
        labels = [
            f"{CLASS_NAMES[label]} {track_id}" for track_id, label in zip(tracks.ids, tracks.classes, strict=True)
        ]
        print(f"{tracks.time_s:.0f} s: {', '.join(labels)}")
