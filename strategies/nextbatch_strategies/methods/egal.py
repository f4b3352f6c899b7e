"""EGAL: of the rows least like the chosen ones, take the densest first (O'Neill 2015, 2.3.4)."""

import numpy as np

from nextbatch_strategies.arrays import Progress, part
from nextbatch_strategies.blocks.assignment import Assignment
from nextbatch_strategies.blocks.similarity import Similarity, SimilaritySpace
from nextbatch_strategies.blocks.spreading import top
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    alpha: float,
    omega: float,
    prune: bool,
    similarity: Similarity,
    scale: Scale,
) -> Batch:
    space = SimilaritySpace.of(problem.features, similarity, scale)
    candidates, chosen = problem.candidates, problem.chosen
    everyone = np.union1d(candidates, chosen)
    density = space.density(candidates, everyone, alpha, part(progress, 0, 0.8))
    nearest = Assignment(space.points, candidates, chosen, part(progress, 0.8, 0.9))

    # Until a row is chosen, no row is more diverse than another.
    picks = [] if len(chosen) else [nearest.take(int(density.argmax()))]
    while len(picks) < problem.count:
        free = np.flatnonzero(nearest.free)
        diverse = np.sort(top(free, nearest.squares[free], max(round(omega * len(free)), 1)))
        wanted = 1 if prune else min(problem.count - len(picks), len(diverse))
        for place in top(diverse, density[diverse], wanted):
            progress(0.9 + 0.1 * len(picks) / problem.count)
            picks.append(nearest.take(place))
    return Batch(np.array(picks))
