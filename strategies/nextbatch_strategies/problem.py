"""What a strategy is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, no_rows
from nextbatch_strategies.features import Features


@dataclass(frozen=True)
class Focus:
    """The range of the target in which accuracy matters. `None` leaves that end open."""

    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """A pool as it stands, and the batch that is wanted from it.

    `labels` has a row for each row of the pool and a column for each target, with NaN where the
    value is not known. At least one of `size` and `budget` is given, and a budget needs `costs`.
    `within`, if given, holds the only rows that may be picked.
    """

    features: Features
    labels: Floats
    size: int | None
    pending: Indices = field(default_factory=no_rows)
    failed: Indices = field(default_factory=no_rows)
    excluded: Indices = field(default_factory=no_rows)
    within: Indices | None = None
    costs: Floats | None = None
    budget: float | None = None
    focus: Focus | None = None

    @cached_property
    def labeled(self) -> Indices:
        """The rows with a label for any target."""
        return np.flatnonzero(~np.isnan(self.labels).all(axis=1))

    @cached_property
    def candidates(self) -> Indices:
        """The rows that may be picked, in rising order."""
        free = np.full(len(self.labels), self.within is None)
        if self.within is not None:
            free[self.within] = True
        for taken in (self.labeled, self.pending, self.failed, self.excluded):
            free[taken] = False
        return np.flatnonzero(free)


@dataclass(frozen=True, eq=False)
class Reasons:
    """Why each row of a batch was picked.

    `predicted` and `uncertainty` (a standard deviation) have a column for each target, and are NaN
    where there is no model yet. `share` is the row's part of the batch's expected gain.
    """

    predicted: Floats
    uncertainty: Floats
    share: Floats


@dataclass(frozen=True, eq=False)
class Batch:
    """Distinct candidates, in the order in which they were picked."""

    indices: Indices
    warnings: tuple[str, ...] = ()
    reasons: Reasons | None = None
