"""Type aliases for NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type IntArray = NDArray[np.integer[Any]]

type FloatArray = NDArray[np.float32]
