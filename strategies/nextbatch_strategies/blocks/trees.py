"""Single regression trees, fitted by scikit-learn and applied to a whole pool at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, row_blocks
from nextbatch_strategies.blocks.compiled import compiled

_ROWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays over the nodes. Node i has `children` 2i and 2i + 1, which are 0 if it is a leaf."""

    columns: NDArray[np.uint32]
    thresholds: Floats
    children: NDArray[np.uint32]
    values: Floats

    def leaves(self, points: Matrix) -> Indices:
        leaves = np.zeros(len(points), dtype=np.intp)
        if len(self.values) > 1:
            _descend(points, self.columns, self.thresholds, self.children, leaves)
        return leaves


def fit_tree(points: Matrix, labels: Floats, rng: np.random.Generator, leaf_size: int = 1) -> Tree:
    model = DecisionTreeRegressor(min_samples_leaf=leaf_size, random_state=rng.integers(2**32))
    nodes = model.fit(points, labels, check_input=False).tree_
    children = np.column_stack([nodes.children_left, nodes.children_right]).ravel()
    return Tree(
        nodes.feature.clip(0).astype(np.uint32),
        nodes.threshold.copy(),
        children.clip(0).astype(np.uint32),
        nodes.value.flatten(),
    )


def disagreement(trees: Sequence[Tree], points: Matrix, progress: Progress) -> Floats:
    """The variance of the trees' predictions for each point."""
    variance = np.empty(len(points))
    for block in row_blocks(*points.shape):
        progress(block.start / len(points))
        rows = points[block].copy()  # Fills the cache in order, faster than scattered reads would.
        variance[block] = np.var([tree.values[tree.leaves(rows)] for tree in trees], axis=0)
    return variance


@compiled
def _descend(
    points: Matrix,
    columns: NDArray[np.uint32],
    thresholds: Floats,
    children: NDArray[np.uint32],
    nodes: Indices,
) -> None:
    """Move many rows down one level at a time, which leaves the CPU no branch to mispredict."""
    moving = np.empty(_ROWS_AT_ONCE, dtype=np.uintp)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, len(points) - start)
        for place in range(count):
            moving[place] = start + place
        while count:
            kept = 0
            for place in range(count):
                row = moving[place]
                node = np.uint32(nodes[row])
                right = points[row, columns[node]] > thresholds[node]
                child = children[np.uintp(2 * node + right)]
                nodes[row], moving[np.uintp(kept)] = child, row
                kept += children[np.uintp(2 * child)] > 0
            count = kept
