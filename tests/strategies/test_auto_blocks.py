"""The fast arithmetic under `auto`, against slow and obvious versions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.tree import DecisionTreeRegressor

from nextbatch_strategies.blocks.forest import grow_forest
from nextbatch_strategies.blocks.variance import Covariance
from nextbatch_strategies.methods.auto.survey import Warp
from tests.strategies.pools import gaussian

POINTS = gaussian(80, 3).astype(np.float32)
LABELS = np.sin(2 * POINTS[:, 0], dtype=float) + POINTS[:, 1] ** 2
QUERIES = gaussian(200, 3, seed=1).astype(np.float32)


def test_a_gain_is_the_fall_in_the_weighted_sum_of_variances():
    points, weights, noise = gaussian(30), np.linspace(0, 1, 30), 0.01
    kernel = np.exp(-cdist(points, points))

    def variance(rows):
        inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + noise * np.eye(len(rows)))
        return weights @ np.diag(kernel - kernel[:, rows] @ inverse @ kernel[rows])

    covariance = Covariance(points, points[[0, 1, 2]], noise)
    covariance.take(7)
    falls = [variance([0, 1, 2, 7]) - variance([0, 1, 2, 7, row]) for row in range(30)]
    np.testing.assert_allclose(covariance.gains(weights), falls, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_is_scikit_learns_on_the_same_bootstrap(seed):
    copies = np.bincount(np.random.default_rng(seed).integers(80, size=80), minlength=80)
    tree = DecisionTreeRegressor(min_samples_leaf=5).fit(POINTS, LABELS, sample_weight=copies)
    forest = grow_forest(POINTS, LABELS, QUERIES, np.random.default_rng(seed), trees=1, leaf_size=5)
    np.testing.assert_allclose(forest.votes[0], tree.predict(QUERIES))
    np.testing.assert_allclose(forest.relevance, tree.feature_importances_)


def test_random_cuts_agree_with_scikit_learns_extra_trees_on_average():
    theirs = ExtraTreesRegressor(300, bootstrap=True, random_state=0).fit(POINTS, LABELS)
    rng = np.random.default_rng(0)
    ours = grow_forest(POINTS, LABELS, QUERIES, rng, trees=2000, random_cuts=True)
    assert np.abs(ours.votes.mean(axis=0) - theirs.predict(QUERIES)).mean() < 0.05
    np.testing.assert_allclose(ours.relevance, theirs.feature_importances_, atol=0.03)


def test_the_warp_evens_out_a_skewed_column_and_keeps_order_and_spread():
    skewed = np.sort(np.exp(gaussian(500, 1)), axis=0)
    points = np.c_[(skewed - skewed.mean()) / skewed.std(), np.arange(500) < 5, np.zeros(500)]
    warped = Warp.fit(points.astype(np.float32)).apply(points.astype(np.float32))
    assert np.diff(warped[:, 0]).min() >= 0
    assert np.ptp(warped[:250, 0]) > 1.5 * np.ptp(points[:250, 0])
    np.testing.assert_allclose(warped.std(axis=0), points.std(axis=0), atol=1e-4)
