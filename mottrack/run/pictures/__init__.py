"""Each sensor's run as a series of pictures, for a `Screen`. They bring in OpenCV, so import them when needed."""
