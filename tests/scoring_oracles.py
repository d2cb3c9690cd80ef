"""TrackEval and motmetrics, run on their own, and random scenes to compare them on."""

import contextlib
import io

import numpy as np

HOTA_NAMES = ("HOTA", "DetA", "AssA", "LocA", "DetRe", "DetPr", "AssRe", "AssPr")
MOTMETRICS_COUNTS = {
    "TP": "num_detections",
    "FP": "num_false_positives",
    "FN": "num_misses",
    "IDSW": "num_switches",
    "Frag": "num_fragmentations",
    "MT": "mostly_tracked",
    "PT": "partially_tracked",
    "ML": "mostly_lost",
    "IDTP": "idtp",
}
MOTMETRICS_RATES = {"MOTA": "mota", "IDF1": "idf1", "IDP": "idp", "IDR": "idr", "Recall": "recall"}


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, delimiter=",", fmt="%.17g")
    return path


def random_scene(seed, frames=30, grid=False):
    """MOT17 truth and a poor tracker's results. On a `grid`, many matchings tie exactly."""
    rng, truth, tracks = np.random.default_rng(seed), [], []
    count = rng.integers(2, 9)
    places, ids = rng.uniform(0, 30, (count, 2)), np.arange(count) + 1
    classes = np.append(1, rng.choice([1, 1, 1, 1, 2, 3, 6, 7, 8, 12], count - 1))
    for frame in range(1, frames + 1):
        places += rng.normal(0, 1.5, places.shape)
        if rng.random() < 0.15:
            ids[:2] = ids[1::-1]
            ids = np.roll(ids, rng.integers(2))
        if rng.random() < 0.1:
            ids[rng.integers(count)] = ids.max() + 1
        labelled, answered = rng.random(2) > 0.08
        for index in rng.permutation(count):
            box = np.round([*places[index] / 8, 3, 3]) * 8 if grid else np.array([*places[index], 24, 30])
            if labelled and rng.random() > 0.1:
                truth.append([frame, index, *box, classes[index] == 1 and rng.random() > 0.05, classes[index], 1])
            if answered and rng.random() > 0.2:
                noise = rng.choice([0, 0, 0, 0, 4, 8], 4) if grid else rng.normal(0, 2.5, 4)
                tracks.append([frame, ids[index], *(box + noise), rng.random(), -1, -1, -1])
    return np.array(truth), np.array(tracks)


def _dataset(files, benchmark):
    import trackeval

    root = next(iter(files.values()))[1].parent
    lengths = {}
    for name, (truth, tracks) in files.items():
        (root / f"{name}.gt").write_bytes(truth.read_bytes())
        lengths[name] = max(int(float(line.split(",")[0])) for line in (truth.read_text() + tracks.read_text()).split())
    config = {"GT_FOLDER": str(root), "GT_LOC_FORMAT": "{gt_folder}/{seq}.gt", "TRACKERS_FOLDER": str(root.parent)}
    config |= {"TRACKERS_TO_EVAL": [root.name], "TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True}
    dataset = trackeval.datasets.MotChallenge2DBox(config | {"BENCHMARK": benchmark, "SEQ_INFO": lengths})
    return {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(root.name, name), "pedestrian")
        for name in files
    }


def trackeval_figures(files, benchmark):
    """files: name -> truth and tracks, with the tracks as NAME.txt in one folder that may be written to."""
    import trackeval

    with contextlib.redirect_stdout(io.StringIO()):
        prepared, rows = _dataset(files, benchmark), {name: {} for name in [*files, "overall"]}
        for metric in (trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()):
            results = {name: metric.eval_sequence(data) for name, data in prepared.items()}
            for name, result in (results | {"overall": metric.combine_sequences(results)}).items():
                rows[name] |= result
    return {
        name: {key: 100 * np.mean(row[key]) for key in (*HOTA_NAMES, "MOTA", "MOTP", "IDF1", "IDP", "IDR")}
        | {key: row[key] for key in ("IDSW", "Frag", "MT", "PT", "ML", "IDTP", "IDFP", "IDFN")}
        | {key: row[f"CLR_{key}"] for key in ("TP", "FP", "FN")}
        | {"Recall": 100 * row["CLR_Re"], "Precision": 100 * row["CLR_Pr"]}
        for name, row in rows.items()
    }


def motmetrics_figures(files, benchmark):
    """motmetrics, on what TrackEval leaves after the benchmark's rules."""
    import motmetrics

    with contextlib.redirect_stdout(io.StringIO()):
        prepared, accumulators = _dataset(files, benchmark), []
    for data in prepared.values():
        accumulators.append(motmetrics.MOTAccumulator(auto_id=True))
        for objects, tracks, iou in zip(data["gt_ids"], data["tracker_ids"], data["similarity_scores"], strict=True):
            accumulators[-1].update(objects, tracks, np.where(1 - iou > 0.5, np.nan, 1 - iou))
    metrics = [*MOTMETRICS_COUNTS.values(), *MOTMETRICS_RATES.values(), "motp"]
    table = motmetrics.metrics.create().compute_many(
        accumulators, metrics=metrics, names=list(files), generate_overall=True
    )
    return {
        name: {ours: row[theirs] for ours, theirs in MOTMETRICS_COUNTS.items()}
        | {ours: 100 * row[theirs] for ours, theirs in MOTMETRICS_RATES.items()}
        | {"MOTP": 100 * (1 - row["motp"])}
        for name, (_, row) in zip([*files, "overall"], table.iterrows(), strict=True)
    }


def differences(scores, expected):
    """The figures that differ by more than 1e-9."""
    ours = scores.sequences | {"overall": scores.overall}
    return {
        (name, key): (ours[name][key], value)
        for name, row in expected.items()
        for key, value in row.items()
        if not abs(ours[name][key] - value) <= 1e-9
    }
