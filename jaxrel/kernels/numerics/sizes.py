"""Static sizes. Every new shape compiles a new program, so sizes are rounded up to a few buckets."""

import numpy as np


def bucket(size: float, smallest: int = 32, per_octave: int = 1) -> int:
    """The first size from `smallest` up that holds `size`, among `per_octave` even steps between powers of two."""
    size = max(int(size), smallest)
    step = max(1, (1 << (size - 1).bit_length()) // (2 * per_octave))
    return -(-size // step) * step


def fine_bucket(size: float, coarse_below: int) -> int:
    """A bucket for work that is repeated thousands of times, where padding costs more than compiling."""
    return bucket(size, per_octave=1 if size <= coarse_below else 4 if size > 1024 else 8)


def pad_to(array: np.ndarray, size: int, axis: int = -1, dtype: type | None = None) -> np.ndarray:
    """`array` followed by zeros, up to `size` along `axis`."""
    shape = list(array.shape)
    shape[axis] = size
    padded = np.zeros(shape, dtype or array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
