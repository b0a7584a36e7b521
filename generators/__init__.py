"""Synthetic multi-view trajectories from motion capture."""
