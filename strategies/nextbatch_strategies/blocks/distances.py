"""Euclidean distances between sets of rows, in blocks of bounded memory.

They come from one matrix product, as |a|² + |b|² - 2ab. In float32 that sum would lose the
distances within a tight cluster far from the origin, so it is taken in float64.
"""

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Points, Progress, no_progress, row_blocks


def squared_norms(points: Points) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", points, points, dtype=np.float64)
    return norms


def squared_distances(left: Points, right: Points) -> Floats:
    """A row for each of `left` and a column for each of `right`."""
    left, right = left.astype(np.float64, copy=False), right.astype(np.float64, copy=False)
    squares = (-2 * left) @ right.T
    squares += squared_norms(right)
    squares += squared_norms(left)[:, None]
    return np.maximum(squares, 0, out=squares)


def nearest(
    points: Points, centres: Points, progress: Progress = no_progress, rows: Indices | None = None
) -> tuple[Indices, Floats]:
    """For each point, or each of `rows`, its nearest centre and the squared distance to it.

    The square is exactly 0 for a copy of a centre, and infinite if there is no centre.
    """
    count = len(points if rows is None else rows)
    owners, squares = np.zeros(count, dtype=np.intp), np.full(count, np.inf)
    if not len(centres):
        return owners, squares
    centres = centres.astype(np.float64, copy=False)
    half_norms = squared_norms(centres) / 2
    for block in row_blocks(count, max(centres.shape)):
        progress(block.start / count)
        some = points[block if rows is None else rows[block]].astype(np.float64, copy=False)
        closeness = some @ centres.T
        closeness -= half_norms
        owners[block] = closeness.argmax(axis=1)
        squares[block] = squared_norms(some - centres[owners[block]])
    return owners, squares


def most_central(points: Points, rows: Indices) -> int:
    """The one of `rows` that is nearest to their centroid."""
    blocks = list(row_blocks(len(rows), points.shape[1]))
    centroid = sum(points[rows[block]].sum(axis=0, dtype=np.float64) for block in blocks) / len(
        rows
    )
    squares = np.concatenate([squared_norms(points[rows[block]] - centroid) for block in blocks])
    return int(rows[squares.argmin()])
