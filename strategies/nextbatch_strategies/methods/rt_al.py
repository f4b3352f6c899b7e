"""RT-AL: Algorithms 1 to 3 of Jose et al. (2023).

A regression tree on the labels cuts the pool into leaves. Each gets a share of the batch that
grows with its mass and with the variance of its labels, and a leaf rule picks the rows within it.
"""

from typing import Literal

import numpy as np

from nextbatch_strategies.arrays import Indices, Matrix, Progress, held, part
from nextbatch_strategies.blocks.clusters import representatives, split_rows
from nextbatch_strategies.blocks.farthest import farthest_first
from nextbatch_strategies.blocks.leaves import Share, leaf_shares, random_rows
from nextbatch_strategies.blocks.trees import fit_tree
from nextbatch_strategies.features import Scale
from nextbatch_strategies.problem import Batch, Problem

_LABELS_PER_LEAF = 5


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    leaf: Literal["random", "diversity", "representativity"],
    scale: Scale,
) -> Batch:
    standard = problem.features.standard
    tree = fit_tree(standard[problem.labeled], problem.standard_labels, rng, _LABELS_PER_LEAF)
    progress(0.0)
    shares = leaf_shares(problem, tree.leaves(standard))
    if leaf == "random":
        return Batch(random_rows(shares, rng))
    points = problem.features.scaled(scale)
    if leaf == "diversity":
        return Batch(_diverse_rows(points, shares, problem.chosen, progress))
    clusters = [
        cluster
        for done, (rows, count) in enumerate(shares)
        for cluster in split_rows(points, rows, count, rng, held(progress, done / len(shares) / 2))
    ]
    return Batch(representatives(points, clusters, problem.chosen, part(progress, 0.5, 1)))


def _diverse_rows(
    points: Matrix, shares: list[Share], chosen: Indices, progress: Progress
) -> Indices:
    taken = chosen
    for done, (rows, count) in enumerate(shares):
        picks = farthest_first(points, rows, taken, count, held(progress, done / len(shares)))
        taken = np.concatenate([taken, picks])
    return taken[len(chosen) :]
