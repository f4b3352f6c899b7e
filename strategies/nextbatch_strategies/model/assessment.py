"""Everything that the labels say about the model of one target."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from nextbatch_strategies.arrays import (
    Floats,
    Indices,
    Matrix,
    Progress,
    no_progress,
    no_rows,
    part,
)
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.features import Features
from nextbatch_strategies.model import advice, curve
from nextbatch_strategies.model.blend import LARGEST_LABEL, Blend, root_mean_square
from nextbatch_strategies.model.calibration import check_coverage
from nextbatch_strategies.model.error import audit_error, pool_error
from nextbatch_strategies.model.importance import importances
from nextbatch_strategies.model.records import Assessment, HeldOut, NoModel
from nextbatch_strategies.model.span import Outside, Span
from nextbatch_strategies.model.wild import doubtful, fit_without_wild

MOST_LABELS = 20_000
MOST_HELD_OUT = 1000
SAMPLE_ROWS = 2000
MOST_NAMED = 10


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
    """Fit a model to one target, judge it, and predict.

    `labels` and `rounds` have an entry for each row of the pool: its label or NaN, and the round
    in which it was labeled, 0 being the upload. `sources` names the user's column behind each
    feature. `audit` lists labeled rows that were drawn at random.

    The array has the columns predicted, std, lower and upper, for the pool or else for
    `new_rows`, which are on the scale of `features.standard`. It is None without a model.
    """
    _check(target_error, coverage)
    pool = features.standard
    rounds = np.zeros(len(pool), dtype=np.intp) if rounds is None else rounds
    shuffled = np.random.default_rng(seed).permutation(len(pool))
    blank = np.isnan(labels[shuffled])
    labeled, unlabeled = shuffled[~blank], shuffled[blank]
    known = labeled[:MOST_LABELS]
    if reason := _why_no_model(labels[known]):
        why = advice.without_model(reason, target_error)
        return Assessment(len(labeled), False, reason, why, coverage), None

    known = known[np.argsort(rounds[known], kind="stable")]
    bounded = labels.clip(-LARGEST_LABEL, LARGEST_LABEL)
    progress(0.0)
    blend, kept = fit_without_wild(pool[known], bounded[known], seed)
    known, wild = known[kept], np.sort(known[~kept])
    doubted = np.sort(known[doubtful(blend, bounded[known])])
    progress(0.15)

    sample, unlabeled_rows = shuffled[:SAMPLE_ROWS], pool[unlabeled[:SAMPLE_ROWS]]
    span = Span.fit(pool[known], unlabeled_rows)
    error = pool_error(blend, pool[known], unlabeled_rows)
    audited = np.flatnonzero(np.isin(known, no_rows() if audit is None else audit))
    audit_figure = audit_error(
        pool[known], bounded[known], audited, seed, part(progress, 0.15, 0.3)
    )
    stages = curve.earlier_stages(rounds[known])
    points = curve.replay(pool, bounded, known, stages, sample, seed, part(progress, 0.3, 0.6))
    last_round = int(rounds[labeled].max())
    assessment = Assessment(
        labels=len(labeled),
        has_model=True,
        reason=None,
        advice=advice.advise(
            error,
            audit_figure,
            decay=advice.error_decay(blend, unlabeled_rows),
            batch_size=advice.usual_batch(rounds[labeled]),
            unlabeled=len(unlabeled),
            wild=len(wild),
            doubtful=len(doubted),
            outside=span.outside(unlabeled_rows).share,
            target_error=target_error,
        ),
        coverage=coverage,
        error=error,
        cross_validation_error=root_mean_square(blend.residuals),
        audit_error=audit_figure,
        learning_curve=(*points, curve.curve_point(last_round, error)),
        importances=importances(blend, pool[sample], sources, part(progress, 0.6, 0.7)),
        held_out=_held_out(blend, known, bounded),
        wild_rows=tuple(wild.tolist()),
    )
    rows = pool if new_rows is None else new_rows
    mean, std = blend.predict(rows, part(progress, 0.7, 1.0))
    outside = span.outside(rows)
    std = outside.widen(std, blend.spread)
    reach = blend.calibration.reach(coverage) * std
    warnings = (
        *_on_labels(labels, wild, doubted),
        *_on_span(outside, sources, "the pool's rows" if new_rows is None else "the new rows"),
        *_on_model(assessment, blend),
    )
    progress(1.0)
    return (
        replace(assessment, warnings=warnings),
        np.column_stack([mean, std, mean - reach, mean + reach]),
    )


def _check(target_error: float | None, coverage: float) -> None:
    check_coverage(coverage)
    if target_error is not None and not 0 < target_error < np.inf:
        raise InvalidInputError(
            "invalid_target_error",
            f"The target error is {target_error}. Give a number above 0, in the target's units.",
        )


def _why_no_model(labels: Floats) -> NoModel | None:
    if len(labels) < 2:
        return NoModel.ONE_LABEL if len(labels) else NoModel.NO_LABELS
    return NoModel.EQUAL_LABELS if labels.min() == labels.max() else None


def _held_out(blend: Blend, known: Indices, labels: Floats) -> tuple[HeldOut, ...]:
    evenly = np.linspace(0, len(known) - 1, min(len(known), MOST_HELD_OUT)).round().astype(np.intp)
    shown = np.argsort(known)[evenly]
    return tuple(
        HeldOut(int(row), float(labels[row]), float(labels[row] - residual))
        for row, residual in zip(known[shown], blend.residuals[shown], strict=True)
    )


def _listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(str, names[:MOST_NAMED])) + more


def _on_labels(labels: Floats, wild: Indices, doubted: Indices) -> Iterator[str]:
    for label in dict.fromkeys(labels[wild]):
        rows = _listed(wild[labels[wild] == label].tolist())
        yield (
            f"The label {label:.6g} at index {rows} is far from what the other labels "
            "predict, so the model and its errors leave it out. Correct it if it is a mistake. "
            "If the target spans orders of magnitude, label with its logarithm."
        )
    if len(doubted):
        named = _listed([f"{labels[row]:.6g} at index {row}" for row in doubted])
        yield (
            f"Most of the error comes from labels that stand far out from the rest: {named}. "
            "The model keeps them, as they may be real. Correct any that is a mistake. "
            "If the target spans orders of magnitude, label with its logarithm."
        )


def _on_span(outside: Outside, sources: Sequence[str], rows: str) -> Iterator[str]:
    if outside.share:
        columns = dict.fromkeys(map(repr, compress(sources, outside.features)))
        yield (
            f"The labels do not span {_listed(list(columns))}: far outside the labeled range lie "
            f"{np.count_nonzero(outside.gaps):,} of {rows}. Their predictions are guesses, with "
            "wider intervals, until some rows like them have labels."
        )


def _on_model(assessment: Assessment, blend: Blend) -> Iterator[str]:
    if assessment.labels > MOST_LABELS:
        yield f"The model uses a random {MOST_LABELS:,} of the {assessment.labels:,} labels."
    if len(blend.residuals) < advice.LEAST_LABELS:
        yield (
            f"With fewer than {advice.LEAST_LABELS} labels, the intervals, the error and the "
            "importances are rough."
        )
    elif root_mean_square(blend.residuals) > 0.95 * blend.spread:
        yield (
            "The model predicts hardly better than the mean of the labels, so its importances mean "
            "little. A pattern may still show with many more labels, or with other features."
        )
    error, audit = assessment.error, assessment.audit_error
    if error and audit and (audit.lower > error.upper or audit.upper < error.lower):
        yield (
            f"The audit's error, {audit.rmse:.3g}, disagrees with the estimate, {error.rmse:.3g}. "
            "Only the audit's rows are a fair sample, and a larger audit would settle it."
        )
