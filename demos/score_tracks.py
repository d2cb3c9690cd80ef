"""Score two presets on people who cross, and list the id switches."""

import numpy as np

import mottrack

rng = np.random.default_rng(0)
starts, speeds = rng.uniform((0, 100), (600, 200), (8, 2)), rng.uniform((-4, -0.3), (4, 0.3), (8, 2))
frames = [np.hstack([starts + speeds * frame, starts + speeds * frame + (40, 100)]) for frame in range(150)]
rows = [(frame, person, *box[:2], 40, 100) for frame, boxes in enumerate(frames, 1) for person, box in enumerate(boxes)]
np.savetxt("crossing.txt", rows, fmt="%g", delimiter=",")
detections = [(boxes + rng.normal(0, 4, boxes.shape))[rng.random(len(boxes)) > 0.25] for boxes in frames]

for preset in ("sort", "default"):
    tracker = mottrack.BoxTracker(fps=30, preset=preset)
    tracks = mottrack.TrackLog.concatenate(
        [tracker.update(found).to_log(frame) for frame, found in enumerate(detections)]
    )
    scores = mottrack.evaluate("crossing.txt", tracks, official=True)
    print(f"{preset}: {scores.summary()}")
    for frame, event, person, track, before, _ in zip(*scores.mistakes["crossing"].events().values(), strict=True):
        if event == "switch":
            print(f"  frame {frame}: person {person} went from track {before} to track {track}")
