"""Where the truth says nothing, so that a track there is neither right nor false; and why two files hardly meet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np

from mottrack.evaluation.metrics.clear import overlap_gains
from mottrack.evaluation.metrics.matching import match_frames
from mottrack.evaluation.metrics.scene import Scene, Side, box_scene
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Rows

_FEW_FRAMES = 5  # so few say nothing of a pattern
_TELLING_SHARE = 0.25  # of the tracks' rows; with fewer beyond the truth, they are just false
_HARDLY, _MOSTLY = 0.2, 0.5  # shares of the truth that a track overlaps
_IOU = 0.5
_SAMPLE_ROWS = 5000


def outside_regions(scene: Scene, truth: Rows, tracks: Rows, left_out: Counter[str]) -> Scene:
    """Without the tracks' rows that lie in an ignored region and match no object."""
    if not isinstance(truth, BoxRows) or truth.ignored is None:
        return scene
    rows = scene.tracks.rows
    ignored = truth.ignored.cover(tracks.frames[rows], tracks.shapes[rows])
    partners = scene.partners(match_frames(scene, overlap_gains(scene, _IOU)))
    ignored[partners[partners >= 0]] = False
    left_out["of the tracks in the truth's ignored regions"] += int(ignored.sum())
    return scene.keep(tracks=~ignored)


def unlabelled_rows(truth: Rows, tracks: Rows) -> tuple[np.ndarray, str] | None:
    """Which of the tracks' rows lie in frames that nobody labelled, and which frames were. None if all were."""
    frames, counts = np.unique(truth.frames, return_counts=True)
    if len(frames) < _FEW_FRAMES or not len(tracks):
        return None
    first, last = frames[[0, -1]] + truth.first_frame
    if np.median(np.diff(frames)) > 1 and _objects_outlast_gaps(truth):
        unlabelled, extent = ~np.isin(tracks.frames, frames), f"{len(frames):,} of the frames {first} to {last}"
    else:
        # Objects come and go one by one, so where several do at once, the labelling began or stopped.
        before, after = (tracks.frames < frames[0]) & (counts[0] > 1), (tracks.frames > frames[-1]) & (counts[-1] > 1)
        unlabelled, extent = before | after, f"the frames {first} to {last}"
    is_telling = unlabelled.mean() >= _TELLING_SHARE and len(np.unique(tracks.frames[unlabelled])) >= _FEW_FRAMES
    return (unlabelled, extent) if is_telling and not unlabelled.all() else None


def _objects_outlast_gaps(truth: Rows) -> bool:
    assert truth.ids is not None
    return len(np.unique(truth.ids)) <= len(truth) / 2


def why_few_match(scene: Scene, truth: Rows, tracks: Rows) -> str | None:
    """A likely cause, if hardly any object is overlapped by a track."""
    if not (isinstance(truth, BoxRows) and isinstance(tracks, BoxRows)) or min(len(truth), len(tracks)) < _FEW_FRAMES:
        return None
    if _met_share(scene) >= _HARDLY:
        return None
    if (beyond := (tracks.frames < truth.frames.min()) | (tracks.frames > truth.frames.max())).all():
        return "they share no frame; see --first-frame"
    early = truth.frames <= np.sort(truth.frames)[:_SAMPLE_ROWS][-1]
    truth, tracks = truth.take(early), tracks.take(~beyond & (tracks.frames <= truth.frames[early].max()))
    assert truth.ids is not None and tracks.ids is not None
    sides = Side.of(truth.frames, truth.ids), Side.of(tracks.frames, tracks.ids)

    def fits(truth_boxes: np.ndarray, track_boxes: np.ndarray) -> bool:
        return _met_share(box_scene(sides[0], truth_boxes, sides[1], track_boxes, _IOU)) >= _MOSTLY

    for cause, mend in _SLIPS.items():
        if fits(truth.boxes, mend(tracks.boxes)):
            return f"the tracks {cause}, and add --apply-to tracks"
        if fits(mend(truth.boxes), tracks.boxes):
            return f"the truth's boxes {cause}, and add --apply-to truth"
    if len(tracks):
        scale = np.median(truth.boxes[:, 2:], axis=0) / np.median(tracks.boxes[:, 2:], axis=0).clip(1)
        if fits(truth.boxes, tracks.boxes * np.tile(scale, 2)):
            return f"the truth seems to be of a picture {scale[0]:.2g} times as wide"
    return "check that both are of one video, at one size, with one numbering of frames"


def _met_share(scene: Scene) -> float:
    return len(np.unique(scene.pair_truth[scene.similarity >= _IOU])) / max(len(scene.truth), 1)


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


_SLIPS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "seem to have far corners in place of sizes; name x2 and y2 with --columns": lambda boxes: np.hstack(
        [boxes[:, :2], _sizes(boxes)]
    ),
    "seem to have centres in place of corners; name cx and cy with --columns": lambda boxes: (
        boxes - np.tile(_sizes(boxes) / 2, 2)
    ),
}
