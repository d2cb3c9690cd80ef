"""Track the sample clip in one call, draw it, and sum up each track with pandas."""

from pathlib import Path

import mottrack

videos = Path(__file__).resolve().parents[1] / "videos"
log = mottrack.track(videos / "street-detections.csv", videos / "street.mp4", overlay="street-tracks.mp4")
table = log.to_dataframe().groupby(["id", "class"])
print(
    table.agg(first_s=("time_s", "min"), last_s=("time_s", "max"), vx=("vx", "mean"), seen=("observed", "mean")).round(
        2
    )
)
