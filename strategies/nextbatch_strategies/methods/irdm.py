"""iRDM: one row of each k-means cluster, typical of its cluster and far from the other picks."""

import numpy as np

from nextbatch_strategies.arrays import Progress, part
from nextbatch_strategies.blocks.clusters import representatives, split_rows
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem


def select(
    problem: Problem, rng: np.random.Generator, progress: Progress, *, scale: Scale
) -> Batch:
    points = problem.features.scaled(scale)
    clusters = split_rows(points, problem.candidates, problem.count, rng, part(progress, 0, 0.7))
    return Batch(representatives(points, clusters, problem.chosen, part(progress, 0.7, 1)))
