"""Uncertainty sampling: the row where a Gaussian process has the largest posterior variance.

That variance depends on where the labels are and not on their values, so pending rows and earlier
picks condition the process exactly as labeled rows do.
"""

import numpy as np
from scipy.linalg import solve_triangular

from nextbatch_strategies.arrays import Floats, Progress, row_blocks
from nextbatch_strategies.blocks.distances import squared_distances
from nextbatch_strategies.blocks.sampling import at_most
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem

_MOST_CHOSEN = 3_000  # Conditioning is cubic in their number.


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    length: float,
    noise: float,
    scale: Scale,
) -> Batch:
    points = problem.features.scaled(scale)
    pool = points[problem.candidates].astype(np.float64)
    known = points[at_most(problem.chosen, _MOST_CHOSEN, rng)].astype(np.float64)
    width = length**2 * (np.concatenate([pool, known]).var(axis=0).sum() or 1.0)

    def kernel(left: Floats, right: Floats) -> Floats:
        return np.exp(squared_distances(left, right) / -width)

    # The posterior covariance of the candidates is their kernel less factor.T @ factor.
    factor = np.empty((len(known) + problem.count, len(pool)))
    lower = np.linalg.cholesky(kernel(known, known) + noise * np.eye(len(known)))
    for block in row_blocks(len(pool), len(known), cells=2**21):
        progress(0.3 * block.start / len(pool))
        factor[: len(known), block] = solve_triangular(
            lower, kernel(known, pool[block]), lower=True
        )
    explained = np.einsum("ij,ij->j", factor[: len(known)], factor[: len(known)])

    picks: list[int] = []
    for rank in range(len(known), len(factor)):
        progress(0.3 + 0.7 * len(picks) / problem.count)
        picks.append(pick := int(explained.argmin()))
        covariance = kernel(pool[[pick]], pool)[0] - factor[:rank, pick] @ factor[:rank]
        factor[rank] = covariance / np.sqrt(covariance[pick] + noise)
        explained += factor[rank] ** 2
        explained[pick] = np.inf

    notice = f"'uncertainty' allowed for a random sample of {len(known)} of the chosen rows."
    return Batch(problem.candidates[picks], (notice,) if len(known) < len(problem.chosen) else ())
