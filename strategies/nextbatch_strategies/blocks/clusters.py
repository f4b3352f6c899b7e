"""k-means, and the refinement of one representative row for each cluster.

scikit-learn's k-means cannot be cancelled, leaves clusters empty when rows repeat, and sums in an
order that depends on its threads. A selection needs the opposite of all three.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Points, Progress, held, row_blocks
from nextbatch_strategies.blocks.distances import (
    most_central,
    nearest,
    squared_distances,
    squared_norms,
)
from nextbatch_strategies.blocks.leaves import members_of

_ITERATIONS = 30
_SWEEPS = 5


def k_means(
    points: Points,
    count: int,
    rng: np.random.Generator,
    progress: Progress,
    start: Floats | None = None,
) -> tuple[Indices, Floats]:
    """Each point's cluster, and the centres. None of the `count` clusters is empty.

    `start` holds some centres to begin with, and k-means++ draws the others.
    """
    points = points.astype(np.float64, copy=False)
    centres = _seeded(points, points[:0] if start is None else start, count, rng, progress)
    clusters = np.full(len(points), -1)
    for iteration in range(_ITERATIONS):
        previous = clusters
        clusters, squares = nearest(points, centres, held(progress, iteration / _ITERATIONS))
        _fill_empty(clusters, squares, count)
        if np.array_equal(clusters, previous):
            break
        sizes = np.bincount(clusters)
        averaging = csr_array((1 / sizes[clusters], clusters, np.arange(len(points) + 1)))
        centres = averaging.T @ points
    return clusters, centres


def split_rows(
    points: Matrix, rows: Indices, count: int, rng: np.random.Generator, progress: Progress
) -> list[Indices]:
    """`rows`, as `count` k-means clusters."""
    if count == 1:
        return [rows]
    return members_of(rows, k_means(points[rows], count, rng, progress)[0], count)


def representatives(
    points: Matrix, clusters: Sequence[Indices], chosen: Indices, progress: Progress
) -> Indices:
    """A row of each cluster that is near its fellows and far from all other picks and `chosen`.

    These are Equations 8 to 10 of Jose et al. (2023), starting from each cluster's central row.
    """
    check = held(progress, 0.0)
    members = [points[cluster].astype(np.float64) for cluster in clusters]
    remoteness = [_mean_distances(rows, check) for rows in members]
    known = points[chosen].astype(np.float64)
    to_chosen = [nearest(rows, known, check)[1] for rows in members]
    picks = np.array([most_central(points, cluster) for cluster in clusters])
    for sweep in range(_SWEEPS):
        before = picks.copy()
        for place, cluster in enumerate(clusters):
            progress((sweep + place / len(clusters)) / _SWEEPS)
            to_picks = nearest(members[place], points[np.delete(picks, place)])[1]
            diversity = np.sqrt(np.minimum(to_chosen[place], to_picks))
            diversity[np.isinf(diversity)] = 0  # A lone pick has no row to keep away from.
            picks[place] = cluster[np.argmax(diversity - remoteness[place])]
        if np.array_equal(picks, before):
            break
    return picks


def _mean_distances(rows: Floats, check: Progress) -> Floats:
    totals = np.empty(len(rows))
    for block in row_blocks(len(rows), len(rows)):
        check(0.0)
        totals[block] = np.sqrt(squared_distances(rows[block], rows)).sum(axis=1)
    return totals / max(len(rows) - 1, 1)


def _seeded(
    points: Floats, start: Floats, count: int, rng: np.random.Generator, progress: Progress
) -> Floats:
    """Greedy k-means++: of a few rows drawn by squared distance, keep the one that helps most."""
    centres = list(start) if len(start) else [points[rng.integers(len(points))]]
    squares, norms = nearest(points, np.array(centres))[1], squared_norms(points)
    while len(centres) < count:
        progress(0.0)
        totals = np.cumsum(squares)
        drawn = np.searchsorted(totals, rng.random(2 + int(np.log(count))) * totals[-1])
        trials = (norms[drawn, None] + norms - 2 * (points[drawn] @ points.T)).clip(0, squares)
        best = trials.sum(axis=1).argmin()
        squares = trials[best]
        centres.append(points[drawn[best]])
    return np.array(centres)


def _fill_empty(clusters: Indices, squares: Floats, count: int) -> None:
    """Move the worst-served points that are not alone in their cluster into the empty ones."""
    sizes = np.bincount(clusters, minlength=count)
    if not (empty := np.flatnonzero(sizes == 0).tolist()):
        return
    for point in np.argsort(-squares, kind="stable"):
        if sizes[clusters[point]] > 1:
            sizes[clusters[point]] -= 1
            clusters[point] = empty.pop()
            if not empty:
                return
