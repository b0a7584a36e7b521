"""Actors and cameras, whatever draws them."""
