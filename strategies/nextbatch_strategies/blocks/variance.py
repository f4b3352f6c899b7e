"""How much a label would lower a Gaussian process's variance, summed over a set of rows.

Labelling row j takes C(i, j)² / (C(j, j) + noise) off the variance of row i, where C is the
covariance given the rows chosen so far (Cohn 1996). No label's value enters, so a pending row or
an earlier pick counts exactly as a labeled one does.
"""

import numpy as np
from scipy.linalg import solve_triangular

from nextbatch_strategies.arrays import Floats, Matrix, Points, row_blocks
from nextbatch_strategies.blocks.compiled import compiled
from nextbatch_strategies.blocks.distances import squared_distances


class Covariance:
    """The covariance exp(-distance) between `points`, given labels at `chosen` and those taken."""

    def __init__(self, points: Points, chosen: Points, noise: float) -> None:
        self._noise = noise
        self._matrix = _kernel(points, points)
        if len(chosen):
            lower = np.linalg.cholesky(_kernel(chosen, chosen) + noise * np.eye(len(chosen)))
            explained = solve_triangular(
                lower.astype(np.float32), _kernel(chosen, points), lower=True, check_finite=False
            )
            self._matrix -= explained.T @ explained

    def gains(self, weights: Floats) -> Floats:
        """For each point, the fall in the weighted sum of all variances if it were taken."""
        squares = _weighted_squares(self._matrix, weights.astype(np.float32))
        return squares / (np.maximum(self._matrix.diagonal(), 0) + self._noise)

    def take(self, place: int) -> None:
        row = self._matrix[place]
        _subtract_outer(self._matrix, row / np.float32(np.sqrt(max(row[place], 0) + self._noise)))


def _kernel(left: Points, right: Points) -> Matrix:
    kernel = np.empty((len(left), len(right)), dtype=np.float32)
    right = right.astype(np.float64)
    for block in row_blocks(len(left), len(right), cells=2**19):
        kernel[block] = squared_distances(left[block], right)
    # Past this distance, products of covariances would be subnormal numbers, which are very slow.
    np.minimum(np.sqrt(kernel, out=kernel), 15, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel)


@compiled
def _weighted_squares(matrix: Matrix, weights: Matrix) -> Floats:
    sums = np.empty(len(matrix))
    for row in range(len(matrix)):
        total = np.float32(0)
        for column in range(len(weights)):
            total += weights[column] * matrix[row, column] * matrix[row, column]
        sums[row] = total
    return sums


@compiled
def _subtract_outer(matrix: Matrix, factor: Matrix) -> None:
    for row in range(len(factor)):
        scale = factor[row]
        for column in range(len(factor)):
            matrix[row, column] -= scale * factor[column]
