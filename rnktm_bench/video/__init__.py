"""Decoding video and resampling it in time."""
