"""Matérn kernels with a length for each feature, and the search for those lengths."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from nextbatch_strategies.arrays import Floats

# Normal priors, as (mean, standard deviation), on the logarithms of the noise variance, of the
# inverse length that all features share, and of each feature's own factor on it. The last is
# narrow because a few dozen labels cannot pin down a length for every feature.
NOISE_PRIOR = (-3.0, 3.0)
SHARED_PRIOR = (-0.75, 1.0)
OWN_PRIOR = (0.0, 0.6)
LEAST_LOG_NOISE = -14.0


class Smoothness(Enum):
    ROUGH = "3/2"
    SMOOTH = "5/2"


@dataclass(frozen=True, eq=False)
class Kernel:
    """`logs` holds the logarithms of the noise, the shared inverse length and the own factors.

    The signal's variance is 1, so the noise is relative to it.
    """

    smoothness: Smoothness
    logs: Floats

    @classmethod
    def tune(cls, smoothness: Smoothness, rows: Floats, labels: Floats, relevance: Floats) -> Self:
        """The most probable kernel, given these labels.

        The search starts from a guess at each feature's share of the `relevance`. From equal
        lengths it tends to write off a quick wiggle along one feature as noise.
        """
        width = rows.shape[1]
        usual, spread = np.array([NOISE_PRIOR, SHARED_PRIOR, *[OWN_PRIOR] * width]).T

        def cost(steps: Floats) -> tuple[float, Floats]:
            misfit, gradient = cls(smoothness, usual + steps).misfit(rows, labels)
            return misfit + (steps / spread) @ (steps / spread) / 2, gradient + steps / spread**2

        found = minimize(
            cost,
            np.concatenate([[0.0, 0.5], np.log(width * relevance + 0.02) / 2]).clip(max=4.0),
            jac=True,
            method="L-BFGS-B",
            bounds=[(LEAST_LOG_NOISE - usual[0], 7.0)] + [(-4.0, 4.0)] * (width + 1),
            options={"maxiter": 30, "ftol": 1e-4},
        )
        return cls(smoothness, usual + found.x)

    @property
    def noise(self) -> float:
        return float(np.exp(self.logs[0]))

    def between(self, left: Floats, right: Floats) -> Floats:
        """The covariance of the signal, for each pair of rows."""
        apart = _distances(self._stretch(left), self._stretch(right))
        covariance = self._polynomial(apart)
        covariance *= np.exp(np.negative(apart, out=apart), out=apart)
        return covariance

    def misfit(self, rows: Floats, labels: Floats) -> tuple[float, Floats]:
        """Minus the log marginal likelihood at the best signal variance, and its gradient."""
        count = len(labels)
        stretched = self._stretch(rows)
        apart = _distances(stretched, stretched)
        decay = np.exp(-apart)
        whitener = whiten(self._polynomial(apart) * decay, self.noise)
        inverse = whitener.T @ whitener
        weights = inverse @ labels
        energy = labels @ weights + 1e-9
        misfit = count * np.log(energy) / 2 - np.log(whitener.diagonal()).sum()

        by_entry = inverse - np.outer(weights, weights * (count / energy))
        # The kernel's derivative by distance, over minus that distance.
        slope = decay if self.smoothness is Smoothness.ROUGH else (1 + apart) * decay / 3
        pull = by_entry * slope
        by_feature = ((pull @ stretched) * stretched).sum(axis=0) - pull.sum(axis=1) @ stretched**2
        by_noise = self.noise * by_entry.trace() / 2
        return float(misfit), np.concatenate([[by_noise, by_feature.sum()], by_feature])

    def _stretch(self, rows: Floats) -> Floats:
        factors: Floats = np.exp(self.logs[1] + self.logs[2:]) / np.sqrt(rows.shape[1])
        return rows * factors

    def _polynomial(self, apart: Floats) -> Floats:
        return 1 + apart if self.smoothness is Smoothness.ROUGH else 1 + apart * (1 + apart / 3)


def whiten(covariance: Floats, noise: float) -> Floats:
    """The lower triangular W for which W'W is the inverse of `covariance` plus the noise."""
    factor = np.linalg.cholesky(covariance + noise * np.eye(len(covariance)))
    whitener: Floats = lapack.dtrtri(factor, lower=True)[0]
    return whitener


def _distances(left: Floats, right: Floats) -> Floats:
    squared = left @ (-2 * right.T)
    squared += np.einsum("ij,ij->i", left, left)[:, None]
    squared += np.einsum("ij,ij->i", right, right)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
