"""Uniform sampling without replacement."""

import numpy as np

from nextbatch_strategies.arrays import Progress
from nextbatch_strategies.problem import BUDGET_SLACK, Batch, Problem


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    """With a budget, go through the rows in random order and take each one that still fits."""
    if problem.budget is None or problem.costs is None:
        return Batch(rng.choice(problem.candidates, problem.count, replace=False))

    waiting, left = rng.permutation(problem.candidates), problem.budget * BUDGET_SLACK
    runs = []
    while len(waiting):
        spent = np.cumsum(problem.costs[waiting])
        fitting = int(np.searchsorted(spent, left, side="right"))
        runs.append(waiting[:fitting])
        left -= spent[fitting - 1]
        waiting = waiting[fitting:]
        waiting = waiting[problem.costs[waiting] <= left]
    return Batch(np.concatenate(runs)[: problem.count])
