"""NN, GNN, JPDA and the default on the three named scenarios, over five seeds."""

import mottrack

for name in ("straight_road_following", "cut_in_crossing", "multi_lane_traffic"):
    scenes = {f"seed {seed}": mottrack.named_scene(name, seed) for seed in range(5)}
    recordings = {key: scene.radar.observe(scene.scenario.generate_ground_truth()) for key, scene in scenes.items()}
    truth = {key: recording.truth_log() for key, recording in recordings.items()}
    print(f"\n{name}\n{'':8}  GOSPA   MOTA   IDF1  IDSW")
    for association in ("nn", "gnn", "jpda", None):
        tracks = {
            key: mottrack.track_radar(recording, association=association) for key, recording in recordings.items()
        }
        scores = mottrack.evaluate_points(truth, tracks, max_distance_m=3)
        figures = " ".join(f"{scores[figure]:6.2f}" for figure in ("GOSPA", "MOTA", "IDF1"))
        print(f"{association or 'default':8} {figures} {scores['IDSW']:5}")
