"""The methods that rest on distances, against a few slow lines from each one's formula."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from nextbatch_strategies.blocks import farthest
from tests.strategies.pools import clusters, first_labels, gaussian, greedy, minmax, pick, standard

RAW = gaussian() * [1, 2, 5, 0.5]
LABELS = first_labels(RAW, 10)
PENDING = [10, 11]
CHOSEN = range(12)


def farthest_rows(apart, chosen, count):
    return greedy(len(apart), chosen, count, lambda row, chosen: apart[row, chosen].min())


@pytest.mark.parametrize(
    ("scale", "points"), [("standard", standard(RAW)), ("minmax", minmax(RAW)), ("none", RAW)]
)
def test_gsx_starts_at_the_centre_and_then_takes_the_farthest_row(scale, points):
    first = np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()
    expected = [first, *farthest_rows(cdist(points, points), [first], 29)]
    assert pick("gsx", RAW, size=30, scale=scale) == expected


def test_gsx_is_exact_when_it_scans_in_steps(monkeypatch):
    monkeypatch.setattr(farthest, "_PAIRS_PER_STEP", 200)
    expected = farthest_rows(cdist(standard(RAW), standard(RAW)), CHOSEN, 30)
    assert pick("gsx", RAW, LABELS, 30, pending=PENDING) == expected


@pytest.mark.parametrize("columns", [2, 50])
def test_gsx_is_exact_on_a_pool_where_most_distances_are_skipped(columns):
    raw = gaussian(5000, columns) + 4 * gaussian(10, columns, seed=1)[np.arange(5000) % 10]
    points, expected = standard(raw), []
    nearest = cdist(points, points[:50]).min(axis=1)
    for _ in range(40):
        expected.append(nearest.argmax())
        nearest = np.minimum(nearest, cdist(points, points[expected[-1:]])[:, 0])
    assert pick("gsx", raw, size=40, pending=range(50)) == expected


def test_gsx_is_exact_within_tight_distant_clusters():
    raw, _ = clusters(4, spread=0.001)
    expected = farthest_rows(cdist(standard(raw), standard(raw)), [0], 20)
    assert pick("gsx", raw, size=20, pending=[0]) == expected


def test_gsx_takes_copies_last_and_in_the_order_of_the_pool():
    raw = np.array([[0.0], [5], [0], [5], [1], [1]])
    assert pick("gsx", raw, size=5, pending=[0]) == [1, 4, 2, 3, 5]


@pytest.mark.parametrize("strategy", ["gsy", "igs"])
def test_greedy_sampling_in_labels_equals_refitting_after_each_pick(strategy):
    points, known = standard(RAW), dict(enumerate(LABELS[:10]))
    apart = cdist(points, points) if strategy == "igs" else np.ones((80, 80))
    for step in range(12):
        predicted = Ridge(0.1).fit(points[list(known)], list(known.values())).predict(points)
        gaps = (np.abs(predicted[:, None] - list(known.values())) * apart[:, list(known)]).min(1)
        gaps[list(known)] = -1
        row = PENDING[step] if step < 2 else gaps.argmax()
        known[row] = predicted[row]
    assert pick(strategy, RAW, LABELS, 10, pending=PENDING) == list(known)[12:]


@pytest.mark.parametrize("pending", [[], [3, 4, 5]])
def test_graph_equals_plain_greedy_facility_location(pending):
    apart = cdist(standard(RAW), standard(RAW), "cityblock")
    expected = greedy(80, pending, 8, lambda row, chosen: -apart[[row, *chosen]].min(axis=0).sum())
    assert pick("graph", RAW, size=8, pending=pending) == expected


def test_lcmd_takes_the_farthest_row_of_the_largest_cluster():
    squares = cdist(standard(RAW), standard(RAW), "sqeuclidean")

    def score(row, chosen):
        owners, nearest = squares[chosen].argmin(axis=0), squares[chosen].min(axis=0)
        return nearest[owners == owners[row]].sum(), nearest[row]

    picked = pick("lcmd", RAW, LABELS, 15, pending=PENDING, space="inputs")
    assert picked == greedy(80, CHOSEN, 15, score)


def slow_egal(similar, chosen, size, alpha, omega, prune):
    density = np.where(similar >= alpha, similar, 0).sum(axis=1)
    picks, candidates = [] if chosen else [density.argmax()], []
    while len(picks) < size:
        taken = [*chosen, *picks]
        if prune or not candidates:
            free = sorted(set(range(80)) - set(taken), key=lambda row: similar[row, taken].max())
            candidates = free[: max(round(omega * len(free)), 1)]
        picks.append(max(candidates, key=lambda row: density[row]))
        candidates.remove(picks[-1])
    return picks


@pytest.mark.parametrize("pending", [[], [3, 4, 5]])
@pytest.mark.parametrize("similarity", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("strategy", "options", "alpha", "omega", "prune"),
    [
        ("egal", {}, 0.75, 0.25, False),
        ("egal", {"alpha": 0.6, "omega": 0.1}, 0.6, 0.1, False),
        ("egal", {"prune": True}, 0.75, 0.25, True),
        ("egal", {"omega": 0}, 0.75, 0, False),
        ("diversity", {}, 0.75, 0, False),
        ("density", {}, 0.75, 1, False),
    ],
)
def test_egal_takes_the_densest_of_the_most_diverse_rows(
    strategy, options, alpha, omega, prune, similarity, pending
):
    apart = cdist(minmax(RAW), minmax(RAW), similarity)
    similar = 1 - apart / (np.sqrt(4) if similarity == "euclidean" else 1)
    picked = pick(strategy, RAW, size=15, pending=pending, similarity=similarity, **options)
    assert picked == slow_egal(similar, pending, 15, alpha, omega, prune)
