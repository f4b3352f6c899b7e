"""What the labels of one target say about where the error is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress
from nextbatch_strategies.blocks.forest import grow_forest
from nextbatch_strategies.blocks.sampling import at_most
from nextbatch_strategies.methods.auto.survey import Survey
from nextbatch_strategies.model.gaussian_process import GaussianProcess
from nextbatch_strategies.model.kernel import Kernel, Smoothness
from nextbatch_strategies.problem import Focus

LEAST_LABELS = 5
MOST_LABELS = 1000
MOST_TUNING_LABELS = 200
FOREST_COLUMNS = 24
BIAS_WEIGHT = 3.0
TEMPER = 0.8
"""The power of the estimated error in a row's need. It is under 1 as the estimate is noisy."""


@dataclass(frozen=True, eq=False)
class TargetModel:
    """Models of one target, over the rows of a survey.

    Values are in units of `spread` from `centre`. `mean` and `deviation` are a Gaussian process's,
    and `disagreement` is the variance of the votes of extra trees. `relevance` is each column's
    share in the target, by the mean of the two models' opinions.
    """

    known: Matrix
    labels: Floats
    centre: float
    spread: float
    relevance: Floats
    mean: Floats
    deviation: Floats
    disagreement: Floats

    @classmethod
    def fit(
        cls, survey: Survey, column: Floats, rng: np.random.Generator, progress: Progress
    ) -> Self | None:
        """The models, or `None` if the labels in `column` are too few or all equal."""
        rows = at_most(np.flatnonzero(~np.isnan(column)), MOST_LABELS, rng)
        if len(rows) < LEAST_LABELS or column[rows].min() == column[rows].max():
            return None
        largest = np.abs(column[rows]).max()  # The square of a huge label would overflow.
        labels = column[rows] / largest
        centre, spread = labels.mean(), labels.std()
        known, labels = survey.locate(rows), (labels - centre) / spread

        trees = grow_forest(
            known, labels, survey.points, rng, trees=64, random_cuts=True, progress=progress
        )
        wide = known.astype(np.float64)
        some = at_most(np.arange(len(rows)), MOST_TUNING_LABELS, rng)
        kernel = Kernel.tune(Smoothness.ROUGH, wide[some], labels[some], trees.relevance)
        process = GaussianProcess.exact(kernel, wide, labels)
        covariance = process.covariance(survey.points.astype(np.float64))
        signal = labels @ process.weights / len(labels)
        steepness = np.exp(2 * kernel.logs[2:])
        return cls(
            known,
            labels,
            centre * largest,
            spread * largest,
            (trees.relevance + steepness / steepness.sum()) / 2,
            process.mean(covariance).clip(labels.min() - 0.5, labels.max() + 0.5),
            np.sqrt(signal * process.variance(covariance)),
            trees.votes.var(axis=0),
        )

    def need(self, points: Matrix, awaited: Indices, rng: np.random.Generator) -> Floats:
        """How badly each of the survey's `points` is predicted, once `awaited` have their labels.

        Trees that agree can still be wrong together, as on a steep slope or at an extreme. A
        forest's distance from the smooth process shows that bias.
        """
        columns = np.argsort(-self.relevance, kind="stable")[:FOREST_COLUMNS]
        points = points[:, columns]
        known = np.concatenate([self.known[:, columns], points[awaited]])
        labels = np.concatenate([self.labels, self.mean[awaited]])
        votes = grow_forest(known, labels, points, rng, trees=32, leaf_size=3).votes
        variance = (self.disagreement + votes.var(axis=0)) / 2
        error = variance + BIAS_WEIGHT * (self.mean - votes.mean(axis=0)) ** 2
        need: Floats = (error + 0.001 * error.mean() + 1e-12) ** TEMPER
        return need

    def chance(self, focus: Focus) -> Floats:
        """The probability that each row's label lies in the range."""
        low = -np.inf if focus.low is None else focus.low
        high = np.inf if focus.high is None else focus.high
        with np.errstate(over="ignore"):
            ends = (np.array([[low], [high]]) - self.centre) / self.spread
            below = ndtr((ends - self.mean) / self.deviation)
        chance: Floats = below[1] - below[0]
        return chance
