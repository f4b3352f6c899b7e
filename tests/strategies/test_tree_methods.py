"""RT-AL and the Mondrian tree: the shares of the leaves, and the rows picked within them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from nextbatch_strategies.arrays import no_progress
from nextbatch_strategies.blocks.leaves import apportion, leaf_shares
from nextbatch_strategies.features import Features
from nextbatch_strategies.methods.mondrian import mondrian_leaves
from tests.strategies.pools import first_labels, gaussian, pick, problem_of, refined, standard

RAW = gaussian(300)
LABELS = first_labels(RAW, 30)
LEAVES = DecisionTreeRegressor(min_samples_leaf=5).fit(RAW[:30], LABELS[:30]).apply(RAW)


def equation_3(leaves, labels, size):
    known = ~np.isnan(labels)
    weights = np.zeros(leaves.max() + 1)
    for leaf in set(leaves):
        own = labels[known & (leaves == leaf)]
        variance = np.var(own if len(own) > 1 else labels[known], ddof=1)
        weights[leaf] = np.sqrt(np.mean(~known & (leaves == leaf)) * variance)
    exact = size * weights / weights.sum()
    counts = exact.astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: size - counts.sum()]] += 1
    return counts.tolist()


def per_leaf(leaves, rows):
    return np.bincount(leaves[rows], minlength=leaves.max() + 1).tolist()


@pytest.mark.parametrize("leaf", ["random", "diversity", "representativity"])
def test_rt_al_shares_the_batch_by_equation_3(leaf):
    rows = pick("rt-al", RAW, LABELS, 20, leaf=leaf)
    assert per_leaf(LEAVES, rows) == equation_3(LEAVES, LABELS, 20)


def test_pending_rows_count_toward_their_leafs_share():
    whole = pick("rt-al", RAW, LABELS, 20)
    rest = pick("rt-al", RAW, LABELS, 12, pending=whole[:8])
    assert per_leaf(LEAVES, rest) == per_leaf(LEAVES, whole[8:])


def test_diversity_in_leaves_keeps_away_from_all_chosen_rows():
    apart, chosen = cdist(standard(RAW), standard(RAW)), list(range(30))
    for leaf, count in enumerate(equation_3(LEAVES, LABELS, 20)):
        for _ in range(count):
            chosen.append(np.where(leaf == LEAVES, apart[chosen].min(axis=0), -1).argmax())
    assert pick("rt-al", RAW, LABELS, 20, leaf="diversity") == chosen[30:]


def test_representativity_in_leaves_refines_against_all_other_picks():
    counts = equation_3(LEAVES, LABELS, 3)
    assert max(counts) == 1  # So each leaf is one cluster, whatever k-means does.
    groups = [30 + np.flatnonzero(LEAVES[30:] == leaf) for leaf in np.flatnonzero(counts)]
    expected = refined(standard(RAW), groups, range(30))
    assert pick("rt-al", RAW, LABELS, 3, leaf="representativity") == expected


@pytest.mark.parametrize(
    ("known", "size", "expected"),
    [([1, 1, 5, 5], 8, [2, 6]), ([1, 2, 5, 5], 8, [8]), ([1, 2, 5, 5], 14, [10, 4])],
    ids=["by mass if no leaf varies", "only where labels vary", "handed on when rows run out"],
)
def test_leaves_whose_labels_do_not_vary(known, size, expected):
    leaves = np.repeat([0, 1, 0, 1], [2, 2, 10, 30])
    problem = problem_of(gaussian(44), np.append(known, np.full(40, np.nan)), size)
    assert [count for _, count in leaf_shares(problem, leaves)] == expected


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.floats(1e-12, 9), st.integers(0, 9), st.integers(1, 9)), min_size=1),
    st.floats(0, 1),
)
def test_shares_always_sum_to_the_size_and_fit_their_leaves(leaves, fullness):
    weights, taken, room = map(np.array, zip(*leaves, strict=True))
    total = max(round(fullness * room.sum()), 1)
    shares = apportion(total, weights, taken, room)
    assert shares.sum() == total
    assert ((shares >= 0) & (shares <= room)).all()


def test_mondrian_shares_the_batch_by_equation_3_over_its_own_cells():
    leaves = mondrian_leaves(Features.standardise(RAW), 50, np.random.default_rng(0), no_progress)
    assert leaves.max() > 5
    assert per_leaf(leaves, pick("mondrian", RAW, LABELS, 20)) == equation_3(leaves, LABELS, 20)


def test_a_mondrian_cell_holds_two_rows_with_the_chance_that_the_process_gives():
    raw = np.array([[0, 0, 7], [100, 1, 7], [20, 0.3, 7], [40, 0.35, 7]])
    features, rng = Features.standardise(raw), np.random.default_rng(0)
    cells = np.array([mondrian_leaves(features, 81, rng, no_progress) for _ in range(800)])
    lifetime, distance = 81 ** (1 / (2 + 2)) - 1, 0.2 + 0.05
    together = np.mean(cells[:, 2] == cells[:, 3])
    assert together == pytest.approx(np.exp(-lifetime * distance), abs=0.05)
