"""Follow one turning car with each of the classic filters, and plot the default tracker's errors."""

from pathlib import Path

import mottrack
from mottrack.render.trajectories import plot_trajectories

scenario = mottrack.Scenario(duration=10.0, dt=0.1)
scenario.add_target(start_state=[20, -12, 8, 0], motion="ctrv", turn_rate=0.12)
recording = mottrack.Radar(fov=(-45, 45), max_range=100, prob_detection=0.9).observe(scenario.generate_ground_truth())
truth = recording.truth_log()

for chain in ("cv kf", "cv ekf", "ca ekf", "ctrv ukf", "imm ukf", ""):
    tracker = mottrack.RadarTracker("vehicles", **dict(zip(("motion", "filter"), chain.split(), strict=False)))
    logs = [tracker.update(scan.points, scan.time_s).to_log(scan.frame) for scan in recording]
    tracks = mottrack.TrackLog.concatenate(logs)
    scores = mottrack.evaluate_points(truth, tracks, max_distance_m=3)
    print(f"{chain or 'default':9} error {scores['position_RMSE']:.2f} m, {scores['velocity_RMSE']:.2f} m/s")

plot_trajectories(Path("single_target.png"), tracks, truth, match_m=3)
print("Wrote single_target.png.")
