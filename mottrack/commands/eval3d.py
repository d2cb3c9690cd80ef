"""`mottrack eval3d`."""

from __future__ import annotations

from pathlib import Path

from mottrack.evaluation.settings import AmotaSettings
from mottrack.file_names import CSV, JSON
from mottrack.report import Progress, Report
from mottrack.settings import REQUIRED, Settings, section, setting


class Eval3DCommand(Settings):
    """Score 3D tracks over recall: by AB3DMOT's protocol for KITTI files, and by the nuScenes protocol for JSON.

    mottrack eval3d --truth label_02 --tracks results --class Car
    """

    truth: Path = setting(
        REQUIRED, "KITTI labels, as a file or a folder; or nuScenes truth, as JSON or a folder of tables."
    )
    tracks: tuple[Path, ...] = setting(
        REQUIRED, "Results in the same layout. Repeat it to compare trackers.", repeat=True
    )
    json: Path | None = setting(None, "Write every figure and recall point as JSON. - is standard output.", writes=JSON)
    csv: Path | None = setting(None, "Write every figure as CSV, with a row for each class.", writes=CSV)
    plot: Path | None = setting(None, "Draw MOTA and sMOTA against recall: .png, .svg or .pdf.", writes=True)
    scoring: AmotaSettings = section(AmotaSettings)

    def run(self, progress: Progress) -> Report:
        from mottrack.api.compare import compare_3d

        return compare_3d(
            self.truth, self.tracks, {"json": self.json, "csv": self.csv, "plot": self.plot}, self.scoring
        )
