"""Files to arrays and back. Units, axes and frame numbers are converted here, at the edge."""
