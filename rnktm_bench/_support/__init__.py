"""Plumbing: files, workers, compiling, downloads and progress."""
