"""The multi-view corpus of tracks: planning, writing and reading it."""
