"""Two views of the features, neither of which one outlying row can distort."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats

TAIL = 0.05
"""The share of a column's values, at each end, that lies outside its bulk."""
REACH = 2.0
"""How many widths of the bulk a value may lie beyond it."""
KNOTS = 33


@dataclass(frozen=True, eq=False)
class Scaling:
    """Cut each column off at `low` and `high`, then standardise it.

    A blank cell, and every cell of a column that did not vary, becomes 0.
    """

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, raw: NDArray[Any]) -> Self:
        ordered = np.sort(raw.astype(np.float64), axis=0)  # Blanks sort last.
        ordered[0, np.isnan(ordered[0])] = 0.0
        known = np.count_nonzero(~np.isnan(ordered), axis=0)
        tail = np.where(known > 4, np.ceil(TAIL * known), 0).astype(np.intp)
        columns = np.arange(raw.shape[1])
        low, high = ordered[tail, columns], ordered[known - 1 - tail, columns]
        # A column that is nearly all one value, such as a rare category, has no bulk to go by.
        low, high = np.where(low < high, [low, high], [ordered[0], ordered[known - 1, columns]])
        width = high - low
        near = np.clip(ordered, low - width / 4, high + width / 4)
        spread = np.where(width > 0, np.nanstd(near, axis=0), np.inf)
        return cls(low - REACH * width, high + REACH * width, np.nanmean(near, axis=0), spread)

    def transform(self, raw: NDArray[Any]) -> Floats:
        rows: Floats = np.clip(raw, self.low, self.high)
        rows -= self.centre
        rows /= self.spread
        rows[np.isnan(rows)] = 0.0
        return rows


@dataclass(frozen=True, eq=False)
class Warp:
    """Move each standardised value halfway to its standardised rank.

    This spreads out the crowded end of a skewed column, such as a frequency or a concentration,
    much as a logarithm would. The map is linear between knots, and past them it keeps rising.
    """

    knots: tuple[Floats, ...]
    ranks: tuple[Floats, ...]

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        ordered = np.sort(rows, axis=0)
        places = np.linspace(0, len(rows) - 1, KNOTS).round().astype(np.intp)
        knots, ranks = [], []
        for column in ordered.T:
            values = np.unique(column[places])
            # Tied values share their middle rank.
            rank = column.searchsorted(values, "left") + column.searchsorted(values, "right")
            spread = np.interp(column, values, rank).std()
            knots.append(values)
            ranks.append((rank - len(rows)) / (spread or 1.0))
        return cls(tuple(knots), tuple(ranks))

    def transform(self, rows: Floats) -> Floats:
        ranked: Floats = np.array(list(map(np.interp, rows.T, self.knots, self.ranks)))
        return (rows + ranked.T) / 2
