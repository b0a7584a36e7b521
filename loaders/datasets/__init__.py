"""A module for each dataset."""
