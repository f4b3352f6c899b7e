"""Exact farthest-first search that computes few distances.

A row's distance to its nearest centre only shrinks as centres are added, so the least distance
found so far is an upper bound. A row is compared with further centres only while that bound could
still win, and never again with those that it has met.
"""

import numpy as np
from numpy.typing import NDArray

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, held, no_progress
from nextbatch_strategies.blocks.compiled import compiled
from nextbatch_strategies.blocks.distances import most_central, nearest

_NONE = np.empty(0)
# The winning score falls from pick to pick. A bound that is pushed well under it while its row is
# in the cache need not be fetched again soon.
_MARGIN = 0.8
_ROWS_PER_PROBE = 64
_MOST_PROBES = 256
_PAIRS_PER_STEP = 2**26  # Bounds the time between two chances to cancel.


class FarthestSearch:
    """Takes, one by one, the candidate whose squared distance to its nearest centre is largest.

    The centres are `chosen` and the candidates taken so far. Ties go to the earlier candidate.
    Squared distances are capped at `ceiling`. With `values`, one for each of `points`, each is
    first multiplied by the squared difference of the two rows' values.
    """

    def __init__(
        self,
        points: Matrix,
        candidates: Indices,
        chosen: Indices,
        *,
        ceiling: float = np.inf,
        values: Floats = _NONE,
    ) -> None:
        self._points, self._values = points, values
        self._candidates, self._centres = candidates, _likeliest_first(points, candidates, chosen)
        self._bounds = np.full(len(candidates), ceiling)
        self._compared = np.zeros(len(candidates), dtype=np.int32)

    def take(self, weights: Floats = _NONE, check: Progress = no_progress) -> int:
        """The next row. `weights`, above 0 and one for each candidate, multiply the squares."""
        best, best_score = 0, -1.0
        step = max(_PAIRS_PER_STEP // (len(self._centres) + 1), 1)
        for start in range(0, len(self._candidates), step):
            check(0.0)
            span = slice(start, start + step)
            place, score = _scan(
                self._points,
                self._values,
                self._centres,
                self._candidates[span],
                weights[span],
                self._bounds[span],
                self._compared[span],
                best_score,
            )
            if score > best_score:
                best, best_score = start + place, score
        self._bounds[best] = -np.inf
        self._centres = np.append(self._centres, self._candidates[best])
        return int(self._candidates[best])

    def take_many(self, count: int, progress: Progress, weights: Floats = _NONE) -> Indices:
        picks = np.empty(count, dtype=np.intp)
        for done in range(count):
            picks[done] = self.take(weights, held(progress, done / count))
        return picks


def farthest_first(
    points: Matrix,
    candidates: Indices,
    chosen: Indices,
    count: int,
    progress: Progress = no_progress,
) -> Indices:
    """`count` candidates, each the farthest from those before, or else the central one."""
    if len(chosen):
        return FarthestSearch(points, candidates, chosen).take_many(count, progress)
    first = np.array([most_central(points, candidates)])
    rest = farthest_first(points, candidates[candidates != first], first, count - 1, progress)
    return np.concatenate([first, rest])


def _likeliest_first(points: Matrix, candidates: Indices, centres: Indices) -> Indices:
    """`centres` by how often each is the nearest to a few candidates, so that bounds fall early."""
    if len(candidates) <= _ROWS_PER_PROBE or not len(centres):
        return centres
    probes = candidates[:: max(_ROWS_PER_PROBE, len(candidates) // _MOST_PROBES)]
    wins = np.bincount(nearest(points[probes], points[centres])[0], minlength=len(centres))
    return centres[np.argsort(-wins, kind="stable")]


@compiled
def _scan(
    points: Matrix,
    values: Floats,
    centres: Indices,
    candidates: Indices,
    weights: Floats,
    bounds: Floats,
    compared: NDArray[np.int32],
    best_score: float,
) -> tuple[int, float]:
    """The place and score of the best candidate, if it beats `best_score`."""
    best, last = 0, len(centres) - 1
    for place in range(len(candidates)):
        weight = weights[place] if len(weights) else 1.0
        bound = bounds[place]
        if bound * weight <= best_score:
            continue
        row, done = candidates[place], compared[place]
        while done < len(centres) and bound * weight > _MARGIN * best_score:
            # Four centres share one pass along the row. The last stands in for missing ones.
            a, b = centres[done], centres[min(done + 1, last)]
            c, d = centres[min(done + 2, last)], centres[min(done + 3, last)]
            to_a = to_b = to_c = to_d = np.float32(0)
            for column in range(points.shape[1]):
                cell = points[row, column]
                to_a += np.square(cell - points[a, column])
                to_b += np.square(cell - points[b, column])
                to_c += np.square(cell - points[c, column])
                to_d += np.square(cell - points[d, column])
            for centre, square in ((a, to_a), (b, to_b), (c, to_c), (d, to_d)):
                factor = (values[row] - values[centre]) ** 2 if len(values) else 1.0
                bound = min(bound, square * factor)
            done = min(done + 4, len(centres))
        bounds[place], compared[place] = bound, done
        if bound * weight > best_score:
            best, best_score = place, bound * weight
    return best, best_score
