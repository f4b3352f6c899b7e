"""GSx: first the row nearest the centroid, then always the row farthest from all chosen rows."""

import numpy as np

from nextbatch_strategies.arrays import Progress
from nextbatch_strategies.blocks.farthest import farthest_first
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem


def select(
    problem: Problem, rng: np.random.Generator, progress: Progress, *, scale: Scale
) -> Batch:
    points = problem.features.scaled(scale)
    return Batch(
        farthest_first(points, problem.candidates, problem.chosen, problem.count, progress)
    )
