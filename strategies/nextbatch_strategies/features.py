"""A pool's features, standardised once and shared by every selection and model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats, Mask, Matrix


@dataclass(frozen=True, eq=False)
class Features:
    """`standard` is `(raw - centre) / spread`, worked out in float64 and kept in float32.

    It is C-contiguous, finite and never written to. A blank cell stands at its column's centre.
    """

    standard: Matrix
    centre: Floats
    spread: Floats

    @classmethod
    def standardise(cls, raw: NDArray[Any], indicators: Mask | None = None) -> Self:
        """Standardise `raw`, in which NaN is a blank.

        Columns marked in `indicators` are one-hot and keep a spread of 1. Two categories then lie
        as far apart as two random rows do in a numeric column, however rare they are.
        """
        known = np.ma.masked_invalid(raw.astype(np.float64))
        centre = known.mean(axis=0).filled(0.0)
        spread = known.std(axis=0).filled(0.0)
        spread[spread == 0] = 1.0
        if indicators is not None:
            spread[indicators] = 1.0
        return cls(((known - centre) / spread).filled(0.0).astype(np.float32), centre, spread)

    def transform(self, raw: NDArray[Any]) -> Matrix:
        """New rows on the scale of `standard`."""
        return np.nan_to_num((raw - self.centre) / self.spread).astype(np.float32)
