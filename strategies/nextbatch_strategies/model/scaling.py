"""Features on a common scale that one outlying row cannot distort."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats

TAIL = 0.05
REACH = 3.0


@dataclass(frozen=True, eq=False)
class Scaling:
    """Cut each column off at `low` and `high`, then standardise it. A blank goes to the centre."""

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, raw: NDArray[Any]) -> Self:
        ordered = np.sort(raw.astype(np.float64), axis=0)
        ordered[0, np.isnan(ordered[0])] = 0.0
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        tail = np.where(known > 4, np.ceil(TAIL * known), 0).astype(np.intp)
        columns = np.arange(raw.shape[1])
        low, high = ordered[tail, columns], ordered[known - 1 - tail, columns]
        # A column that is nearly all one value, such as a rare category, has no bulk to go by.
        flat = low == high
        reach = REACH * (high - low)
        low = np.where(flat, ordered[0], low - reach)
        high = np.where(flat, ordered[known - 1, columns], high + reach)
        kept = np.clip(ordered, low, high)
        spread = np.where(low == high, np.inf, np.nanstd(kept, axis=0))
        return cls(low, high, np.nanmean(kept, axis=0), spread)

    def transform(self, raw: NDArray[Any]) -> Floats:
        rows: Floats = (np.clip(raw, self.low, self.high) - self.centre) / self.spread
        rows[np.isnan(rows)] = 0.0
        return rows
