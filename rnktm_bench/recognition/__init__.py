"""Learning actions from a user's own videos, and labelling others."""
