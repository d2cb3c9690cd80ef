"""`mottrack eval`."""

from __future__ import annotations

from pathlib import Path

from mottrack.evaluation.settings import EvalSettings
from mottrack.file_names import CSV, JSON
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class EvalCommand(Settings):
    """Score tracks against ground truth: HOTA, MOTA and IDF1 for boxes, and also GOSPA and RMSE for positions.

    mottrack eval --truth gt.txt --tracks tracks.txt
    """

    truth: Path = setting(REQUIRED, "The ground truth: a file, a folder of sequences, or a radar .npz that holds it.")
    tracks: tuple[Path, ...] = setting(
        REQUIRED, "A file, or a folder with a file for each sequence. Repeat it to compare trackers.", repeat=True
    )
    json: Path | None = setting(None, "Write every figure as JSON. - is standard output.", writes=JSON)
    csv: Path | None = setting(None, "Write every figure as CSV, with a row for each sequence and class.", writes=CSV)
    events: Path | None = setting(
        None, "Write every id switch and fragmentation as CSV. - is standard output.", writes=CSV
    )
    plot: Path | None = setting(
        None, "Draw each true object's timeline, coloured by track: .png, .svg or .pdf.", writes=True
    )
    settings: EvalSettings = section(EvalSettings)

    def run(self, progress: Progress) -> Report:
        from mottrack.api.compare import compare

        wanted = {"json": self.json, "csv": self.csv, "events": self.events, "plot": self.plot}
        return compare(self.truth, self.tracks, wanted, self.settings, progress)
