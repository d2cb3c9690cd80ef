"""A camera and a radar, as two sensors of one set of ground-plane tracks."""
