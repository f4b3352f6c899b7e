import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import nextbatch

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(80, 3))
Y = np.where(np.arange(80) < 20, np.sin(4 * X[:, 0]) + X[:, 1], np.nan)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=range(500, 580))


def test_arrays_frames_and_lists_give_the_same_positions():
    expected = nextbatch.select(X, Y, size=6, seed=0)
    assert (expected.dtype.kind, expected.min() >= 20) == ("i", True)
    as_lists = X.tolist(), [None if np.isnan(value) else value for value in Y]
    for features, labels in ((FRAME, pd.Series(Y, FRAME.index, dtype="Float64")), as_lists):
        assert nextbatch.select(features, labels, size=6, seed=0).tolist() == expected.tolist()


def test_only_rows_that_are_free_and_allowed_are_picked():
    taken = {"pending": [20, 21], "failed": [22], "excluded": np.array([23])}
    with pytest.warns(nextbatch.NextbatchWarning, match="only"):
        rows = nextbatch.select(FRAME, Y, 80, among=range(50), where="a < 0.5", **taken)
    assert sorted(rows) == [index for index in range(24, 50) if X[index, 0] < 0.5]


def test_a_proposal_has_its_cost_and_a_reason_for_each_row_and_target():
    labels, costs = pd.DataFrame({"heat": Y, "cool": -Y}), 1 + 4 * X[:, 2]
    proposal = nextbatch.propose(X, labels, budget=12, costs=costs, seed=0)
    assert proposal.cost == pytest.approx(costs[list(proposal.indices)].sum())
    assert 7 < proposal.cost <= 12
    assert [set(reason.predicted) for reason in proposal.reasons] == [{"heat", "cool"}] * len(
        proposal.indices
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"size": None}, "Give a size"),
        ({"size": 0}, "size"),
        ({"size": 1.5}, "size"),
        ({"y": Y[:20]}, "NaN where it is not known"),
        ({"y": ["high"] * 80}, "must hold numbers"),
        ({"y": np.where(np.isnan(Y), np.inf, Y)}, "infinite"),
        ({"X": FRAME, "y": pd.Series(Y)}, "differ in their index"),
        ({"pending": [80]}, "80"),
        ({"pending": [1.5]}, "pending"),
        ({"strategy": "rtal"}, "Did you mean 'rt-al'"),
        ({"strategy": "rt-al", "leaves": "random"}, "no option 'leaves'"),
        ({"where": [{"column": "a"}]}, "a Condition"),
        ({"focus": 77}, "a pair"),
        ({"budget": 5}, "needs costs"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        nextbatch.select(**{"X": X, "y": Y, "size": 3, **arguments})


def test_an_exhausted_pool_has_its_code():
    with pytest.raises(nextbatch.ConflictError) as refusal:
        nextbatch.select(X[:20], Y[:20], 1)
    assert refusal.value.code == "pool_exhausted"


def test_the_package_the_client_and_the_command_line_load_no_model_and_no_server():
    code = "import sys, nextbatch, nextbatch.cli; nextbatch.Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "numba", "pandas", "flask", "celery", "redis"} & set(loaded)
