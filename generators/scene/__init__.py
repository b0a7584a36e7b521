"""Actors, camera paths and the scene that they make, whatever draws it."""
