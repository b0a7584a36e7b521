"""A file for each dataset, which `registry` finds by itself.

`list` imports them all and must stay quick, so they import NumPy only inside functions.
"""
