"""Fewer digits for what a stream keeps, so that a checkpoint can hold it exactly and still be small."""

import numpy as np

SIGNIFICAND_BITS = 24


def rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """Float32 values with so many significant bits. Half precision has 11, but too narrow a range."""
    dropped = SIGNIFICAND_BITS - bits
    words = values.astype(np.float32, copy=False).view(np.int32)
    return ((words + (1 << dropped - 1)) & -(1 << dropped)).view(np.float32)
