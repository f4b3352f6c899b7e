"""The cube method of Deville and Tillé (2004), with equal inclusion probabilities.

The vector of probabilities walks at random, without drift, along directions that keep the expected
total of every balancing variable, until each entry is 0 or 1. The first variable is the constant,
which fixes the size. The flight works on a few rows at a time (Chauvet and Tillé 2006).
"""

import numpy as np

from nextbatch_strategies.arrays import Floats, Mask, Progress
from nextbatch_strategies.problem import Batch, Problem

_MOST_FEATURES = 200  # A step's cost grows with the square of their number.
_SPARE_ROWS = 32
_ROUNDING = 1e-9


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    rows = rng.permutation(problem.candidates)
    points = problem.features.standard[rows]
    varying = np.flatnonzero(np.ptp(points, axis=0))
    variables = np.column_stack([np.ones(len(rows)), points[:, varying[:_MOST_FEATURES]]])
    chances = np.full(len(rows), problem.count / len(rows))

    while len(undecided := np.flatnonzero(_is_undecided(chances))) > 1:
        progress(1 - len(undecided) / len(rows))
        # The landing: once too few rows are left to keep every total, drop the last variables.
        kept = min(variables.shape[1], len(undecided) - 1)
        flying = undecided[: kept + _SPARE_ROWS]
        chances[flying] = _fly(chances[flying], variables[flying, :kept], rng)

    notice = f"'cube' balanced the first {_MOST_FEATURES} of the {len(varying)} features that vary."
    return Batch(rows[chances > 0.5], (notice,) if len(varying) > _MOST_FEATURES else ())


def _is_undecided(chances: Floats) -> Mask:
    return (chances > _ROUNDING) & (chances < 1 - _ROUNDING)


def _fly(chances: Floats, variables: Floats, rng: np.random.Generator) -> Floats:
    """Walk until no direction is left that keeps the totals and the rows already decided."""
    directions = np.linalg.qr(variables, mode="complete").Q[:, variables.shape[1] :].T
    while len(directions):
        moving = np.flatnonzero(np.abs(directions[0]) > _ROUNDING)
        speed, chance = directions[0, moving], chances[moving]
        ahead = np.where(speed > 0, 1 - chance, chance) / np.abs(speed)
        behind = np.where(speed > 0, chance, 1 - chance) / np.abs(speed)
        # These odds give the step a mean of 0, which keeps every row's chance of inclusion.
        forward = rng.random() * (ahead.min() + behind.min()) < behind.min()
        step = ahead.min() if forward else -behind.min()
        chances[moving] = np.clip(chance + step * speed, 0, 1)
        directions = _holding(directions, moving[(ahead if forward else behind).argmin()])
    return chances


def _holding(directions: Floats, row: int) -> Floats:
    """One direction fewer, none of which moves `row`: a step of Gaussian elimination."""
    pivot = np.abs(directions[:, row]).argmax()
    multiples = directions[:, row] / directions[pivot, row]
    reduced: Floats = directions - np.outer(multiples, directions[pivot])
    reduced[pivot] = reduced[-1]
    return reduced[:-1]
