"""LCMD: the farthest row of the largest cluster, where the chosen rows are the centres."""

from typing import Literal

import numpy as np

from nextbatch_strategies.arrays import Progress, part
from nextbatch_strategies.blocks.assignment import Assignment
from nextbatch_strategies.blocks.gradients import fit_network, sketched_gradients
from nextbatch_strategies.blocks.sampling import at_most
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem

_MOST_LABELS = 2_000


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    space: Literal["gradients", "inputs"],
    scale: Scale,
) -> Batch:
    warnings = []
    if space == "inputs":
        points = problem.features.scaled(scale)
    else:
        standard = problem.features.standard
        seen = at_most(np.arange(len(problem.labeled)), _MOST_LABELS, rng)
        if len(seen) < len(problem.labeled):
            warnings.append(f"'lcmd' trained its network on a sample of {_MOST_LABELS} labels.")
        layers = fit_network(standard[problem.labeled[seen]], problem.standard_labels[seen], rng)
        points = sketched_gradients(layers, standard, rng, part(progress, 0.1, 0.2))

    clusters = Assignment(points, problem.candidates, problem.chosen, part(progress, 0.2, 0.3))
    picks = []
    for done in range(problem.count):
        progress(0.3 + 0.7 * done / problem.count)
        sizes = np.bincount(clusters.owners, clusters.squares)
        # With only copies of chosen rows left, every size is 0, as is that of an empty cluster.
        largest = clusters.free & ((clusters.owners == sizes.argmax()) | (sizes.max() == 0))
        picks.append(clusters.take(int(np.where(largest, clusters.squares, -1).argmax())))
    return Batch(np.array(picks), tuple(warnings))
