"""The studies of the slides. They run evaluations, so they stand above the rest of `methods`."""
