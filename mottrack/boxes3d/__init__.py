"""The tracker for 3D boxes."""
