"""Each sensor's files and live inputs, as steps for the loop."""
