"""Each closed form against a slow, obvious version."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import linear_model
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from nextbatch_strategies.model.gaussian_process import GaussianProcess
from nextbatch_strategies.model.kernel import Kernel, Smoothness
from nextbatch_strategies.model.ridge import Ridge
from nextbatch_strategies.model.scaling import Scaling, Warp
from nextbatch_strategies.model.trees import Trees

GENERATOR = np.random.default_rng(0)
ROWS, OTHERS = GENERATOR.normal(size=(2, 30, 3))
LABELS = np.sin(ROWS[:, 0]) + ROWS[:, 1] + 0.1 * GENERATOR.normal(size=30)
LOGS = np.array([-3.0, 0.2, 0.4, -0.3, 0.1])


@pytest.mark.parametrize(("smoothness", "nu"), [(Smoothness.ROUGH, 1.5), (Smoothness.SMOOTH, 2.5)])
def test_the_process_agrees_with_scikit_learn(smoothness, nu):
    kernel = Kernel(smoothness, LOGS)
    lengths = np.sqrt(2 * nu * 3) / np.exp(LOGS[1] + LOGS[2:])
    slow = GaussianProcessRegressor(Matern(lengths, nu=nu), alpha=kernel.noise, optimizer=None)
    mean, std = slow.fit(ROWS, LABELS).predict(OTHERS, return_std=True)
    process = GaussianProcess.exact(kernel, ROWS, LABELS)
    covariance = process.covariance(OTHERS)
    assert process.mean(covariance) == pytest.approx(mean)
    assert process.variance(covariance) == pytest.approx(std**2 + kernel.noise)


@pytest.mark.parametrize("smoothness", Smoothness)
def test_the_likelihoods_gradient_matches_finite_differences(smoothness):
    slow = approx_fprime(LOGS, lambda logs: Kernel(smoothness, logs).misfit(ROWS, LABELS)[0], 1e-6)
    assert Kernel(smoothness, LOGS).misfit(ROWS, LABELS)[1] == pytest.approx(slow, abs=1e-3)


def test_the_process_holds_out_as_a_refit_would():
    kernel = Kernel(Smoothness.ROUGH, LOGS)
    process = GaussianProcess.exact(kernel, ROWS, LABELS)
    for row in range(30):
        refit = GaussianProcess.exact(kernel, np.delete(ROWS, row, 0), np.delete(LABELS, row))
        covariance = refit.covariance(ROWS[[row]])
        assert refit.mean(covariance)[0] == pytest.approx(process.held_out[row])
        assert refit.variance(covariance)[0] == pytest.approx(process.held_out_variance[row])


def test_with_every_row_a_landmark_the_process_is_exact():
    kernel = Kernel(Smoothness.ROUGH, LOGS)
    exact = GaussianProcess.exact(kernel, ROWS, LABELS)
    sparse = GaussianProcess.on_landmarks(kernel, ROWS, LABELS, np.arange(30))
    assert sparse.weights == pytest.approx(exact.weights, abs=1e-4)
    assert sparse.held_out == pytest.approx(exact.held_out, abs=1e-4)


@pytest.mark.parametrize("width", [3, 50])
def test_ridge_with_one_penalty_agrees_with_refits_by_scikit_learn(width):
    rows = np.random.default_rng(1).normal(size=(30, width))
    ridge, slow = Ridge.fit(rows, LABELS, np.array([0.5])), linear_model.Ridge(0.5 * width)
    assert ridge.predict(rows) == pytest.approx(slow.fit(rows, LABELS).predict(rows))
    for row in range(0, 30, 6):
        slow.fit(np.delete(rows, row, 0), np.delete(LABELS, row))
        assert ridge.held_out[row] == pytest.approx(slow.predict(rows[[row]])[0])


def test_a_label_has_no_part_in_its_own_held_out_trees():
    labels = np.zeros(30)
    labels[7] = 1.0
    trees = Trees.fit(ROWS, labels, np.random.default_rng(0))
    assert trees.held_out[7] == 0
    assert trees.predict(ROWS[[7]])[0][0] == pytest.approx(0.8)


def test_scaling_keeps_rare_categories_and_ignores_constant_and_blank_columns():
    raw = np.column_stack([np.arange(40) == 5, np.full(40, 0.1), np.full(40, np.nan)])
    rows = Scaling.fit(raw).transform(np.array([[1.0, 7.0, 7.0], [0.0, 0.1, np.nan]]))
    assert rows[0, 0] > rows[1, 0]
    assert not rows[:, 1:].any()


def test_the_warp_keeps_the_order_and_spreads_out_the_crowded_end():
    skewed = np.exp(np.linspace(-4, 1, 50))[:, None]
    steps = np.diff(Warp.fit(skewed).transform(skewed)[:, 0])
    assert (steps > 0).all()
    assert steps[-1] / steps[0] < (skewed[-1] - skewed[-2]) / (skewed[1] - skewed[0]) / 10
