"""The four models that a blend weighs, on standardised rows and labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.model.gaussian_process import GaussianProcess
from nextbatch_strategies.model.kernel import Smoothness
from nextbatch_strategies.model.ridge import Ridge
from nextbatch_strategies.model.scaling import Warp
from nextbatch_strategies.model.trees import Trees


@dataclass(frozen=True, eq=False)
class Votes:
    """What the members say about some rows.

    `values` has a line for each member. `remoteness` is the rough process's variance, which grows
    with the distance from the labels. `disagreement` is the variance among the trees, which grows
    where the target is steep or noisy.
    """

    values: Floats
    remoteness: Floats
    disagreement: Floats


@dataclass(frozen=True, eq=False)
class Members:
    """The rough process sees warped features, which suits measurements; the smooth one sees them
    as they are, which suits simulations.
    """

    trees: Trees
    rough: GaussianProcess
    smooth: GaussianProcess
    ridge: Ridge
    warp: Warp

    @classmethod
    def fit(cls, rows: Floats, labels: Floats, generator: np.random.Generator) -> Self:
        warp = Warp.fit(rows)
        trees = Trees.fit(rows, labels, generator)
        relevance = trees.relevance()
        return cls(
            trees,
            GaussianProcess.fit(
                Smoothness.ROUGH, warp.transform(rows), labels, relevance, generator
            ),
            GaussianProcess.fit(Smoothness.SMOOTH, rows, labels, relevance, generator),
            Ridge.fit(rows, labels),
            warp,
        )

    def held_out(self) -> Votes:
        """The votes that each labeled row would get if it had no label."""
        values = [member.held_out for member in (self.trees, self.rough, self.smooth, self.ridge)]
        return Votes(np.array(values), self.rough.held_out_variance, self.trees.held_out_variance)

    def vote(self, rows: Floats) -> Votes:
        by_trees, disagreement = self.trees.predict(rows)
        covariance = self.rough.covariance(self.warp.transform(rows))
        values = [
            by_trees,
            self.rough.mean(covariance),
            self.smooth.mean(self.smooth.covariance(rows)),
            self.ridge.predict(rows),
        ]
        return Votes(np.array(values), self.rough.variance(covariance), disagreement)

    def relevance(self) -> Floats:
        """A cheap measure of how much the trees and the ridge use each feature."""
        squares = self.ridge.slopes**2
        return self.trees.relevance() + squares / (float(squares.sum()) or 1.0)
