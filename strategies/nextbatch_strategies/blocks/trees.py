"""Single regression trees, fitted by scikit-learn."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, row_blocks

Tree: TypeAlias = Any  # scikit-learn has no annotations.


def fit_tree(points: Matrix, labels: Floats, rng: np.random.Generator, leaf_size: int = 1) -> Tree:
    model = DecisionTreeRegressor(min_samples_leaf=leaf_size, random_state=rng.integers(2**32))
    return model.fit(points, labels, check_input=False).tree_


def leaves_of(tree: Tree, points: Matrix) -> Indices:
    leaves: Indices = tree.apply(points)
    return leaves


def disagreement(trees: Sequence[Tree], points: Matrix, progress: Progress) -> Floats:
    """The variance of the trees' predictions for each point."""
    variance = np.empty(len(points))
    values = [tree.value.ravel() for tree in trees]
    for block in row_blocks(*points.shape):
        progress(block.start / len(points))
        rows = points[block]
        predictions = [value[tree.apply(rows)] for tree, value in zip(trees, values, strict=True)]
        variance[block] = np.var(predictions, axis=0)
    return variance
