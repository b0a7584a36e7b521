"""Calling code that draws on the global random generators, repeatably."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch


def call_seeded(transform: Callable[..., Any], seed: int, *inputs: Any) -> Any:
    """Call a transform with torch's, NumPy's and Python's generators seeded, then restore them."""
    generator = torch.default_generator
    states = generator.get_state(), np.random.get_state(), random.getstate()  # noqa: NPY002
    generator.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        return transform(*inputs)
    finally:
        generator.set_state(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        random.setstate(states[2])
