"""Image boxes: detections, truth and other trackers' results."""
