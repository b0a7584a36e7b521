"""The training loop, and the folder that a trained network is kept in."""
