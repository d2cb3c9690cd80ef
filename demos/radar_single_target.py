"""Follow one turning car with each of the classic filters, and plot the default tracker's errors."""

import mottrack

scenario = mottrack.Scenario(duration=10.0, dt=0.1)
scenario.add_target(start_state=[20, -12, 8, 0], motion="ctrv", turn_rate=0.12)
recording = mottrack.Radar(fov=(-45, 45), max_range=100, prob_detection=0.9).observe(scenario.generate_ground_truth())

for chain in ("cv kf", "cv ekf", "ca ekf", "ctrv ukf", "imm ukf"):
    motion, kind = chain.split()
    scores = mottrack.track_radar(recording, motion=motion, filter=kind).accuracy
    print(f"{chain:9} error {scores['position_RMSE']:.2f} m, {scores['velocity_RMSE']:.2f} m/s")

result = mottrack.track_radar(recording, plot="single_target.png")
print(f"default: {result.accuracy.summary()}\nWrote single_target.png.")
