"""Fuse a camera at 15 Hz and a radar at 20 Hz, whose scans arrive 120 ms late, through a stretch of darkness."""

import mottrack

scene = mottrack.named_scene("walkers")
truth = scene.scenario.generate_ground_truth()
footage = scene.camera.observe(truth)
tracker = mottrack.FusionTracker(scene.camera.calibration, "people", class_names=footage.class_names, max_delay_s=0.2)

arrivals = [(scan.time_s + 0.12, tracker.add_radar, scan.points, scan.time_s) for scan in scene.radar.observe(truth)]
arrivals += [(t, tracker.add_camera, boxes, t) for t, boxes in zip(footage.times_s, footage.detections, strict=True)]
frames = [frame for _, add, data, time_s in sorted(arrivals, key=lambda item: item[0]) for frame in add(data, time_s)]
for tracks in (frames + tracker.flush())[15::15]:
    seen = (
        f"{track_id} by {sensors or 'neither'}" for track_id, sensors in zip(tracks.ids, tracks.sensors, strict=True)
    )
    print(f"{tracks.time_s:.0f} s:", ", ".join(seen))
