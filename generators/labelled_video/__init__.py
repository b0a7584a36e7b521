"""Labelled multi-view video, rendered into a dataset's layout."""
