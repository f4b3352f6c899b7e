"""A pool's features, standardised once and shared by every selection and model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats, Mask, Matrix, row_blocks
from nextbatch_strategies.errors import InvalidInputError

Scale: TypeAlias = Literal["standard", "minmax", "none"]

# A column that varies by less than this share of its level holds one value and rounding noise,
# as 0.3 beside 0.1 + 0.2. Standardising would make that noise count as much as a real feature.
_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_LARGEST_CELL = 1e140  # Sums of squares must stay finite in float64.
_FARTHEST = 1e15  # Squared distances to a new row must stay finite in float32.


@dataclass(frozen=True, eq=False)
class Features:
    """`standard` is `(raw - centre) / spread`, worked out in float64 and kept in float32.

    It is C-contiguous, finite and never written to. A blank cell stands at its column's centre,
    and a constant column is all zeros.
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
        _check_table(raw)
        centre, spread = _moments(raw)
        constant = spread <= _ROUNDING * np.abs(centre)
        spread[constant] = 1.0
        if indicators is not None:
            spread[indicators] = 1.0
        factor = np.where(constant, 0.0, 1 / spread)
        standard = np.empty(raw.shape, dtype=np.float32)
        for block in row_blocks(*raw.shape):
            cells = raw[block].astype(np.float64, order="C")
            cells -= centre
            cells *= factor
            standard[block] = cells
            if np.isnan(standard[block].min()):
                np.nan_to_num(standard[block], copy=False)
        return cls(standard, centre, spread)

    def transform(self, raw: NDArray[Any]) -> Matrix:
        """New rows on the scale of `standard`."""
        _check_table(raw, columns=len(self.centre))
        standard = np.empty(raw.shape, dtype=np.float32)
        for block in row_blocks(*raw.shape):
            with np.errstate(over="ignore"):
                cells = (_checked_cells(raw, block) - self.centre) * (1 / self.spread)
            standard[block] = np.nan_to_num(cells, copy=False).clip(-_FARTHEST, _FARTHEST)
        return standard

    @cached_property
    def bounds(self) -> tuple[Matrix, Matrix]:
        """The least and the greatest value in each column of `standard`."""
        return self.standard.min(axis=0), self.standard.max(axis=0)

    def scaled(self, scale: Scale) -> Matrix:
        """The features on the scale of a strategy's distances. Never write to the result.

        `none` keeps the columns' own units, and centres them so that float32 holds their small
        differences. Units whose squares float32 cannot hold are all changed by one factor.
        """
        if scale == "standard":
            return self.standard
        low, high = self.bounds
        varies = high > low
        if scale == "minmax":
            points = self.standard - low
            points /= np.where(varies, high - low, 1)
            return points
        units = np.where(varies, self.spread, 0.0)
        widest = units.max() or 1.0
        factors: Matrix = (units / widest * np.clip(widest, 1e-9, 1e9)).astype(np.float32)
        return self.standard * factors


def _check_table(raw: NDArray[Any], columns: int | None = None) -> None:
    if raw.ndim != 2 or raw.dtype.kind not in "biuf" or raw.shape[1] == 0:
        raise InvalidInputError(
            "invalid_features",
            f"The features must be a table of numbers with a row for each candidate and at least "
            f"one column, not an array of {raw.dtype} with the shape {raw.shape}.",
        )
    if columns is not None and raw.shape[1] != columns:
        raise InvalidInputError(
            "invalid_features",
            f"The new rows have {raw.shape[1]} columns. Give them the pool's {columns}.",
        )


def _checked_cells(raw: NDArray[Any], block: slice) -> Floats:
    cells = raw[block].astype(np.float64, order="C")
    if (wild := np.abs(cells) > _LARGEST_CELL).any():
        row, column = np.argwhere(wild)[0]
        raise InvalidInputError(
            "invalid_features",
            f"Row {block.start + row}, column {column} of the features holds "
            f"{cells[row, column]}. Give a finite number below {_LARGEST_CELL}, or leave it blank.",
        )
    return cells


def _moments(raw: NDArray[Any]) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, in one pass.

    The sums are of differences from one of the column's own values. Then a large level costs no
    precision, and a constant column has a deviation of exactly 0.
    """
    origin = np.full(raw.shape[1], np.nan)
    counts, totals, squares = np.zeros((3, raw.shape[1]))
    for block in row_blocks(*raw.shape):
        cells = raw[block].astype(np.float64, order="C")
        if (unset := np.isnan(origin)).any():
            origin[unset] = np.fmin.reduce(_checked_cells(raw, block))[unset]
        cells -= origin
        counts += len(cells)
        block_squares = np.einsum("ij,ij->j", cells, cells)
        if not (block_squares < _LARGEST_CELL**2).all():  # Some cell is blank or out of range.
            blank = np.isnan(_checked_cells(raw, block))
            cells[blank] = 0
            counts -= blank.sum(axis=0)
            block_squares = np.einsum("ij,ij->j", cells, cells)
        totals += np.ones(len(cells)) @ cells
        squares += block_squares
    means, mean_squares = totals / np.maximum(counts, 1), squares / np.maximum(counts, 1)
    return np.nan_to_num(origin) + means, np.sqrt(np.maximum(mean_squares - means**2, 0))
