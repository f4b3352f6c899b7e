"""The chance that a run succeeds, learnt from the runs that did and did not."""

import numpy as np

from nextbatch_strategies.arrays import Floats, Progress
from nextbatch_strategies.blocks.forest import grow_forest
from nextbatch_strategies.blocks.sampling import at_most
from nextbatch_strategies.methods.auto.survey import Survey
from nextbatch_strategies.problem import Problem

MOST_RUNS = 1000
LEAST_SUCCESSES = 10
LEAST_CHANCE = 0.01


def success_chance(
    problem: Problem, survey: Survey, rng: np.random.Generator, progress: Progress
) -> Floats:
    """For each surveyed row. It is never 0, so a failing region is tried last and not never."""
    if not len(problem.failed):
        return np.ones(len(survey.rows))
    runs = at_most(np.union1d(problem.labeled, problem.failed), MOST_RUNS, rng)
    # Failures alone would condemn the whole pool, so untried rows stand in for the first successes.
    lacking = max(LEAST_SUCCESSES - len(problem.labeled), 0)
    runs = np.concatenate([runs, at_most(survey.rows[survey.free], lacking, rng)])
    succeeded = np.isin(runs, problem.failed, invert=True).astype(np.float64)
    forest = grow_forest(
        survey.locate(runs),
        succeeded,
        survey.points,
        rng,
        trees=64,
        random_cuts=True,
        progress=progress,
    )
    chance: Floats = np.maximum(forest.votes.mean(axis=0), LEAST_CHANCE)
    return chance
