"""Greedy facility location under the L1 distance, in memory linear in the rows."""

import heapq

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress
from nextbatch_strategies.blocks.compiled import compiled


def locate_facilities(points: Matrix, existing: Matrix, count: int, progress: Progress) -> Indices:
    """`count` points, each lowering the sum of all points' distances to a facility the most.

    A point's gain only shrinks as facilities are added. So stale gains wait in a heap as upper
    bounds, and a fresh one that reaches the top is the true maximum (Minoux 1978).
    """
    by_column = np.ascontiguousarray(points.T)
    scratch = np.empty(len(points), dtype=np.float32)

    def distances(point: Matrix) -> Matrix:
        _distances(by_column, point, scratch)
        return scratch

    # No two points are farther apart than this, which makes the first of all facilities the medoid.
    diameter = np.ptp(points, axis=0).sum(dtype=np.float64)
    served = np.full(len(points), np.inf if len(existing) else diameter)
    for facility in existing:
        progress(0.0)
        np.minimum(served, distances(facility), out=served)

    picks: list[int] = []
    heap = [(-np.inf, point, -1) for point in range(len(points))]
    while len(picks) < count:
        progress(len(picks) / count)
        _, point, freshness = heapq.heappop(heap)
        if freshness == len(picks):
            picks.append(point)
            np.minimum(served, distances(points[point]), out=served)
        else:
            heapq.heappush(heap, (-_gain(served, distances(points[point])), point, len(picks)))
    return np.array(picks)


@compiled
def _distances(by_column: Matrix, point: Matrix, distances: Matrix) -> None:
    distances[:] = 0
    for column in range(len(point)):
        value = point[column]
        for row in range(len(distances)):
            distances[row] += abs(by_column[column, row] - value)


@compiled
def _gain(served: Floats, distances: Matrix) -> float:
    gain = 0.0
    for row in range(len(served)):
        gain += max(served[row] - distances[row], 0.0)
    return gain
