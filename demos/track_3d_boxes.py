"""Track a simulated drive's 3D detections frame by frame, and score them over recall."""

import numpy as np

import mottrack

street, logs = mottrack.simulate_street(seed=1), []
tracker = mottrack.Box3DTracker(fps=10, class_names=street.detections.class_names, field_of_view_deg=80)
for frame, pose in enumerate(street.poses):
    found = street.detections.at(frame)
    tracks = tracker.update(np.column_stack([found.boxes3d, found.scores, found.classes]), pose=pose)
    logs.append(tracks.to_log(frame))

log = mottrack.TrackLog.concatenate(logs)
print(mottrack.evaluate_amota(street.truth, log))
