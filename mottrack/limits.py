"""Bounds on input, set well above real use. Past one, the work is refused before it takes minutes or gigabytes."""

MAX_BOXES_PER_FRAME = 50_000
MAX_POINTS_PER_SCAN = 200_000
MAX_PAIRS_PER_FRAME = 2_000_000  # candidate matches of a track and a detection
MAX_FRAME = 100_000_000  # 38 days at 30 frames a second
MAX_COORDINATE = 1e9  # px or m; squares and areas of anything smaller stay exact enough
MAX_RANGE_M = 1e6  # a radar point beyond this, or beyond the next, is garbage
MAX_DOPPLER_MPS = 1e4
MAX_IMAGE_SIDE_PX = 16_384
MAX_COLUMNS = 20_000
MAX_UNPACKED_BYTES = 4 << 30  # of a zip or npz file
