"""From the members' doubts to standard deviations and intervals that held-out labels bear out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.model.members import Votes

SHARES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97, 0.99])


@dataclass(frozen=True, eq=False)
class Calibration:
    """A row's variance is `remoteness * (base + slope * disagreement)`.

    `scores` are the held-out errors over their own standard deviations. Their mean square is 1.
    """

    base: float
    slope: float
    scores: Floats

    @classmethod
    def fit(cls, held_out: Votes, residuals: Floats) -> Self:
        """Learn what share of the variance follows the trees' disagreement, and then its size.

        The share is a posterior mean, with Laplace errors and a prior that shuns 0 and 1.
        """
        misses = np.abs(residuals) + 1e-12
        # The floor is for trees that are unanimous on every label, and may not be elsewhere.
        usual = max(float(held_out.disagreement.mean()), 1e-4)
        shares = SHARES[:, None]
        shapes = held_out.remoteness * (1 - shares + shares * held_out.disagreement / usual)
        misfit = len(misses) * np.log(np.mean(misses / np.sqrt(shapes), axis=1))
        misfit += np.log(shapes).sum(axis=1) / 2
        weights = special.softmax(2 * np.log(SHARES * (1 - SHARES)) - misfit)
        share, shape = float(weights @ SHARES), weights @ shapes
        size = float(np.mean(misses**2 / shape))
        return cls(size * (1 - share), size * share / usual, misses / np.sqrt(size * shape))

    def variance(self, votes: Votes) -> Floats:
        return votes.remoteness * (self.base + self.slope * votes.disagreement)

    def reach(self, coverage: float) -> float:
        """The half-width, in standard deviations, of intervals that hold this share of labels.

        It is the conformal quantile of the scores. n scores can vouch for no more than n / (n + 1),
        and past that the largest is extended by Student's t.
        """
        check_coverage(coverage)
        count = len(self.scores)
        vouched = min(coverage, count / (count + 1))
        reach = float(np.quantile(self.scores, vouched, method="weibull"))
        if coverage == vouched:
            return reach
        wanted, known = special.stdtrit(count - 1, [(1 - coverage) / 2, (1 - vouched) / 2])
        return reach * float(wanted / known)


def check_coverage(coverage: float) -> None:
    if not 0 < coverage < 1:
        raise InvalidInputError(
            "invalid_coverage",
            f"The coverage is {coverage}. Give a share between 0 and 1, such as 0.9.",
        )
