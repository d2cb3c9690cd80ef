"""One function for each command: paths in, files and a `Report` out. Nothing here prints."""
