"""Ridge regression, alone and as a bootstrap committee."""

from dataclasses import dataclass

import numpy as np

from nextbatch_strategies.arrays import Floats, Matrix, Points, Progress, row_blocks

# Least squares in all but name. It has an answer when there are more features than labels.
_NEARLY_NO_PENALTY = 1e-6


@dataclass(frozen=True, eq=False)
class LinearModels:
    """`slopes` has a row, and `intercepts` an entry, for each model."""

    slopes: Floats
    intercepts: Floats

    def predict(self, points: Points) -> Floats:
        """A row for each model and a column for each point."""
        predictions = np.empty((len(self.slopes), len(points)))
        for block in row_blocks(*points.shape):
            predictions[:, block] = self.slopes @ points[block].astype(np.float64).T
        predictions += self.intercepts[:, None]
        return predictions


def fit_ridge(points: Matrix, labels: Floats, penalty: float = _NEARLY_NO_PENALTY) -> LinearModels:
    """One model, whose intercept is not penalised."""
    centre = points.mean(axis=0, dtype=np.float64)
    left, singular, right = np.linalg.svd(points - centre, full_matrices=False)
    slopes = (singular / (singular**2 + penalty) * ((labels - labels.mean()) @ left)) @ right
    return LinearModels(slopes[None], np.array([labels.mean() - centre @ slopes]))


def fit_bootstrap(
    points: Matrix, labels: Floats, members: int, rng: np.random.Generator, progress: Progress
) -> LinearModels:
    """Least squares on each of `members` bootstrap samples of the labels."""
    models = []
    for member in range(members):
        progress(member / members)
        drawn = rng.integers(len(labels), size=len(labels))
        models.append(fit_ridge(points[drawn], labels[drawn]))
    return LinearModels(
        np.concatenate([model.slopes for model in models]),
        np.concatenate([model.intercepts for model in models]),
    )
