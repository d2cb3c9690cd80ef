"""The lines of a summary that say which boxes ended in no track, and what the tracker learned."""

from __future__ import annotations

from collections.abc import Mapping

from mottrack.boxes.summary import LeftOut, MissedClass
from mottrack.boxes.tracker import BoxTracker
from mottrack.report import plural

_MOST_NAMED = 5  # classes or runs, which keeps a line readable
_IGNORED = {
    "unusable": "without an area",
    "too_weak": "for a low score (see --min-score)",
    "filtered": "for their size or shape",
}


def describe_left_out(tracker: BoxTracker, track_count: int, unused: int, tracked: int | None) -> list[str]:
    """unused: boxes that the tracker was not given. tracked: those in the result, if it is at hand."""
    left_out, skipped, (lowest, highest) = tracker.left_out, tracker.skipped, tracker.score_range
    total = left_out.boxes + unused
    untracked = unused + (left_out.untracked if tracked is None else left_out.boxes - tracked)
    parts = [f"{skipped[key]:,} {reason}" for key, reason in _IGNORED.items() if skipped[key]]
    if unused:
        parts.append(f"{unused:,} in frames that --detect-every skips")
    remarks = [f"{untracked:,} of {plural(total, 'box')} ({untracked / total:.1%}) ended in no track."] if total else []
    if parts:
        remarks.append(f"Boxes ignored: {', '.join(parts)}.")
    if missed := [each for each in left_out.classes if each.label >= 0]:
        named = [_describe_class(each, tracker) for each in missed[:_MOST_NAMED]]
        remarks.append(f"Classes with no track: {_listed(named, len(missed))}.")
    if left_out.run_count:
        remarks.append(_describe_runs(left_out, tracker))
    if track_count == 0 and lowest <= highest:
        advice = "lower --min-score" if skipped["too_weak"] else "see --min-hits and --sure-score"
        remarks.append(f"No track was confirmed. The scores run from {lowest:g} to {highest:g}; {advice}.")
    elif track_count == 0:
        remarks.append(f"No track was confirmed, from {plural(total, 'box')}.")
    return remarks


def describe_learned(tracker: BoxTracker) -> list[str]:
    return [
        f"Learned{f' for {_name(label, tracker.class_names)}' if label >= 0 else ''}: "
        f"usual score {learned.usual_score:.2f}, a box every {learned.step_s:.3g} s, noise {learned.noise:.2g} sizes, "
        f"wander {learned.wander:.2g}, acceleration {learned.acceleration:.2g}, first speed {learned.first_speed:.2g} "
        f"sizes/s, foot line trusted {learned.foot_trust:.0%}."
        for label, learned in tracker.learned.items()
    ]


def _name(label: int, class_names: Mapping[int, str]) -> str:
    name = class_names.get(label, f"class {label}")
    return name if name.isprintable() else ascii(name)


def _listed(named: list[str], count: int) -> str:
    return "; ".join(named) + (f"; and {count - len(named):,} more" if count > len(named) else "")


def _describe_class(missed: MissedClass, tracker: BoxTracker) -> str:
    flag = "--min-score 0" if missed.too_weak == missed.boxes else "--min-hits 1"
    facts = f"{plural(missed.boxes, 'box')}, best score {missed.best_score:.2g}"
    return f"{_name(missed.label, tracker.class_names)} ({facts}; {flag} keeps them)"


def _describe_runs(left_out: LeftOut, tracker: BoxTracker) -> str:
    named = [
        f"{_name(run.label, tracker.class_names) if run.label >= 0 else 'a box'} at {run.x:.0f},{run.y:.0f} "
        f"for {run.duration_s:,.1f} s, score {run.score:.2g}"
        for run in left_out.runs[:_MOST_NAMED]
    ]
    lifecycle = tracker.settings.lifecycle
    if lifecycle.max_objects is not None:
        advice = "A higher --max-objects keeps them"
    else:
        advice = "--sure-score 0 keeps them" if lifecycle.min_hits is None else "A lower --min-hits keeps them"
    return f"Lasting boxes with no track: {_listed(named, left_out.run_count)}. {advice}."
