"""`mottrack eval3d`."""

from __future__ import annotations

from mottrack.evaluation.amota import score_3d
from mottrack.formats.outputs import Outputs
from mottrack.jobs.eval3d import Eval3DJob
from mottrack.pipeline.report import Progress, Report
from mottrack.pipeline.score_files import name_trackers, report, reserve, write_figures


def run(job: Eval3DJob, progress: Progress) -> Report:
    trackers, sources = name_trackers(job.tracks), (job.truth, *job.tracks)
    inputs = [file for path in sources for pattern in ("*.txt", "*/*.txt") for file in path.glob(pattern)]
    wanted = {"json": job.json, "csv": job.csv, "plot": job.plot}
    with Outputs(
        *sources, *inputs, *job.truth.glob("*.json") if (job.truth / "sample.json").exists() else ()
    ) as outputs:
        drafts = reserve(outputs, wanted)
        results = {name: score_3d(job.truth, path, job.scoring) for name, path in trackers.items()}
        write_figures(drafts, results)
        if "plot" in drafts:
            from mottrack.render.recall import plot_recall

            curves = {
                name + f", {tracker}" * (len(results) > 1): figures["curve"]
                for tracker, scores in results.items()
                for name, figures in scores.classes.items()
            }
            plot_recall(
                drafts["plot"], curves, "sMOTA" if "sAMOTA" in next(iter(results.values())).overall else "MOTAR"
            )
    return report(results, wanted.values())
