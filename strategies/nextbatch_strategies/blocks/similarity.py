"""EGAL's similarity of two rows, and the density that follows from it."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, row_blocks
from nextbatch_strategies.blocks.distances import squared_distances, squared_norms
from nextbatch_strategies.features import Features, Scale

Similarity: TypeAlias = Literal["euclidean", "cosine"]


@dataclass(frozen=True, eq=False)
class SimilaritySpace:
    """Points whose similarity falls as their Euclidean distance grows, whichever its kind.

    `euclidean` is 1 - distance / diagonal, where the diagonal is that of the box around the pool:
    the root of the number of features after min-max scaling. `cosine` is 1 - distance² / 2 between
    rows of length 1.
    """

    points: Matrix
    kind: Similarity
    diagonal: float

    @classmethod
    def of(cls, features: Features, kind: Similarity, scale: Scale) -> Self:
        points = features.scaled(scale)
        if kind == "euclidean":
            return cls(points, kind, float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0)
        lengths = np.sqrt(squared_norms(points)).astype(np.float32)[:, None]
        # The scaled points are this method's own copy, unless they are the shared standard ones.
        out = None if points is features.standard else points
        return cls(np.divide(points, np.where(lengths > 0, lengths, 1), out=out), kind, 2.0)

    def density(self, rows: Indices, among: Indices, alpha: float, progress: Progress) -> Floats:
        """For each of `rows`, the sum of its similarities of at least `alpha` to `among`."""
        others = self.points[among].astype(np.float64)
        density = np.empty(len(rows))
        for block in row_blocks(len(rows), len(among), cells=2**20):
            progress(block.start / len(rows))
            squares = squared_distances(self.points[rows[block]], others)
            apart = np.sqrt(squares) / self.diagonal if self.kind == "euclidean" else squares / 2
            density[block] = ((1 - apart) * (apart <= 1 - alpha)).sum(axis=1)
        return density
