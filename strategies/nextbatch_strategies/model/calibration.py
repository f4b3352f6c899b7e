"""From the members' doubts to standard deviations and intervals that held-out labels bear out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.model.members import Votes
from nextbatch_strategies.model.trees import Trees

PRIOR = (2.0, 2.0, 1.0)
"""A Dirichlet prior on the three terms' shares of the variance."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """A row's variance is its remoteness times a sum of three terms, each with its factor.

    The terms are a constant, the trees' disagreement, and the square of the held-out misses
    near the row, which `nearby` has learnt. `scores` are the held-out misses over their own
    standard deviations, so their mean square is 1.
    """

    nearby: Trees
    factors: Floats
    scores: Floats

    @classmethod
    def fit(
        cls, rows: Floats, held_out: Votes, residuals: Floats, generator: np.random.Generator
    ) -> Self:
        """The shares are a posterior mean with Laplace errors, worked out on draws of the prior."""
        misses = (np.abs(residuals) + 1e-12) / np.sqrt(held_out.remoteness)
        typical = float(misses.mean())
        misses /= typical
        nearby = Trees.fit(rows, misses, generator, coarse=True)
        terms = _terms(held_out, nearby.held_out)
        # The floor is for trees that are unanimous on every label, and may not be elsewhere.
        draws = generator.dirichlet(PRIOR, 500) / np.maximum(terms.mean(axis=1), 1e-4)
        deviations = np.sqrt(draws @ terms)
        misfit = len(misses) * np.log(np.mean(misses / deviations, axis=1))
        factors = special.softmax(-misfit - np.log(deviations).sum(axis=1)) @ draws
        scores = misses / np.sqrt(factors @ terms)
        size = float(np.mean(scores**2))
        return cls(nearby, factors * size * typical**2, scores / np.sqrt(size))

    def variance(self, rows: Floats, votes: Votes) -> Floats:
        return votes.remoteness * (self.factors @ _terms(votes, self.nearby.predict(rows)[0]))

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


def _terms(votes: Votes, nearby: Floats) -> Floats:
    return np.array([np.ones(len(nearby)), votes.disagreement, nearby**2])


def check_coverage(coverage: float) -> None:
    if not 0 < coverage < 1:
        raise InvalidInputError(
            "invalid_coverage",
            f"The coverage is {coverage}. Give a share between 0 and 1, such as 0.9.",
        )
