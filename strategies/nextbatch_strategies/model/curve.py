"""The error as it fell with each round of labels."""

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress
from nextbatch_strategies.model.blend import Blend
from nextbatch_strategies.model.error import pool_error
from nextbatch_strategies.model.records import CurvePoint, ErrorEstimate

LEAST_LABELS = 5
MOST_POINTS = 30
SUBSET_SHARES = np.array([1 / 8, 1 / 4, 1 / 2, 3 / 4])


def curve_point(round_: int | None, error: ErrorEstimate) -> CurvePoint:
    return CurvePoint(round_, error.labels, error.rmse, error.lower, error.upper)


def earlier_stages(rounds: Indices) -> list[tuple[int | None, int]]:
    """The round and the number of labels at each point of the curve but the last.

    `rounds` has an entry for each label, in rising order. Each point costs a fit, so a long
    campaign is thinned evenly. If there is no earlier round to show, subsets stand in.
    """
    numbers, counts = np.unique(rounds, return_counts=True)
    ends = zip(numbers[:-1].tolist(), counts.cumsum().tolist(), strict=False)
    stages: list[tuple[int | None, int]] = [end for end in ends if end[1] >= LEAST_LABELS]
    if not stages:
        sizes = (SUBSET_SHARES * len(rounds)).astype(int).tolist()
        return [(None, size) for size in sizes if size >= LEAST_LABELS]
    most = min(max(15_000 // len(rounds), 4), MOST_POINTS - 1, len(stages))
    return [stages[place] for place in np.linspace(0, len(stages) - 1, most).round().astype(int)]


def replay(
    pool: Matrix,
    labels: Floats,
    known: Indices,
    stages: list[tuple[int | None, int]],
    sample: Indices,
    seed: int,
    progress: Progress,
) -> list[CurvePoint]:
    """Refit to the first rows of `known`, and estimate the error on the rest of `sample`."""
    points = []
    for done, (round_, count) in enumerate(stages):
        progress(done / len(stages))
        rows = known[:count]
        if labels[rows].min() < labels[rows].max():
            blend = Blend.fit(pool[rows], labels[rows], seed)
            error = pool_error(blend, pool[rows], pool[np.setdiff1d(sample, rows)])
            points.append(curve_point(round_, error))
    return points
