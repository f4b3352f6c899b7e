"""Graph-based selection: the row that most lowers the candidates' L1 distances to chosen rows."""

import numpy as np

from nextbatch_strategies.arrays import Progress
from nextbatch_strategies.blocks.manhattan import locate_facilities
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem


def select(
    problem: Problem, rng: np.random.Generator, progress: Progress, *, scale: Scale
) -> Batch:
    points, candidates = problem.features.scaled(scale), problem.candidates
    places = locate_facilities(points[candidates], points[problem.chosen], problem.count, progress)
    return Batch(candidates[places])
