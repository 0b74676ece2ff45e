"""Text to model and back, one file for each format. `registry` is the way in."""
