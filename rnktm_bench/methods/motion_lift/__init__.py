"""motion-lift, this project's own method, with its training clips."""
