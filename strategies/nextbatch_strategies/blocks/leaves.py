"""Sharing a batch among the leaves of a tree: Equations 3 to 5 of Jose et al. (2023)."""

from typing import TypeAlias

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices
from nextbatch_strategies.problem import Problem

Share: TypeAlias = tuple[Indices, int]
"""The candidates in one leaf, and how many of them to pick."""

# A leaf whose labels do not vary keeps this much weight for its mass. It is then used only when
# the other leaves have run out of rows, or do not vary either.
_LEAST_WEIGHT = 1e-9


def members_of(rows: Indices, groups: Indices, count: int) -> list[Indices]:
    """`rows` split by their `groups`, which run from 0 to `count` - 1, and kept in order."""
    # NumPy sorts integers of up to 16 bits in linear time.
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(rows[order], np.cumsum(np.bincount(groups, minlength=count))[:-1])


def leaf_shares(problem: Problem, leaves: Indices) -> list[Share]:
    """The shares that are not 0, where `leaves` gives the leaf of every row of the pool."""
    count = int(leaves.max()) + 1
    of_candidates = leaves[problem.candidates]
    room = np.bincount(of_candidates, minlength=count)
    awaited = np.bincount(leaves[problem.awaited], minlength=count)
    mass = (room + awaited) / (room + awaited).sum()
    variance = _variances(problem.standard_labels, leaves[problem.labeled], count)
    weights = np.maximum(np.sqrt(mass * variance), _LEAST_WEIGHT * mass)
    shares = apportion(problem.count, weights, awaited, room)
    members = members_of(problem.candidates, of_candidates, count)
    return [(members[leaf], int(shares[leaf])) for leaf in np.flatnonzero(shares)]


def random_rows(shares: list[Share], rng: np.random.Generator) -> Indices:
    return np.concatenate([rng.choice(rows, count, replace=False) for rows, count in shares])


def apportion(total: int, weights: Floats, taken: Indices, room: Indices) -> Indices:
    """Whole shares that sum to `total` and, with what is `taken` already, follow `weights`.

    No share exceeds its `room`, and a weight is above 0 wherever there is room.
    """
    open_ = room > 0
    low, high = 0.5 / weights.sum(), 2 * ((room + taken)[open_] / weights[open_]).max()
    for _ in range(50):
        level = np.sqrt(low * high)
        if np.minimum(np.maximum(level * weights - taken, 0), room).sum() < total:
            low = level
        else:
            high = level
    exact = np.clip(high * weights - taken, 0, room)
    shares: Indices = exact.astype(np.intp)
    shares[np.argsort(shares - exact, kind="stable")[: total - shares.sum()]] += 1
    return shares


def _variances(labels: Floats, leaves: Indices, count: int) -> Floats:
    """The variance of each leaf's labels, or of all labels for a leaf with fewer than two."""
    sizes = np.bincount(leaves, minlength=count)
    means = np.bincount(leaves, labels, minlength=count) / np.maximum(sizes, 1)
    squares = np.bincount(leaves, (labels - means[leaves]) ** 2, minlength=count)
    return np.where(sizes < 2, labels.var(ddof=1), squares / np.maximum(sizes - 1, 1))
