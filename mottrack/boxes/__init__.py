"""Image boxes: their motion, their sensor, and the trackers built from them."""
