"""Greedy optimal design for a linear model with an intercept.

Let C be the coefficients' covariance and v = (1, x). Labelling a row divides the determinant of C
by 1 + v'Cv, and lowers its trace by |Cv|² / (1 + v'Cv). Both terms are kept for every row, and a
pick changes them by a rank-one update.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Points, Progress, row_blocks
from nextbatch_strategies.blocks.distances import squared_norms
from nextbatch_strategies.blocks.linear import LinearModels
from nextbatch_strategies.problem import Batch, Problem

# A weak prior makes C finite before there are enough rows.
_PRIOR_PRECISION = 1e-3


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    criterion: Literal["D", "A"],
) -> Batch:
    points: Points = problem.features.standard
    if points.shape[1] > len(points):
        # Only inner products matter, and these fewer columns have the same ones.
        points = np.linalg.qr(points.T.astype(np.float64)).R.T
    candidates = problem.candidates

    precision = _PRIOR_PRECISION * np.eye(1 + points.shape[1])
    for _, vectors in _vectors(points, problem.chosen):
        precision += vectors.T @ vectors
    covariance = np.linalg.inv(precision)
    leverage, pull = np.empty(len(candidates)), np.empty(len(candidates))
    for block, vectors in _vectors(points, candidates):
        progress(0.1 * block.start / len(candidates))
        moved = vectors @ covariance
        leverage[block], pull[block] = np.einsum("ij,ij->i", moved, vectors), squared_norms(moved)

    picks: list[int] = []
    while True:
        progress(0.1 + 0.9 * len(picks) / problem.count)
        gains = leverage.copy() if criterion == "D" else pull / (1 + leverage)
        gains[picks] = -np.inf
        picks.append(int(gains.argmax()))
        if len(picks) == problem.count:
            return Batch(candidates[picks])
        vector = np.append(1.0, points[candidates[picks[-1]]])
        update = covariance @ vector
        update /= np.sqrt(1 + vector @ update)
        both = np.array([update, covariance @ update])
        along, across = LinearModels(both[:, 1:], both[:, 0]).predict(points)[:, candidates]
        leverage -= along**2
        pull += along * (along * (update @ update) - 2 * across)
        covariance -= np.outer(update, update)


def _vectors(points: Points, rows: Indices) -> Iterator[tuple[slice, Floats]]:
    for block in row_blocks(len(rows), points.shape[1]):
        yield block, np.column_stack([np.ones(block.stop - block.start), points[rows[block]]])
