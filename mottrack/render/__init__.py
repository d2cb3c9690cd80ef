"""Pictures: the video overlay, the bird's-eye view and plots."""
