"""A linear model whose penalty is averaged over, not picked."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nextbatch_strategies.arrays import Floats

PENALTIES = np.logspace(-6, 2, 33)


@dataclass(frozen=True, eq=False)
class Ridge:
    slopes: Floats
    intercept: float
    held_out: Floats

    @classmethod
    def fit(cls, rows: Floats, labels: Floats) -> Self:
        count = len(labels)
        centre, level = rows.mean(axis=0), labels.mean()
        left, singular, right = np.linalg.svd(rows - centre, full_matrices=False)
        penalties = PENALTIES * rows.shape[1]
        power = singular[:, None] ** 2
        shrink = power / (power + penalties)
        projected = left.T @ (labels - level)
        unexplained = ((labels - level) ** 2).sum() - projected**2 @ shrink
        evidence = (np.log1p(-shrink).sum(axis=0) - (count - 1) * np.log(unexplained + 1e-12)) / 2
        weights = np.exp(evidence - evidence.max())
        weights /= weights.sum()
        residuals = (labels - level)[:, None] - left @ (shrink * projected[:, None])
        leverage = left**2 @ shrink + 1 / count
        slopes = right.T @ (singular * projected * ((1 / (power + penalties)) @ weights))
        held_out = labels - (residuals / (1 - leverage)) @ weights
        return cls(slopes, float(level - centre @ slopes), held_out)

    def predict(self, rows: Floats) -> Floats:
        return rows @ self.slopes + self.intercept
