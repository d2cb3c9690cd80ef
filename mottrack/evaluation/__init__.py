"""Scores of tracks against ground truth. It shares no matching code with the trackers that it scores."""
