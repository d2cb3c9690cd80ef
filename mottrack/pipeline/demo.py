"""`mottrack demo`."""

from __future__ import annotations

from importlib import import_module

from mottrack.jobs.demo import DemoJob
from mottrack.pipeline.report import Progress, Report

_SCENES = {"video": "demo_video", "radar": "demo_radar", "fusion": "demo_fusion", "3d": "demo_boxes3d"}


def run(job: DemoJob, progress: Progress) -> Report:
    report = Report()
    for scene, module in _SCENES.items():
        if job.scene in ("all", scene):
            part = import_module(f"mottrack.pipeline.{module}").run(job.output, progress)
            report.notes += [
                f"{scene}:",
                *(f"  {line}" for note in [*part.notes, part.text] for line in note.splitlines()),
            ]
            report.outputs += part.outputs
    return report
