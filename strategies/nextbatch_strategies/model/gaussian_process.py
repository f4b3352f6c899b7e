"""A Gaussian process with a Matérn 3/2 kernel and a length for each feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from nextbatch_strategies.arrays import Floats


def distances(left: Floats, right: Floats) -> Floats:
    squared = left @ (-2 * right.T)
    squared += np.einsum("ij,ij->i", left, left)[:, None]
    squared += np.einsum("ij,ij->i", right, right)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def matern(left: Floats, right: Floats) -> Floats:
    apart = distances(left, right)
    return (1 + apart) * np.exp(-apart)


def invert(matrix: Floats) -> tuple[Floats, float]:
    factor, _ = lapack.dpotrf(matrix, lower=True)
    half, _ = lapack.dpotri(factor, lower=True)
    return half + np.tril(half, -1).T, 2 * float(np.log(factor.diagonal()).sum())


def objective(theta: Floats, rows: Floats, labels: Floats) -> tuple[float, Floats]:
    count, width = rows.shape
    noise, shared, own = np.exp(theta[0]), theta[1], theta[2:]
    scaled = rows * np.exp(shared + own) / np.sqrt(width)
    apart = distances(scaled, scaled)
    decay = np.exp(-apart)
    inverse, log_determinant = invert((1 + apart) * decay + noise * np.eye(count))
    weights = inverse @ labels
    fit = labels @ weights + 1e-9
    slope = inverse - np.outer(weights, weights * (count / fit))
    pull = slope * decay
    by_feature = ((pull @ scaled) * scaled).sum(axis=0) - pull.sum(axis=1) @ scaled**2
    gradient = np.r_[noise * np.trace(slope) / 2, by_feature.sum(), by_feature]
    offset = theta - np.r_[-3.0, -0.5, np.zeros(width)]
    precision = np.r_[1 / 9, 1.0, np.ones(width)]
    value = (count * np.log(fit) + log_determinant + precision @ offset**2) / 2
    return value, gradient + precision * offset


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    scales: Floats
    noise: float
    rows: Floats
    weights: Floats
    inverse: Floats
    held_out: Floats
    held_out_variance: Floats

    @classmethod
    def fit(cls, rows: Floats, labels: Floats) -> Self:
        width = rows.shape[1]
        step = -(-len(labels) // 300)
        theta = minimize(
            objective,
            np.r_[-3.0, -0.5, np.zeros(width)],
            args=(rows[::step], labels[::step]),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-14, 4)] + [(-5, 3)] * (width + 1),
            options={"maxiter": 30},
        ).x
        scales, noise = np.exp(theta[1] + theta[2:]) / np.sqrt(width), float(np.exp(theta[0]))
        scaled = rows * scales
        inverse, _ = invert(matern(scaled, scaled) + noise * np.eye(len(labels)))
        weights = inverse @ labels
        variance = 1 / inverse.diagonal()
        return cls(scales, noise, scaled, weights, inverse, labels - weights * variance, variance)

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        kernel = matern(rows * self.scales, self.rows)
        explained = np.einsum("ij,ij->i", kernel @ self.inverse, kernel)
        return kernel @ self.weights, np.maximum(1 - explained, 0) + self.noise
