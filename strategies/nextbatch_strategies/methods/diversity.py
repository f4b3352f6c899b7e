"""EGAL with omega 0: the candidate set is the one row least like any chosen row.

Density then decides only the very first row, so the method is exact on a pool of any size.
"""

import numpy as np

from nextbatch_strategies.arrays import Progress, held
from nextbatch_strategies.blocks.farthest import farthest_first
from nextbatch_strategies.blocks.sampling import at_most
from nextbatch_strategies.blocks.similarity import Similarity, SimilaritySpace
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem

_ROWS_FOR_DENSITY = 10_000


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    alpha: float,
    similarity: Similarity,
    scale: Scale,
) -> Batch:
    space = SimilaritySpace.of(problem.features, similarity, scale)
    points, candidates, count = space.points, problem.candidates, problem.count
    if len(problem.chosen):
        return Batch(farthest_first(points, candidates, problem.chosen, count, progress))

    sample = at_most(candidates, _ROWS_FOR_DENSITY, rng)
    first = sample[[space.density(sample, sample, alpha, held(progress, 0)).argmax()]]
    rest = farthest_first(points, candidates[candidates != first], first, count - 1, progress)
    notice = f"'diversity' took its first row from a random sample of {len(sample)} candidates."
    return Batch(np.concatenate([first, rest]), (notice,) if len(sample) < len(candidates) else ())
