"""Gaussian process regression: exact for up to `MOST_EXACT` labels, and on landmarks above that.

Formulas: Rasmussen and Williams, Gaussian Processes for Machine Learning, 5.4.2 and 8.3.1.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import blas

from nextbatch_strategies.arrays import Floats, Indices
from nextbatch_strategies.model.kernel import Kernel, Smoothness, whiten

MOST_EXACT = 2000
LANDMARKS = 1000
MOST_TUNING_ROWS = 300
FOLDS = 5


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """`held_out` holds the leave-one-out predictions. Variances are relative to the signal's."""

    kernel: Kernel
    landmarks: Floats
    weights: Floats
    whitener: Floats
    held_out: Floats
    held_out_variance: Floats

    @classmethod
    def fit(
        cls,
        smoothness: Smoothness,
        rows: Floats,
        labels: Floats,
        relevance: Floats,
        generator: np.random.Generator,
    ) -> Self:
        """Tune a kernel without each fold in turn, and use the geometric mean of them all."""
        order = generator.permutation(len(labels))
        folds = np.array_split(order, min(FOLDS, len(order)))
        kernels = []
        for fold in folds:
            seen = generator.permutation(np.setdiff1d(order, fold))[:MOST_TUNING_ROWS]
            kernels.append(Kernel.tune(smoothness, rows[seen], labels[seen], relevance))
        kernel = Kernel(smoothness, np.mean([each.logs for each in kernels], axis=0))
        if len(labels) > MOST_EXACT:
            return cls.on_landmarks(kernel, rows, labels, order[:LANDMARKS])

        process = cls.exact(kernel, rows, labels)
        if len(labels) > 2 * MOST_TUNING_ROWS:
            return process
        # Among few labels, each one bends the kernel its own way, which flatters leave-one-out.
        for fold, unbent in zip(folds, kernels, strict=True):
            process.held_out[fold] = cls.exact(unbent, rows, labels).held_out[fold]
        return process

    @classmethod
    def exact(cls, kernel: Kernel, rows: Floats, labels: Floats) -> Self:
        whitener = whiten(kernel.between(rows, rows), kernel.noise)
        weights = whitener.T @ (whitener @ labels)
        variance = 1 / np.einsum("ij,ij->j", whitener, whitener)
        return cls(kernel, rows, weights, whitener, labels - weights * variance, variance)

    @classmethod
    def on_landmarks(cls, kernel: Kernel, rows: Floats, labels: Floats, chosen: Indices) -> Self:
        """Ridge regression on the kernel's values at the `chosen` rows, in time linear in `rows`.

        The mean uses every label. The variance is that of a process which has only the landmarks.
        """
        process = cls.exact(kernel, rows[chosen], labels[chosen])
        basis = whiten(kernel.between(rows[chosen], rows[chosen]), 1e-8).T
        blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) // LANDMARKS)
        gram, moment = np.zeros_like(basis), np.zeros(len(basis))
        for block in blocks:
            coordinates = kernel.between(rows[block], process.landmarks) @ basis
            gram += coordinates.T @ coordinates
            moment += coordinates.T @ labels[block]
        # The part of the signal that the landmarks cannot express acts as further noise.
        noise = kernel.noise + max(1 - gram.trace() / len(rows), 0)
        posterior = whiten(gram, noise)
        root = basis @ posterior.T
        weights = root @ (posterior @ moment)

        held_out, variance = np.empty((2, len(rows)))
        for block in blocks:
            covariance = kernel.between(rows[block], process.landmarks)
            leverage = np.square(covariance @ root).sum(axis=1)
            held_out[block] = (covariance @ weights - leverage * labels[block]) / (1 - leverage)
            variance[block] = process.variance(covariance)
        variance[chosen] = process.held_out_variance
        return replace(process, weights=weights, held_out=held_out, held_out_variance=variance)

    def covariance(self, rows: Floats) -> Floats:
        """The argument of `mean` and `variance`, which is the costly part of the first."""
        return self.kernel.between(rows, self.landmarks)

    def mean(self, covariance: Floats) -> Floats:
        return covariance @ self.weights

    def variance(self, covariance: Floats) -> Floats:
        whitened = blas.dtrmm(1.0, self.whitener, covariance.T, lower=True)
        explained: Floats = np.einsum("ij,ij->j", whitened, whitened)
        return np.maximum(1 - explained, 0) + self.kernel.noise
