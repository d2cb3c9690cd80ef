"""One textbook track: its velocity settles, and it coasts through five missed frames."""

import mottrack

track = mottrack.KalmanBoxTracker([100, 50, 140, 130], track_id=1)
for frame in range(1, 21):
    truth = [100 + 3 * frame, 50, 140 + 3 * frame, 130]
    predicted = track.predict()
    if not 10 < frame <= 15:
        track.update(truth)
    print(f"frame {frame}: IoU {mottrack.iou(predicted, truth):.3f}, vx {track.x[4]:.2f}, age {track.age}")
