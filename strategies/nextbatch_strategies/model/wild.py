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


def fit_without_wild(raw: NDArray[Any], labels: Floats, seed: int) -> tuple[Blend, Mask]:
    """A blend of the labels that are not wild, and which ones those are.

    A wild label widens the very intervals that should expose it, so each suspect is judged by a
    blend that has seen no suspect. Further passes find the labels that a wilder one had hidden.
    """
    kept = np.ones(len(labels), dtype=bool)
    blend = Blend.fit(raw, labels, seed)
    allowed = 1 + len(labels) // 20 if len(labels) >= LEAST_LABELS else 0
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
