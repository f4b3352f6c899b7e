"""Extremely randomised trees, each grown without one fold of the labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from nextbatch_strategies.arrays import Floats

FOLDS = 5
REPEATS = 24


@dataclass(frozen=True, eq=False)
class Trees:
    trees: tuple[Any, ...]
    held_out: Floats
    held_out_variance: Floats

    @classmethod
    def fit(cls, rows: Floats, labels: Floats, generator: np.random.Generator) -> Self:
        count = len(labels)
        narrow = np.ascontiguousarray(rows, dtype=np.float32)
        state = np.random.RandomState(generator.integers(2**32))
        folds = min(FOLDS, count)
        trees, votes = [], np.empty((REPEATS, count))
        with config_context(skip_parameter_validation=True):
            for repeat in range(REPEATS):
                fold_of = generator.permutation(count) % folds
                for fold in range(folds):
                    out = fold_of == fold
                    tree = ExtraTreeRegressor(max_features=None, random_state=state)
                    tree.fit(narrow[~out], labels[~out], check_input=False)
                    votes[repeat, out] = tree.predict(narrow[out], check_input=False)
                    trees.append(tree)
        return cls(tuple(trees), votes.mean(axis=0), votes.var(axis=0, ddof=1))

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        narrow = np.ascontiguousarray(rows, dtype=np.float32)
        votes = np.array([tree.tree_.predict(narrow)[:, 0] for tree in self.trees])
        return votes.mean(axis=0), votes.var(axis=0, ddof=1)
