"""Everything that the labels say about the model of one target."""

from collections.abc import Sequence

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Matrix, Progress, no_progress
from nextbatch_strategies.features import Features
from nextbatch_strategies.model import advice
from nextbatch_strategies.model.blend import Blend
from nextbatch_strategies.model.importance import importances
from nextbatch_strategies.model.records import (
    Assessment,
    CurvePoint,
    ErrorEstimate,
    HeldOut,
    NoModel,
)


def _estimate(rmse: float, count: int) -> ErrorEstimate:
    factor = float(np.exp(1.645 / np.sqrt(count)))
    return ErrorEstimate(rmse, rmse / factor, rmse * factor, count)


def assess(
    features: Features,
    labels: Floats,
    *,
    sources: Sequence[str],
    rounds: Indices | None = None,
    audit: Indices | None = None,
    target_error: float | None = None,
    coverage: float = 0.9,
    new_rows: Matrix | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> tuple[Assessment, Floats | None]:
    known = np.flatnonzero(~np.isnan(labels))
    if len(np.unique(labels[known])) < 2:
        reason = list(NoModel)[min(len(known), 2)]
        why = advice.without_model(reason, target_error)
        return Assessment(len(known), False, reason, why, coverage), None
    pool = features.standard
    generator = np.random.default_rng(seed)
    sample = pool[generator.permutation(len(pool))[:2000]]
    blend = Blend.fit(pool[known], labels[known], seed)
    error = _estimate(float(np.sqrt(np.mean(blend.predict(sample)[1] ** 2))), len(known))
    curve = (CurvePoint(None, len(known), error.rmse, error.lower, error.upper),)
    mean, std = blend.predict(pool if new_rows is None else new_rows)
    reach = blend.reach(coverage) * std
    audited = blend.residuals[np.isin(known, [] if audit is None else audit)]
    progress(1.0)
    return Assessment(
        len(known),
        True,
        None,
        advice.advise(error, curve, 20, target_error),
        coverage,
        error,
        float(np.sqrt(np.mean(blend.residuals**2))),
        _estimate(float(np.sqrt(np.mean(audited**2))), len(audited)) if len(audited) else None,
        importances(blend, sample, sources),
        curve,
        tuple(
            HeldOut(int(row), float(labels[row]), float(labels[row] - residual))
            for row, residual in zip(known[:1000], blend.residuals, strict=False)
        ),
    ), np.column_stack([mean, std, mean - reach, mean + reach])
