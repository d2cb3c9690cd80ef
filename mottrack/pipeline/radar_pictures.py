"""The replay and the plot of `mottrack radar`. What draws them is imported only when they are asked for."""

from __future__ import annotations

from mottrack.errors import InputError
from mottrack.formats.outputs import Outputs
from mottrack.jobs.radar import RadarJob
from mottrack.pipeline.report import Progress
from mottrack.pipeline.scans import MATCH_M
from mottrack.pipeline.video_output import reserve_video
from mottrack.radar.settings import GroundSettings
from mottrack.recording import Recording
from mottrack.results import TrackLog


class RadarPictures:
    """Checks and reserves the files before the work, and draws them after it."""

    def __init__(self, job: RadarJob, outputs: Outputs) -> None:
        if job.plot is not None and job.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(job.plot, None, "the name of a plot must end in .png, .svg or .pdf")
        self.replay, self.plot = reserve_video(outputs, job.replay), job.plot and outputs.reserve(job.plot)

    def draw(self, log: TrackLog, recording: Recording, ground: GroundSettings, progress: Progress) -> None:
        if self.replay:
            from mottrack.pipeline.radar_replay import write_replay

            write_replay(self.replay, recording, log, ground.sensor, progress)
        if self.plot:
            from mottrack.render.trajectories import plot_trajectories

            plot_trajectories(self.plot, log, recording.truth_log(), MATCH_M[ground.preset])
