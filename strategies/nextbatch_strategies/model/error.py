"""How wrong the model is on the rows that have no label."""

import numpy as np
from scipy import special

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, no_progress
from nextbatch_strategies.model.blend import Blend, root_mean_square
from nextbatch_strategies.model.records import ErrorEstimate
from nextbatch_strategies.model.span import Span

LEVEL = 0.9
TRANSFER_SPREAD = 0.1
"""The relative error, beyond sampling, of carrying the calibration over to unlabeled rows."""
AUDIT_FOLDS = 4


def pool_error(blend: Blend, labeled: Matrix, unlabeled: Matrix) -> ErrorEstimate:
    """The error that the calibrated standard deviations promise for the unlabeled rows.

    A strategy picks rows that are hard and far from each other, so their held-out errors are
    larger than the pool's. Their standard deviations are larger for the same reasons, and only
    the ratio of the two is carried over. With no row left to predict, it is the held-out error.
    """
    count = len(blend.residuals)
    if len(unlabeled) == 0:
        return _estimate(root_mean_square(blend.residuals), count, _freedom(blend.residuals))
    sampling = (1 + count / len(unlabeled)) / _freedom(blend.calibration.scores)
    freedom = 1 / (sampling + 2 * TRANSFER_SPREAD**2)
    outside = Span.fit(labeled, unlabeled).outside(unlabeled)
    std = outside.widen(blend.predict(unlabeled)[1], blend.spread)
    return _estimate(root_mean_square(std), count, max(freedom, 1.0))


def audit_error(
    rows: Matrix, labels: Floats, audit: Indices, seed: int, progress: Progress = no_progress
) -> ErrorEstimate | None:
    """The error on the labels at the positions `audit`, by blends that have not seen them.

    Each blend lacks only a fold of the audit, so it is nearly as good as the one in use.
    """
    if len(audit) == 0 or len(labels) < 3:
        return None
    misses: list[Floats] = []
    for fold in np.array_split(audit, min(AUDIT_FOLDS, len(audit))):
        progress(len(misses) / AUDIT_FOLDS)
        blend = Blend.fit(np.delete(rows, fold, axis=0), np.delete(labels, fold), seed)
        misses.append(labels[fold] - blend.predict(rows[fold])[0])
    residuals = np.concatenate(misses)
    return _estimate(root_mean_square(residuals), len(audit), _freedom(residuals))


def _freedom(residuals: Floats) -> float:
    """How many normal residuals would fix the mean square as well as these do (Satterthwaite)."""
    squares = (residuals / (root_mean_square(residuals) or 1.0)) ** 2
    return 2 * len(squares) / max(float(squares.var()), 2.0)


def _estimate(rmse: float, labels: int, freedom: float) -> ErrorEstimate:
    quantiles = special.chdtri(freedom, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    lower, upper = rmse * np.sqrt(freedom / quantiles)
    return ErrorEstimate(rmse, float(lower), float(upper), labels)
