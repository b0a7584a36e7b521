"""The clip that every method reads, the feature cache, and what describes a dataset."""
