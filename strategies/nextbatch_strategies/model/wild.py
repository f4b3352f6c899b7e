"""Finding the rare label that is so far off that it would spoil the model for all other rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from nextbatch_strategies.arrays import Floats, Indices, Mask
from nextbatch_strategies.model.blend import Blend, root_mean_square

LEAST_LABELS = 6
SUSPECT_SHARE = 0.1
"""A suspect causes at least this share of the squared held-out error."""
WILD_DEVIATIONS = 10.0
WILD_SPREADS = 2.0
PEAK_RANGES = 5.0
PASSES = 3
MARKER_SPREADS = 10.0
MOST_MARKED = 1 / 3
DOUBTFUL_SPREADS = 5.0


def fit_without_wild(raw: NDArray[Any], labels: Floats, seed: int) -> tuple[Blend, Mask]:
    """A blend of the labels that are not wild, and which ones those are.

    A wild label widens the very intervals that should expose it, so each suspect is judged by a
    blend that has seen no suspect. Further passes find the labels that a wilder one had hidden.
    """
    blend = Blend.fit(raw, labels, seed)
    if len(labels) < LEAST_LABELS:
        return blend, np.ones(len(labels), dtype=bool)
    kept = ~_markers(blend, raw, labels, seed)
    if not kept.all():
        blend = Blend.fit(raw[kept], labels[kept], seed)
    allowed = np.count_nonzero(~kept) + 1 + len(labels) // 20
    for _ in range(PASSES):
        suspects = np.flatnonzero(kept)[_suspects(blend)][: allowed - np.count_nonzero(~kept)]
        others = np.setdiff1d(np.flatnonzero(kept), suspects)
        if len(suspects) == 0 or labels[others].min() == labels[others].max():
            break
        judge = Blend.fit(raw[others], labels[others], seed)
        wild = _beyond_belief(judge, raw[suspects], labels[suspects], labels[others])
        if not wild.any():
            break
        kept[suspects[wild]] = False
        blend = judge if wild.all() else Blend.fit(raw[kept], labels[kept], seed)
    return blend, kept


def doubtful(blend: Blend, labels: Floats) -> Mask:
    """The blend's labels that stand far out, if together they cause most of its squared error.

    They were kept as possible peaks, or because they are too many to be told from the rest.
    """
    far = _far_out(blend, labels, DOUBTFUL_SPREADS)
    dominant = root_mean_square(blend.residuals * far) > root_mean_square(blend.residuals * ~far)
    return far & (dominant and len(labels) >= LEAST_LABELS)


def _far_out(blend: Blend, labels: Floats, spreads: float) -> Mask:
    """The labels many robust spreads from the median, of which the features explain under half.

    Each value counts once, so that neither a marker nor a common 0 can set the median or spread.
    """
    values = np.unique(labels)
    median = np.median(values)
    spread = np.median(np.abs(values - median)) / special.ndtri(0.75)
    distances = np.abs(labels - median)
    far: Mask = (distances > spreads * spread) & (np.abs(blend.residuals) > distances / 2)
    return far


def _markers(blend: Blend, raw: NDArray[Any], labels: Floats, seed: int) -> Mask:
    """The labels that repeat a gross value, such as -999 for a failed run.

    Each would hide the others, so all with one value are judged together, by their majority.
    """
    _, group, counts = np.unique(labels, return_inverse=True, return_counts=True)

    def by_majority(votes: Mask) -> Mask:
        carried: Mask = (counts > 1) & (np.bincount(group, votes) >= counts / 2)
        return carried[group]

    marked = by_majority(_far_out(blend, labels, MARKER_SPREADS))
    if not 0 < marked.mean() <= MOST_MARKED:
        return np.zeros_like(marked)
    judge = Blend.fit(raw[~marked], labels[~marked], seed)
    return by_majority(marked & _beyond_belief(judge, raw, labels, labels[~marked]))


def _suspects(blend: Blend) -> Indices:
    """The positions of the labels that dominate the held-out error, worst first."""
    misses = np.abs(blend.residuals)
    large = misses > np.sqrt(SUSPECT_SHARE * len(misses)) * root_mean_square(misses)
    large &= misses > max(2 * float(np.median(misses)), blend.spread)
    return np.argsort(-misses, kind="stable")[: np.count_nonzero(large)]


def _beyond_belief(judge: Blend, raw: NDArray[Any], labels: Floats, others: Floats) -> Mask:
    mean, std = judge.predict(raw)
    misses = labels - mean
    # With few labels the deviation is itself uncertain.
    deviations = max(WILD_DEVIATIONS, special.stdtrit(len(others) - 1, 1 - 1e-5))
    limit = np.maximum(deviations * std, WILD_SPREADS * judge.spread)
    # An extreme label just where the others point to an extreme is more likely a real peak.
    low, high = np.quantile(others, [0.1, 0.9])
    peak = np.where(misses > 0, mean > high, mean < low)
    limit[peak] = np.maximum(limit[peak], PEAK_RANGES * np.ptp(others))
    wild: Mask = np.abs(misses) > limit
    return wild
