"""The members, weighted and calibrated by how they predict labels that they have not seen."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from nextbatch_strategies.arrays import Floats, Indices, Progress, no_progress
from nextbatch_strategies.model.calibration import Calibration
from nextbatch_strategies.model.members import Members
from nextbatch_strategies.model.scaling import Scaling

CELLS_PER_BLOCK = 2**18
LARGEST_LABEL = 1e290
"""Callers cut labels off here, as sums would overflow. Only a marker for failure is so large."""
LEAST_DISTINCT = 10
"""Fewer distinct rows are too few to calibrate on, so their replicates stay apart."""
LEAST_REPEATS = 10
"""With fewer repeated measurements, their scatter is known too roughly to count in full."""


@dataclass(frozen=True, eq=False)
class Blend:
    """`residuals` are the labels minus their held-out predictions, in the labels' units.

    Each member's vote is held within `bounds`, so that an outlying row gets no wild prediction.
    Replicates, which are rows with the same features, are fitted and held out as one row.
    No variance is below `scatter`, which is that among replicates.
    """

    scaling: Scaling
    centre: float
    spread: float
    bounds: tuple[float, float]
    members: Members
    weights: Floats
    calibration: Calibration
    residuals: Floats
    scatter: float

    @classmethod
    def fit(cls, raw: NDArray[Any], labels: Floats, seed: int) -> Self:
        """Fit to two labels or more. `raw` may have any scale, and NaN for a blank."""
        generator = np.random.default_rng(seed)
        scaling = Scaling.fit(raw)
        varied = labels.min() < labels.max()
        centre = float(labels.mean() if varied else labels[0])
        spread = root_mean_square(labels - centre) if varied else abs(centre) or 1.0
        standard = (labels - centre) / spread
        # The fewer the labels, the more of the target's range they have missed.
        margin = (0.1 + 3 / len(labels)) * np.ptp(standard)
        bounds = (float(standard.min() - margin), float(standard.max() + margin))

        rows = scaling.transform(raw)
        first, group = _replicates(rows)
        rows, means = rows[first], np.bincount(group, standard) / np.bincount(group)
        members = Members.fit(rows, means, generator)
        held_out = members.held_out()
        misses = means - held_out.values.clip(*bounds)
        weights = _weigh(misses, generator)
        within = standard - means[group]
        scatter = float(within @ within) / max(len(labels) - len(rows), LEAST_REPEATS)
        residuals = (weights @ misses)[group] + within
        # Equal labels say nothing of the error, so it is taken to be as large as they are.
        errors = residuals if varied else np.ones(len(labels))
        # Intervals are for one measurement, which is noisier than the mean of its replicates.
        calibration = Calibration.fit(rows, held_out, errors[first], generator)
        return cls(
            scaling,
            centre,
            spread,
            bounds,
            members,
            weights,
            calibration,
            residuals * spread,
            scatter,
        )

    def predict(self, raw: NDArray[Any], progress: Progress = no_progress) -> tuple[Floats, Floats]:
        """The mean and the standard deviation for each row, worked out in blocks."""
        mean, variance = np.empty((2, len(raw)))
        widest = max(raw.shape[1], len(self.members.rough.landmarks), 128)
        size = max(CELLS_PER_BLOCK // widest, 256)
        for start in range(0, len(raw), size):
            progress(start / len(raw))
            block = slice(start, start + size)
            rows = self.scaling.transform(raw[block])
            votes = self.members.vote(rows)
            mean[block] = self.weights @ votes.values.clip(*self.bounds)
            # Where most members would go past the bounds, the truth may well lie there.
            middle = np.median(votes.values, axis=0)
            overshoot = middle - middle.clip(*self.bounds)
            variance[block] = self.calibration.variance(rows, votes) + overshoot**2
        return self.centre + self.spread * mean, self.spread * np.sqrt(
            variance.clip(min=self.scatter)
        )


def root_mean_square(values: Floats) -> float:
    """Without squaring, so that labels of any magnitude neither overflow nor vanish."""
    return float(linalg.norm(values) / np.sqrt(len(values)))


def _replicates(rows: Floats) -> tuple[Indices, Indices]:
    """The position of the first of each group of identical rows, in order, and each row's group."""
    _, first, group = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    if len(first) < LEAST_DISTINCT:
        return np.arange(len(rows)), np.arange(len(rows))
    return np.unique(first[group.ravel()], return_inverse=True)


def _weigh(misses: Floats, generator: np.random.Generator) -> Floats:
    """The posterior mean of weights that sum to 1, if held-out errors follow a Laplace law.

    Absolute errors keep one bad miss from deciding, and averaging keeps the weights near equal
    until the labels tell the members apart. It is worked out on draws from the prior.
    """
    members, count = misses.shape
    draws = np.vstack([np.eye(members), generator.dirichlet(np.full(members, 0.7), 1000)])
    losses = [np.abs(part @ misses).mean(axis=1) for part in np.array_split(draws, 16)]
    weights: Floats = special.softmax(-count * np.log(np.concatenate(losses) + 1e-12)) @ draws
    return weights
