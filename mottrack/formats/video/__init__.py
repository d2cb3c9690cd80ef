"""Videos, folders of images and live streams."""
