"""Active learning with a Mondrian tree: RT-AL's shares over a partition that ignores the labels."""

import numpy as np

from nextbatch_strategies.arrays import Indices, Progress
from nextbatch_strategies.blocks.leaves import leaf_shares, random_rows
from nextbatch_strategies.features import Features
from nextbatch_strategies.problem import Batch, Problem


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    leaves = mondrian_leaves(problem.features, len(problem.chosen) + problem.count, rng, progress)
    return Batch(random_rows(leaf_shares(problem, leaves), rng))


def mondrian_leaves(
    features: Features, labels: int, rng: np.random.Generator, progress: Progress
) -> Indices:
    """Each row's cell in a Mondrian process on the pool's box, taken as the unit cube.

    A cell waits an exponential time, at the rate of the sum of its sides, and is then cut at a
    uniform place along them. Cutting ends at the lifetime that suits this many `labels`.
    """
    points, (least, greatest) = features.standard, features.bounds
    varies = greatest > least
    lifetime = labels ** (1 / (2 + varies.sum())) - 1
    leaves = np.zeros(len(points), dtype=np.intp)
    cells = [(np.arange(len(points)), np.zeros(len(varies)), varies.astype(np.float64), 0.0)]
    count = placed = 0
    while cells:
        progress(placed / len(points))
        rows, low, high, age = cells.pop()
        sides = high - low
        age += rng.exponential(1 / sides.sum()) if sides.any() else np.inf
        if age > lifetime:
            leaves[rows] = count
            count, placed = count + 1, placed + len(rows)
            continue
        column = rng.choice(len(sides), p=sides / sides.sum())
        cut = rng.uniform(low[column], high[column])
        below = points[rows, column] <= least[column] + cut * (greatest[column] - least[column])
        is_cut = np.arange(len(sides)) == column
        if below.any():
            cells.append((rows[below], low, np.where(is_cut, cut, high), age))
        if not below.all():
            cells.append((rows[~below], np.where(is_cut, cut, low), high, age))
    return leaves
