"""Labelled multi-view video, rendered from motion."""
