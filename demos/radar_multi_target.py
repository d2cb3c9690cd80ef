"""Track motorway traffic from a moving car, among posts whose Doppler gives the car's own speed."""

import mottrack

scenario = mottrack.Scenario(duration=8.0, dt=0.1)
scenario.add_target([25, 0, 1, 0])  # velocities are relative to the radar
scenario.add_target([5, 3.6, 6, 0], manoeuvres=[(4, 6, 0, -0.9), (6, 8, 0, 0.9)])
scenario.add_target([50, -3.6, -2, 0], kind="truck")
scenario.add_target([100, 9, -40, 0], start_s=3)
radar = mottrack.Radar(ego_velocity=(20, 0), static_clutter=30, clutter=10)

tracker = mottrack.RadarTracker("vehicles", estimate_ego=True)
for scan in radar.observe(scenario.generate_ground_truth()):
    targets = tracker.update(scan.points, scan.time_s, scan.ego_velocity, scan.yaw_rate)
    if scan.frame % 20 == 19:
        print(f"{scan.time_s:.1f} s, own speed {tracker.ego_velocity[0]:.1f} m/s")
        for track_id, (x, y), (vx, vy) in zip(targets.ids, targets.positions, targets.velocities, strict=True):
            print(f"  {track_id}: at {x:5.1f}, {y:5.1f} m, moving {vx:5.1f}, {vy:4.1f} m/s")
