"""One module for each command: its flags, and a thin call of the API.

Each imports the API only in `run`, because numba, OpenCV and PyAV would make `--help` slow.
"""

from __future__ import annotations

from mottrack.commands.batch import BatchCommand
from mottrack.commands.count import CountCommand
from mottrack.commands.demo import DemoCommand
from mottrack.commands.eval3d import Eval3DCommand
from mottrack.commands.evaluate import EvalCommand
from mottrack.commands.fuse import FuseCommand
from mottrack.commands.radar import RadarCommand
from mottrack.commands.simulate import SimulateCommand
from mottrack.commands.track import TrackCommand
from mottrack.commands.track3d import Track3DCommand
from mottrack.commands.tune import TuneCommand

# By name: the class, and what it does.
COMMANDS: dict[str, tuple[type, str]] = {
    "track": (TrackCommand, "Track boxes in a video, and draw the tracks on it."),
    "eval": (EvalCommand, "Score tracks against ground truth: HOTA, MOTA, IDF1."),
    "count": (CountCommand, "Count the tracks that cross lines and visit zones."),
    "radar": (RadarCommand, "Track radar point clouds."),
    "simulate": (SimulateCommand, "Write a simulated radar recording with its truth."),
    "fuse": (FuseCommand, "Fuse a camera's boxes and a radar into one set of tracks."),
    "track3d": (Track3DCommand, "Track 3D boxes."),
    "eval3d": (Eval3DCommand, "Score 3D tracks: sAMOTA, AMOTA, AMOTP."),
    "tune": (TuneCommand, "Search the box tracker's settings on your own truth."),
    "batch": (BatchCommand, "Run a tracking command over many inputs."),
    "demo": (DemoCommand, "Make short synthetic scenes, track them and draw the result."),
}
