"""Synthetic scenes and sensors, always seeded."""
