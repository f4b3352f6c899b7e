"""Every candidate's nearest chosen row, kept up to date as candidates are taken."""

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress
from nextbatch_strategies.blocks.compiled import compiled
from nextbatch_strategies.blocks.distances import nearest


class Assignment:
    """Three arrays with an entry for each candidate.

    `owners` numbers its nearest centre, `squares` is the squared distance to it (infinite while
    there is none), and `free` says that it has not been taken.
    """

    def __init__(
        self, points: Matrix, candidates: Indices, chosen: Indices, progress: Progress
    ) -> None:
        self._points, self._candidates, self._centres = points, candidates, len(chosen)
        self.owners, self.squares = nearest(points, points[chosen], progress, rows=candidates)
        self.free = np.ones(len(candidates), dtype=bool)

    def take(self, place: int) -> int:
        """Make the candidate at `place` a centre, and give its row."""
        row = int(self._candidates[place])
        _reassign(self._points, self._candidates, row, self._centres, self.owners, self.squares)
        self._centres += 1
        self.free[place] = False
        return row


@compiled
def _reassign(
    points: Matrix, candidates: Indices, centre: int, number: int, owners: Indices, squares: Floats
) -> None:
    for place in range(len(candidates)):
        row, square = candidates[place], np.float32(0)
        for column in range(points.shape[1]):
            difference = points[row, column] - points[centre, column]
            square += difference * difference
        if square < squares[place]:
            owners[place], squares[place] = number, square
