"""Names for the kinds of array that pass between modules."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

Progress: TypeAlias = Callable[[float], None]
"""Told the share of the work that is done. It is cheap, and it raises to cancel the work."""


def no_progress(share: float) -> None:
    """The `Progress` of a caller who is not watching."""


def no_rows() -> Indices:
    return np.empty(0, dtype=np.intp)
