"""A video to write, checked and reserved before the work. PyAV is imported only if there is one."""

from __future__ import annotations

from pathlib import Path

from mottrack.formats.outputs import Outputs


def reserve_video(outputs: Outputs, path: Path | None) -> Path | None:
    if path is None:
        return None
    from mottrack.formats.video_writer import check_video_name

    check_video_name(path)
    return outputs.reserve(path)
