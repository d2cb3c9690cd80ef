"""What the pictures themselves tell: where objects are, how the camera moves, and what colour a box has."""
