"""From a score for each row to a batch that is not near-copies of the best one.

Once a row is labeled, models agree on it and on the rows around it. So a score is discounted by
min(1, d² / reach²): d is the distance to the nearest row that is picked, pending or failed, and
reach² is the mean squared distance from a candidate to its nearest labeled row. With no such row
there is no discount, so a batch of one is the published method's.
"""

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix
from nextbatch_strategies.blocks.distances import nearest
from nextbatch_strategies.blocks.farthest import FarthestSearch
from nextbatch_strategies.problem import Problem

_ROWS_FOR_REACH = 1_000
_LEAST_SCORE = 1e-30  # Rows that all score 0 are then told apart by their distances.


def discounting_search(problem: Problem, points: Matrix) -> FarthestSearch:
    """A search that discounts the scores which it is given as weights."""
    spaced = problem.candidates[:: 1 + len(problem.candidates) // _ROWS_FOR_REACH]
    reach = float(nearest(points[spaced], points[problem.labeled])[1].mean()) or 1.0
    return FarthestSearch(points, problem.candidates, problem.awaited, ceiling=reach)


def as_weights(scores: Floats) -> Floats:
    return np.maximum(scores, _LEAST_SCORE)


def top(rows: Indices, scores: Floats, count: int) -> Indices:
    """The `count` rows with the highest scores, best first. Ties go to the earlier row."""
    contenders = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return rows[contenders[np.argsort(-scores[contenders], kind="stable")[:count]]]
