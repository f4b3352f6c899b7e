"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), each grown without one fold.

Unlike a bootstrap, folds leave every label out of the same number of trees, and out of only a
fifth of them.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from nextbatch_strategies.arrays import Floats

FOLDS = 5
MOST_ROWS_PER_TREE = 20_000


@dataclass(frozen=True, eq=False)
class Trees:
    """`held_out` is each label's prediction by the trees that did not see it."""

    trees: tuple[Any, ...]
    held_out: Floats
    held_out_variance: Floats

    @classmethod
    def fit(
        cls, rows: Floats, labels: Floats, generator: np.random.Generator, *, coarse: bool = False
    ) -> Self:
        """`coarse` grows fewer trees with larger leaves, for labels that are mostly noise."""
        count = len(labels)
        repeats = 8 if coarse else int(np.clip(48_000 // count, 8, 24))
        leaf = 3 if coarse else 1
        narrow = np.ascontiguousarray(rows, dtype=np.float32)
        state = np.random.RandomState(generator.integers(2**32))
        trees, votes = [], np.empty((repeats, count))
        # On a hundred rows, scikit-learn's checks take longer than growing the tree.
        with config_context(skip_parameter_validation=True):
            for vote in votes:
                order = generator.permutation(count)
                for fold in np.array_split(np.arange(count), min(FOLDS, count)):
                    seen, unseen = np.delete(order, fold)[:MOST_ROWS_PER_TREE], order[fold]
                    tree = ExtraTreeRegressor(
                        max_features=None, min_samples_leaf=leaf, random_state=state
                    )
                    tree.fit(narrow[seen], labels[seen], check_input=False)
                    vote[unseen] = tree.tree_.predict(narrow[unseen])[:, 0]
                    trees.append(tree.tree_)
        return cls(tuple(trees), votes.mean(axis=0), votes.var(axis=0, ddof=1))

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the trees' predictions."""
        narrow = np.ascontiguousarray(rows, dtype=np.float32)
        votes = np.array([tree.predict(narrow)[:, 0] for tree in self.trees])
        return votes.mean(axis=0), votes.var(axis=0, ddof=1)

    def relevance(self) -> Floats:
        """Each feature's share of the variance that the splits remove."""
        shares: Floats = np.mean([tree.compute_feature_importances() for tree in self.trees], 0)
        return shares
