"""Sinusoidal positional encodings, in NumPy so that every inference engine can use them."""

import numpy as np
from numpy.typing import NDArray

MAX_POSITIONS = 512


def compute_position_width(width: int, head_count: int) -> int:
    """Return the number of dimensions that encode position, given `width` and `head_count`.

    Using only a few dimensions separates the positions from the word embeddings.
    """
    return min(16, width // head_count, width // 4 * 2)


def build_sinusoids(width: int, head_count: int) -> NDArray[np.float32]:
    """Return (MAX_POSITIONS, width): sinusoids of period 5 to 250, then zeros.

    `width` and `head_count` determine the number of sinusoids, by `compute_position_width`.
    """
    position_width = compute_position_width(width, head_count)
    angles = np.arange(MAX_POSITIONS)[:, None] * np.logspace(0.1, -1.6, position_width // 2)
    sinusoids = 1.5 * np.hstack([np.sin(angles), np.cos(angles)])
    return np.pad(sinusoids, ((0, 0), (0, width - position_width))).astype(np.float32)
