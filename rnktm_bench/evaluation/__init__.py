"""Protocols, the runner and result files."""
