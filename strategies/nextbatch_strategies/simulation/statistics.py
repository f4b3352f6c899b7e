"""The tests and measures by which strategies are compared. Lower scores are better."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from nextbatch_strategies.arrays import Floats

LEVEL = 0.05
ROUNDING = 1e-9
"""Scores that differ by less than this share are equal."""


def half_width(values: Floats) -> float:
    """Half the confidence interval of the mean, by Student's t. One value has none."""
    if len(values) < 2:
        return 0.0
    error = values.std(ddof=1) / math.sqrt(len(values))
    return float(stats.t.isf(LEVEL / 2, len(values) - 1) * error)


def differences(ours: Floats, theirs: Floats) -> Floats:
    return np.where(np.isclose(ours, theirs, rtol=ROUNDING, atol=0), 0.0, ours - theirs)


def paired_p(gaps: Floats) -> float | None:
    """The two-sided p of a t-test that the paired differences have a mean of 0."""
    if len(gaps) < 2:
        return None
    error = gaps.std(ddof=1) / math.sqrt(len(gaps))
    if error == 0:
        return float(gaps[0] == 0)
    return float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def labels_to_reach(sizes: Sequence[int], errors: Sequence[float], goal: float) -> int | None:
    """The labels from which a curve stays at or below `goal`, interpolated between its points."""
    above = [point for point, error in enumerate(errors) if error > goal * (1 + ROUNDING)]
    if not above:
        return sizes[0]
    last = above[-1]
    if last == len(sizes) - 1:
        return None
    way = min(1.0, (errors[last] - goal) / (errors[last] - errors[last + 1])) * (1 - ROUNDING)
    return sizes[last] + math.ceil(way * (sizes[last + 1] - sizes[last]))


def aligned_ranks_test(scores: Floats) -> tuple[float, float]:
    """Friedman's aligned-ranks statistic and its p, for a row of `scores` per data set.

    As in O'Neill 2015, a score is aligned by dividing it by its row's mean, so units drop out.
    """
    strategies = scores.shape[1]
    means = scores.mean(axis=1, keepdims=True)
    aligned = np.divide(scores, means, out=np.ones_like(scores), where=means > 0)
    ranks = stats.rankdata(aligned).reshape(scores.shape)
    within = ranks - ranks.mean(axis=1, keepdims=True)
    if not within.any():
        return 0.0, 1.0
    statistic = float((strategies - 1) * (within.sum(axis=0) ** 2).sum() / (within**2).sum())
    return statistic, float(stats.chi2.sf(statistic, strategies - 1))


def mean_ranks(scores: Floats) -> Floats:
    """Each strategy's rank within a data set, averaged over the data sets. The best is 1."""
    return np.asarray(stats.rankdata(scores, axis=1).mean(axis=0))


def nemenyi(scores: Floats) -> tuple[Floats, float]:
    """The p of each pair of strategies, and the least gap in mean rank that is significant."""
    datasets, strategies = scores.shape
    ranks = mean_ranks(scores)
    unit = math.sqrt(strategies * (strategies + 1) / (12 * datasets))
    spread = stats.studentized_range(strategies, np.inf)
    return spread.sf(np.abs(ranks[:, None] - ranks) / unit), float(spread.isf(LEVEL) * unit)
