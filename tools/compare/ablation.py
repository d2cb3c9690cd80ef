"""What each term of the box tracker earns on each domain, and its lead on a domain that chose none of its constants.

python tools/compare/ablation.py FOLDER ...              the ablation table of docs/method.md
python tools/compare/ablation.py FOLDER ... --held-out   each domain's lead, with constants chosen on the others

A FOLDER is as for accuracy.py; --held-out needs its peers.csv. A domain is a folder of sequences, whatever the detector
and the frame rate. One swap of ids can move a suite by a point, so to choose and to ablate, every sequence also runs
backwards. Scores are by `mottrack.evaluate`, which equals TrackEval and is quicker.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import sequences

import mottrack

NEVER = 1e6
ABLATIONS = {
    "Estimates of motion and noise": {"sample_memory": 0},
    "The anchor": {"anchor_share": 0},
    "A track's own unrest": {"unrest_rate": 0},
    "Swerve": {"swerve": 0},
    "Growth": {"first_growth": 0, "growth_memory_s": 1e-3},
    "More noise for weak boxes": {"weak_noise": 0},
    "More noise for shared boxes": {"shared_weakness": 0},
    "The common shift": {"shift_share": 0},
    "Heavy tails": {"tails": 100},
    "Lighter tails when lost": {"lost_tails": 0},
    "The price of being lost": {"lost_price": 0},
    "The odds of a kind of box": {"odds_weight": 0},
    "The price of a change of strength": {"strength_price": 0},
    "The price of a change of height": {"height_price": 0},
    "The foot line": {"foot_weight": 0},
    "Confirmed tracks choose first": {"tentative_share": 1},
    "Confirmation by probability": {"even_score": NEVER},
    "Confirmation by travel": {"travel_sizes": NEVER},
    "Trust in births": {"birth_trust": 0},
    "Reporting lost tracks": {"coast_spread": 0},
    "The detection in the reported box": {"detection_share": 0},
    "Leaps": {"leap_sizes": 0},
    "Cuts by occluders": {"occlusion_sigmas": NEVER},
}
CHOICES = {
    "noise": (0.025, 0.035, 0.045),
    "sample_memory": (200, 500, 2000),
    "tails": (2.5, 4, 7),
    "swerve": (0.1, 0.3, 0.6),
    "unrest_rate": (0.1, 0.2, 0.35),
    "weak_noise": (10, 24, 50),
    "growth_memory_s": (1, 3, 100),
    "match_bonus": (3, 4, 5),
    "odds_weight": (1, 2, 3),
    "lost_price": (0.5, 1, 1.5),
    "strength_price": (5, 8, 11),
    "shared_weakness": (0, 0.7, 1.5),
    "height_price": (0, 6, 12),
    "foot_weight": (0.7, 1.5, 2.5),
    "sure_strength": (0.6, 0.75, 0.9),
    "even_score": (0.25, 0.35, 0.5),
    "coast_spread": (0.08, 0.12, 0.18),
    "detection_share": (0.4, 0.6, 0.8),
}
MIDDLE = {name: values[1] for name, values in CHOICES.items()}
LEAST_GAIN = 0.1  # HOTA, for a constant to leave its middle value; less is chance
suites, truths = [], {}  # of a worker


def load(folders, scratch):
    suites[:] = [suite for folder in folders for suite in sequences.load_suites(folder)]
    own = Path(tempfile.mkdtemp(dir=scratch))
    for suite in suites:
        for clip in suite.clips:
            for backwards in (False, True):
                path = truths[suite.name, clip.name, backwards] = own / f"{len(truths)}.txt"
                np.savetxt(path, directed(clip.truth(), clip, backwards), delimiter=",", fmt="%.10g")


def directed(rows, clip, backwards):
    return np.column_stack([len(clip.frames) + 1 - rows[:, 0], rows[:, 1:]]) if backwards else rows


def hota(suite, backwards, settings):
    tracks = {
        clip.name: mottrack.track(directed(clip.rows(), clip, backwards), fps=clip.fps, **settings)
        for clip in suite.clips
    }
    truth = {name: truths[suite.name, name, backwards] for name in tracks}
    return mottrack.evaluate(truth, tracks, official=True, rules=suite.benchmark)["HOTA"]


def both_ways(constants):
    """Each suite's online HOTA, as the mean of forwards and backwards."""
    settings = {"online": True, "constants": constants}
    return np.array([(hota(suite, False, settings) + hota(suite, True, settings)) / 2 for suite in suites])


def held_out(domain, constants):
    """The domain's mean HOTA, online and on files."""
    own = [suite for suite in suites if suite.domain == domain]
    return [
        np.mean([hota(suite, False, {"online": online, "constants": constants}) for suite in own])
        for online in (True, False)
    ]


def print_ablations(pool, members):
    whole, *ablated = pool.map(both_ways, [{}, *ABLATIONS.values()], 1)
    print("| Without |", " | ".join(members), "|\n|---|" + "---|" * len(members))
    for name, scores in zip(ABLATIONS, ablated, strict=True):
        print(f"| {name} |", " | ".join(f"{(scores - whole)[own].mean():+.1f}" for own in members.values()), "|")


def print_held_out(pool, members, peers):
    """Each constant is varied alone, from the middle values. A domain has no say in the values that it is run with."""
    trials = [(name, value) for name, (low, _, high) in CHOICES.items() for value in (low, high)]
    middle, *varied = pool.map(both_ways, [MIDDLE, *(MIDDLE | {name: value} for name, value in trials)], 1)

    def chosen(judges):
        gains = [np.mean([(scores - middle)[members[judge]].mean() for judge in judges]) for scores in varied]
        return dict(trial for gain, trial in sorted(zip(gains, trials, strict=True)) if gain > LEAST_GAIN)

    changes = {domain: chosen(members.keys() - {domain}) for domain in members}
    results = pool.starmap(held_out, [(domain, MIDDLE | changed) for domain, changed in changes.items()], 1)
    print("| Domain | Online | Look-ahead | Chosen, where not the middle value |\n|---|---|---|---|")
    for (domain, own), scores in zip(members.items(), results, strict=True):
        print(f"| {domain} |", *(f"{score - peers[own].mean():+.1f} |" for score in scores), changes[domain], "|")
    print("Chosen on all domains:", chosen(members))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--held-out", action="store_true")
    args = parser.parse_args()
    listed = [suite for folder in args.folders for suite in sequences.load_suites(folder)]
    domains = np.array([suite.domain for suite in listed])
    members = {domain: domains == domain for domain in dict.fromkeys(domains.tolist())}
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.Pool(None, load, (args.folders, scratch)) as pool:
        if args.held_out:
            stored = [row for folder in args.folders for row in sequences.read_table(folder / "peers.csv")]
            print_held_out(pool, members, np.array([float(sequences.best_peer(stored, s)["HOTA"]) for s in listed]))
        else:
            print_ablations(pool, members)


if __name__ == "__main__":
    main()
