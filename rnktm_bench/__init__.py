"""Datasets and benchmarks for cross-view action recognition."""

from pkgutil import extend_path

import lazy_loader

__version__ = "0.1.0"

# In a checkout without links, as on Windows, this finds the installed `generators` and `loaders`.
__path__ = extend_path(__path__, __name__)

# The public names are in __init__.pyi. Each is imported on first use, as torch takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
