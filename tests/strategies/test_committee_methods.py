"""QBC, EMCM and LCMD's network, against scikit-learn's models and plain formulas."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from nextbatch_strategies.arrays import no_progress
from nextbatch_strategies.blocks.boosting import fit_boosted
from nextbatch_strategies.blocks.gradients import fit_network, sketched_gradients
from nextbatch_strategies.blocks.linear import fit_ridge
from tests.strategies.pools import first_labels, gaussian, greedy, pick, problem_of

RAW = gaussian(120)
LABELS = first_labels(RAW, 40)
PROBLEM = problem_of(RAW, LABELS)
POINTS, KNOWN = PROBLEM.features.standard, PROBLEM.standard_labels
SQUARES = cdist(POINTS, POINTS, "sqeuclidean")
REACH = SQUARES[40:, :40].min(axis=1).mean()


def committee(model):
    """The predictions of five members, from the draws that the seed 0 gives."""
    rng, predictions = np.random.default_rng(0), []
    for _ in range(5):
        if model == "tree":
            seen = rng.permutation(40)[:32]
            member = DecisionTreeRegressor(random_state=rng.integers(2**32))
        else:
            seen, member = rng.integers(40, size=40), LinearRegression()
        predictions.append(member.fit(POINTS[seen], KNOWN[seen]).predict(POINTS))
    return np.array(predictions)


def errors_and_vectors(model):
    if model == "linear":
        main = LinearRegression().fit(POINTS[:40], KNOWN).predict(POINTS)
        return main - committee("linear"), POINTS
    rng = np.random.default_rng(0)
    main, errors = fit_boosted(POINTS[:40], KNOWN, 100, rng, no_progress), []
    for _ in range(4):
        seen = rng.permutation(40)[:30]
        member = fit_boosted(POINTS[seen], KNOWN[seen], 100, rng, no_progress)
        errors.append(main.predict(POINTS) - member.predict(POINTS))
    return np.array(errors), main.outputs(POINTS)


def discount(row, chosen):
    return np.min(SQUARES[row, chosen[40:]] / REACH, initial=1)


@pytest.mark.parametrize("model", ["tree", "linear"])
def test_qbc_ranks_rows_by_the_committees_variance(model):
    variance = committee(model).var(axis=0)
    expected = greedy(120, range(40), 10, lambda row, _: variance[row])
    assert pick("qbc", RAW, LABELS, 10, model=model, batch="top") == expected
    assert pick("qbc", RAW, LABELS, 1, model=model) == expected[:1]


@pytest.mark.parametrize("model", ["tree", "linear"])
def test_qbc_discounts_rows_near_pending_rows_and_earlier_picks(model):
    variance = committee(model).var(axis=0)
    expected = greedy(120, range(45), 20, lambda row, chosen: variance[row] * discount(row, chosen))
    assert pick("qbc", RAW, LABELS, 20, pending=range(40, 45), model=model) == expected


@pytest.mark.parametrize("model", ["linear", "gbt"])
def test_emcm_ranks_rows_by_the_expected_gradient(model):
    errors, vectors = errors_and_vectors(model)
    change = np.abs(errors).mean(axis=0) * np.linalg.norm(vectors, axis=1)
    expected = greedy(120, range(40), 10, lambda row, _: change[row])
    assert pick("emcm", RAW, LABELS, 10, model=model, batch="top") == expected
    assert pick("emcm", RAW, LABELS, 1, model=model) == expected[:1]


@pytest.mark.parametrize("model", ["linear", "gbt"])
def test_batch_emcm_takes_a_gradient_step_for_each_pending_row_and_pick(model):
    errors, vectors = errors_and_vectors(model)
    squares = (vectors**2).sum(axis=1)
    damping = np.maximum(squares, squares.mean())

    def change(row, chosen):
        left = errors.copy()
        for taken in chosen[40:]:
            left -= np.outer(left[:, taken], vectors @ vectors[taken]) / damping[taken]
        return np.abs(left[:, row]).mean() * np.linalg.norm(vectors[row]) * discount(row, chosen)

    picked = pick("emcm", RAW, LABELS, 8, pending=[40, 41, 42], model=model)
    assert picked == greedy(120, range(43), 8, change)


@pytest.mark.parametrize(
    ("strategy", "model"), [("qbc", "tree"), ("qbc", "linear"), ("emcm", "linear"), ("emcm", "gbt")]
)
def test_a_batch_does_not_pile_up_on_near_copies_of_the_best_row(strategy, model):
    (best,) = pick(strategy, RAW, LABELS, 1, model=model)
    raw = np.vstack([RAW, RAW[best] + 1e-3 * gaussian(10)])
    labels = np.append(LABELS, np.full(10, np.nan))

    def copies(batch):
        return sum(row >= 120 for row in pick(strategy, raw, labels, 12, model=model, batch=batch))

    assert copies("diverse") <= 1 < 5 < copies("top")


@pytest.mark.parametrize("columns", [4, 60])
def test_ridge_agrees_with_scikit_learn(columns):
    points = gaussian(40, columns) + 3
    expected = Ridge(0.1).fit(points, KNOWN).predict(gaussian(9, columns))
    np.testing.assert_allclose(
        fit_ridge(points, KNOWN, 0.1).predict(gaussian(9, columns))[0], expected
    )


@pytest.mark.parametrize("points", [POINTS, POINTS.round(), POINTS[:, :1].copy()])
def test_boosted_trees_agree_with_scikit_learn(points):
    # Columns that cut the labeled rows alike are a tie, so only one column leaves no choice.
    compared = points if points.shape[1] == 1 else points[:40]
    reference = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(points[:40], KNOWN)
    model = fit_boosted(points[:40], KNOWN, 30, np.random.default_rng(0), no_progress)
    expected = [0.1 * tree.predict(compared) for (tree,) in reference.estimators_]
    np.testing.assert_allclose(model.outputs(compared).T, expected, atol=1e-6)
    np.testing.assert_allclose(model.predict(compared), reference.predict(compared), atol=1e-6)


def output(layers, points):
    for layer in layers:
        last = points @ layer[:-1] + layer[-1]
        points = np.maximum(last, 0)
    return last[:, 0]


def test_the_network_learns_the_labels():
    layers = fit_network(POINTS[:40], KNOWN, np.random.default_rng(0))
    assert np.mean((output(layers, POINTS[:40]) - KNOWN) ** 2) < 0.1


def test_the_sketch_keeps_the_inner_products_of_the_networks_gradients():
    rng, points = np.random.default_rng(0), POINTS[:10]
    layers, gradients = [rng.normal(size=shape) for shape in [(5, 6), (7, 5), (6, 1)]], []
    for layer in layers:
        for weight in np.ndindex(layer.shape):
            before = output(layers, points)
            layer[weight] += 1e-7
            gradients.append((output(layers, points) - before) / 1e-7)
    exact = np.array(gradients).T @ np.array(gradients)
    sketch = sketched_gradients(layers, points, rng, no_progress, width=50_000)
    assert np.linalg.norm(sketch @ sketch.T - exact) < 0.03 * np.linalg.norm(exact)
