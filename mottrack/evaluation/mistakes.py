"""Where a tracker went wrong in one sequence: misses, false rows, switches and fragmentations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottrack.evaluation.metrics.clear import Matches
from mottrack.evaluation.metrics.scene import Scene
from mottrack.formats.rows import Rows


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Mistakes:
    """The first seven arrays have an entry for each scored row of the truth, in frame order. Frames count from 0.

    shapes: its box or position. track_ids: the track that held it, or -1. switch, fragment: whether one is counted
    there. previous: the entry at which its object was last held, or -1.
    false and switched are masks over the rows of the tracks, as they were given.
    first_frame: the number that the truth's file gives to frame 0.
    """

    frames: np.ndarray
    truth_ids: np.ndarray
    shapes: np.ndarray
    track_ids: np.ndarray
    switch: np.ndarray
    fragment: np.ndarray
    previous: np.ndarray
    false: np.ndarray
    switched: np.ndarray
    first_frame: int

    def __repr__(self) -> str:
        return f"Mistakes({len(self.missed_frames)} missed, {self.false.sum()} false, {self.switch.sum()} switched)"

    @property
    def missed_frames(self) -> np.ndarray:
        return self.frames[self.track_ids < 0]

    @property
    def missed_boxes(self) -> np.ndarray:
        """(n, 4) x1, y1, x2, y2 for each of `missed_frames`; positions, where those were scored."""
        return self.shapes[self.track_ids < 0]

    def events(self) -> dict[str, np.ndarray]:
        """Every switch and fragmentation as named columns, with frames numbered as in the truth's file."""
        entries, kinds = np.nonzero(np.column_stack([self.switch, self.fragment]))
        return {
            "frame": self.frames[entries] + self.first_frame,
            "event": np.array(["switch", "fragmentation"])[kinds],
            "truth_id": self.truth_ids[entries],
            "track_id": self.track_ids[entries],
            "previous_track_id": self.track_ids[self.previous[entries]],
            "previous_frame": self.frames[self.previous[entries]] + self.first_frame,
        }


def collect_mistakes(truth: Rows, tracks: Rows, order: np.ndarray, parts: Sequence[tuple[Scene, Matches]]) -> Mistakes:
    """Put together the matches of a sequence's classes. order: the truth's rows by frame."""
    assert truth.ids is not None and tracks.ids is not None
    count = len(truth.frames)
    held, previous = np.full(count, -1), np.full(count, -1)
    scored, switch, fragment = (np.zeros(count, bool) for _ in range(3))
    false, switched = (np.zeros(len(tracks.frames), bool) for _ in range(2))
    for scene, matches in parts:
        rows = scene.truth.rows
        held[rows] = np.append(scene.tracks.rows, -1)[scene.partners(matches.chosen)]
        previous[rows] = np.append(rows, -1)[matches.previous]
        scored[rows], switch[rows], fragment[rows] = True, matches.switch, matches.fragment
        false[scene.tracks.rows] = True
    false[held[held >= 0]], switched[held[switch]] = False, True
    rows = order[scored[order]]
    entry_of_row = np.full(count + 1, -1)
    entry_of_row[rows] = np.arange(len(rows))
    return Mistakes(
        frames=truth.frames[rows],
        truth_ids=truth.ids[rows],
        shapes=truth.shapes[rows],
        track_ids=np.append(tracks.ids, -1)[held[rows]],
        switch=switch[rows],
        fragment=fragment[rows],
        previous=entry_of_row[previous[rows]],
        false=false,
        switched=switched,
        first_frame=truth.first_frame,
    )
