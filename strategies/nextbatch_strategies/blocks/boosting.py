"""Gradient-boosted regression trees of depth 3, with squared error and a learning rate of 0.1.

This is scikit-learn's default `GradientBoostingRegressor`. On a hundred labels that spends most of
its time between trees, and EMCM fits five such models for every selection.

A tree is a complete binary heap: the children of node i are 2i + 1 and 2i + 2. A node that cannot
be split has an infinite threshold, which sends every row left.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress
from nextbatch_strategies.blocks.compiled import compiled

_DEPTH = 3
_BRANCHES = 2**_DEPTH - 1
_NODES = 2 * _BRANCHES + 1
_LEARNING_RATE = 0.1
_TIE = 1 + 1e-9  # Columns that cut a node alike differ only by rounding, and the first is kept.


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """`columns`, `thresholds` and `steps` have a row for each tree and a column for each node."""

    base: float
    columns: Indices
    thresholds: Floats
    steps: Floats

    def outputs(self, points: Matrix) -> Matrix:
        """What each tree adds to the prediction: a row for each point, a column for each tree."""
        outputs = np.empty((len(points), len(self.steps)), dtype=np.float32)
        _descend(points, self.columns, self.thresholds, self.steps, outputs)
        return outputs

    def predict(self, points: Matrix) -> Floats:
        steps: Floats = self.outputs(points).sum(axis=1, dtype=np.float64)
        return self.base + steps


def fit_boosted(
    points: Matrix, labels: Floats, trees: int, rng: np.random.Generator, progress: Progress
) -> BoostedTrees:
    shuffled = rng.permutation(points.shape[1])  # Ties must not favour a table's first columns.
    by_column = np.ascontiguousarray(points.T[shuffled])
    order = np.argsort(by_column, axis=1, kind="stable").astype(np.uint32)
    ordered = np.take_along_axis(by_column, order, axis=1)
    residuals = labels - labels.mean()
    columns = np.zeros((trees, _NODES), dtype=np.intp)
    thresholds, steps = np.full((trees, _NODES), np.inf), np.zeros((trees, _NODES))
    for tree in range(trees):
        progress(tree / trees)
        _grow(by_column, order, ordered, residuals, columns[tree], thresholds[tree], steps[tree])
    return BoostedTrees(float(labels.mean()), shuffled[columns], thresholds, steps)


@compiled
def _grow(
    by_column: Matrix,
    order: NDArray[np.uint32],
    ordered: Matrix,
    residuals: Floats,
    columns: Indices,
    thresholds: Floats,
    steps: Floats,
) -> None:
    """Fill in one tree, level by level, and take its step off the residuals."""
    nodes = np.zeros(len(residuals), dtype=np.uint8)
    totals, sizes = np.zeros(_NODES), np.zeros(_NODES)
    for level in range(_DEPTH + 1):
        for row in range(len(nodes)):
            totals[nodes[row]] += residuals[row]
            sizes[nodes[row]] += 1
        if level < _DEPTH:
            _split(order, ordered, residuals, nodes, totals, sizes, columns, thresholds)
            for row in range(len(nodes)):
                node = nodes[row]
                nodes[row] = 2 * node + 1 + (by_column[columns[node], row] > thresholds[node])
    for row in range(len(nodes)):
        steps[nodes[row]] = _LEARNING_RATE * totals[nodes[row]] / sizes[nodes[row]]
        residuals[row] -= steps[nodes[row]]


@compiled
def _split(
    order: NDArray[np.uint32],
    ordered: Matrix,
    residuals: Floats,
    nodes: NDArray[np.uint8],
    totals: Floats,
    sizes: Floats,
    columns: Indices,
    thresholds: Floats,
) -> None:
    """Find the best cut of every node of a level, in one walk along each sorted column."""
    gains, last = np.zeros(_BRANCHES), np.zeros(_BRANCHES)
    left_totals, left_sizes = np.zeros(_BRANCHES), np.zeros(_BRANCHES)
    for column in range(len(order)):
        for node in range(_BRANCHES):
            left_totals[node] = left_sizes[node] = 0.0
        for place in range(len(nodes)):
            row, value = order[column, place], ordered[column, place]
            node = nodes[row]
            # The cut lowers the squared error by contrast² / pairs, over the node's size.
            contrast = left_totals[node] * sizes[node] - totals[node] * left_sizes[node]
            pairs = left_sizes[node] * (sizes[node] - left_sizes[node])
            if contrast * contrast > gains[node] * pairs and value > last[node]:
                gains[node] = contrast * contrast / pairs * _TIE
                columns[node], thresholds[node] = column, (last[node] + value) / 2
            left_totals[node] += residuals[row]
            left_sizes[node] += 1
            last[node] = value


@compiled
def _descend(
    points: Matrix, columns: Indices, thresholds: Floats, steps: Floats, outputs: Matrix
) -> None:
    for row in range(len(points)):
        for tree in range(len(steps)):
            node = 0
            for _ in range(_DEPTH):
                node = 2 * node + 1 + (points[row, columns[tree, node]] > thresholds[tree, node])
            outputs[row, tree] = steps[tree, node]
