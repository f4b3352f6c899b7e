"""Forests of bootstrapped regression trees, grown and applied in one pass.

On a hundred labels scikit-learn spends most of its time between trees, and `auto` grows hundreds
for a batch. No tree is kept: the rows to predict are divided at each cut along with the labels.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, no_progress
from nextbatch_strategies.blocks.compiled import compiled

_TIE = 1 + 1e-9  # Columns that cut a node alike differ only by rounding, and the first is kept.
_PURE = 1e-10  # The squared error under which a node is not cut. Labels are of the order of 1.


@dataclass(frozen=True, eq=False)
class Forest:
    """`votes` has a row for each tree and a column for each query.

    `relevance` is each column's share of the squared error that the cuts removed.
    """

    votes: Floats
    relevance: Floats


def grow_forest(
    points: Matrix,
    labels: Floats,
    queries: Matrix,
    rng: np.random.Generator,
    *,
    trees: int,
    leaf_size: int = 1,
    random_cuts: bool = False,
    progress: Progress = no_progress,
) -> Forest:
    """A random forest (Breiman 2001), or with `random_cuts` extra trees (Geurts et al. 2006)."""
    count, width = points.shape
    known, asked = np.ascontiguousarray(points.T), np.ascontiguousarray(queries.T)
    order = np.arange(count)[None] if random_cuts else np.argsort(known, axis=1, kind="stable")
    votes, removed = np.empty((trees, len(queries))), np.zeros(width)
    for tree, vote in enumerate(votes):
        progress(tree / trees)
        copies = np.bincount(rng.integers(count, size=count), minlength=count)
        drawn = order[copies[order] > 0].reshape(len(order), -1)
        _grow(known, labels, copies, drawn, leaf_size, random_cuts, rng, asked, vote, removed)
    return Forest(votes, removed / removed.sum() if removed.any() else np.full(width, 1 / width))


@compiled
def _grow(
    known: Matrix,
    labels: Floats,
    copies: Indices,
    drawn: Indices,
    leaf_size: int,
    random_cuts: bool,
    rng: np.random.Generator,
    asked: Matrix,
    vote: Floats,
    removed: Floats,
) -> None:
    """Fill in `vote`, and add to `removed`.

    A node is a span of `drawn`, which lists the rows in each column's order (for random cuts, in
    any one order), and a span of `queries`.
    """
    queries = np.arange(len(vote))
    spare = np.empty(max(len(labels), len(vote)), dtype=np.intp)
    residuals = np.empty(len(labels))
    nodes = [(0, drawn.shape[1], 0, len(vote))]
    while nodes:
        start, end, first, last = nodes.pop()
        rows = drawn[0, start:end]
        size, mean, error = _centre(rows, labels, copies, residuals)
        best, cut, gain = -1, 0.0, 0.0
        if len(rows) >= 2 * leaf_size and error > _PURE:
            offset = int(rng.random() * len(known))  # Ties must not favour the first columns.
            for step in range(len(known)):
                column = (offset + step) % len(known)
                if random_cuts:
                    found = _random_cut(known[column], rows, residuals, copies, size, rng.random())
                else:
                    ordered = drawn[column, start:end]
                    found = _best_cut(known[column], ordered, residuals, copies, size, leaf_size)
                if found[1] > gain * _TIE:
                    best, (cut, gain) = column, found
        if best < 0:
            for query in queries[first:last]:
                vote[query] = mean
            continue
        removed[best] += gain
        for listing in range(len(drawn)):
            middle = start + _divide(drawn[listing, start:end], known[best], cut, spare)
        between = first + _divide(queries[first:last], asked[best], cut, spare)
        nodes.append((start, middle, first, between))
        nodes.append((middle, end, between, last))


@compiled
def _centre(
    rows: Indices, labels: Floats, copies: Indices, residuals: Floats
) -> tuple[int, float, float]:
    """A node's size, mean and squared error. A row's residual counts all its copies."""
    size, total, error = 0, 0.0, 0.0
    for row in rows:
        size += copies[row]
        total += copies[row] * labels[row]
    for row in rows:
        residuals[row] = copies[row] * (labels[row] - total / size)
        error += residuals[row] ** 2 / copies[row]
    return size, total / size, error


@compiled
def _random_cut(
    values: Matrix, rows: Indices, residuals: Floats, copies: Indices, size: int, share: float
) -> tuple[float, float]:
    """The cut at `share` of the way through the node's values, and the error that it removes."""
    low = high = values[rows[0]]
    for row in rows:
        low, high = min(low, values[row]), max(high, values[row])
    cut = low + share * (high - low)
    left, total = 0, 0.0
    for row in rows:
        left += copies[row] * (values[row] <= cut)
        total += residuals[row] * (values[row] <= cut)
    return cut, total**2 * size / (left * (size - left)) if left < size else 0.0


@compiled
def _best_cut(
    values: Matrix, ordered: Indices, residuals: Floats, copies: Indices, size: int, leaf_size: int
) -> tuple[float, float]:
    cut, gain, left, total = 0.0, 0.0, 0, 0.0
    for place in range(len(ordered) - leaf_size):
        row, after = ordered[place], ordered[place + 1]
        left += copies[row]
        total += residuals[row]
        removes = total**2 * size / (left * (size - left))
        if removes > gain and place + 1 >= leaf_size and values[after] > values[row]:
            cut, gain = (np.float64(values[row]) + values[after]) / 2, removes
    return cut, gain


@compiled
def _divide(rows: Indices, values: Matrix, cut: float, spare: NDArray[np.intp]) -> int:
    """Move the rows at or under `cut` to the front, keeping both sides' order, and count them."""
    left = right = 0
    for row in rows:
        rows[left] = spare[right] = row
        left += values[row] <= cut
        right += values[row] > cut
    for place in range(right):
        rows[left + place] = spare[place]
    return left
