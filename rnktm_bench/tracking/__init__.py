"""Optical flow, dense trajectories, their descriptors and their encoding."""
