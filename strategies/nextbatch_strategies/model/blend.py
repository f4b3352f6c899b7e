"""The members, weighted by how well they predict labels that they have not seen."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.optimize import nnls

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.model.gaussian_process import GaussianProcess
from nextbatch_strategies.model.ridge import Ridge
from nextbatch_strategies.model.scaling import Scaling
from nextbatch_strategies.model.trees import Trees

BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Blend:
    scaling: Scaling
    centre: float
    spread: float
    bounds: tuple[float, float]
    trees: Trees
    process: GaussianProcess
    ridge: Ridge
    weights: Floats
    residuals: Floats
    scores: Floats
    unit: float

    @classmethod
    def fit(cls, raw: NDArray[Any], labels: Floats, seed: int) -> Self:
        scaling = Scaling.fit(raw)
        rows = scaling.transform(raw)
        centre, spread = float(labels.mean()), float(labels.std()) or 1.0
        y = (labels - centre) / spread
        trees = Trees.fit(rows, y, np.random.default_rng(seed))
        process, ridge = GaussianProcess.fit(rows, y), Ridge.fit(rows, y)
        bounds = (y.min() - 0.1 * np.ptp(y), y.max() + 0.1 * np.ptp(y))
        votes = np.clip([trees.held_out, process.held_out, ridge.held_out], *bounds).T
        weights = nnls(np.vstack([votes - y[:, None], np.ones(3)]), np.r_[0 * y, 1])[0]
        weights /= weights.sum()
        residuals = y - votes @ weights
        shape = np.sqrt(trees.held_out_variance + (residuals**2).mean() + 1e-18)
        unit = float(np.sqrt(((residuals / shape) ** 2).mean())) + 1e-9
        return cls(
            scaling, centre, spread, bounds, trees, process, ridge, weights,
            residuals * spread, residuals / shape / unit, unit,
        )  # fmt: skip

    def predict(self, raw: NDArray[Any]) -> tuple[Floats, Floats]:
        mean, std = np.empty((2, len(raw)))
        for start in range(0, len(raw), BLOCK):
            block = slice(start, start + BLOCK)
            rows = self.scaling.transform(raw[block])
            by_trees, variance = self.trees.predict(rows)
            votes = [by_trees, self.process.predict(rows)[0], self.ridge.predict(rows)]
            mean[block] = self.weights @ np.clip(votes, *self.bounds)
            std[block] = np.sqrt(variance + ((self.residuals / self.spread) ** 2).mean())
        return self.centre + self.spread * mean, self.spread * self.unit * std

    def reach(self, coverage: float) -> float:
        return float(stats.t.ppf((1 + coverage) / 2, len(self.scores) - 1))
