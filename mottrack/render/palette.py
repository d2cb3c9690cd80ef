"""One steady colour for each id."""

from __future__ import annotations

Colour = tuple[int, int, int]

# Bright enough for black text and for dark scenes. Neighbours differ most, since neighbouring ids often meet.
_PALETTE = (
    "4cc9f0", "ff9f1c", "80ed5a", "ff70b8", "ffe145", "b49cff", "2ee6b6", "ff8266",
    "7aa8ff", "d4f05a", "e887ff", "5cf2ff", "ffc48a", "46c97a", "ffb3d1", "c7d8ff", "d9b83c",
)  # fmt: skip


def id_colour(track_id: int) -> Colour:
    """Red, green and blue, each 0 to 255."""
    red, green, blue = bytes.fromhex(_PALETTE[(track_id - 1) % len(_PALETTE)])
    return red, green, blue
