"""RD (Wu 2019): cluster into one group more than there are chosen rows, and serve the largest
group that holds none of them.
"""

from typing import Literal

import numpy as np

from nextbatch_strategies.arrays import Floats, Progress, held
from nextbatch_strategies.blocks.clusters import k_means, split_rows
from nextbatch_strategies.blocks.distances import most_central
from nextbatch_strategies.blocks.farthest import farthest_first
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.features import Scale
from nextbatch_strategies.methods.emcm import linear_change
from nextbatch_strategies.methods.qbc import linear_variance
from nextbatch_strategies.problem import Batch, Problem

_MEMBERS = 5
_LEAST_LABELS = 3


def select(
    problem: Problem,
    rng: np.random.Generator,
    progress: Progress,
    *,
    within: Literal["centroid", "qbc", "emcm", "gs"],
    scale: Scale,
) -> Batch:
    points, check = problem.features.scaled(scale), held(progress, 0)
    scores, warnings = None, []
    if (
        within in ("qbc", "emcm")
        and (scores := _scores(problem, within, scale, rng, check)) is None
    ):
        warnings.append(
            f"'rd' needs {_LEAST_LABELS} labels, not all equal, to pick by {within!r}, "
            "so it took the centre of each cluster."
        )

    chosen = problem.chosen
    rows = np.union1d(problem.candidates, chosen)
    pool = points[rows].astype(np.float64)
    if not len(chosen):
        first = min(max(int(np.count_nonzero(np.ptp(pool, axis=0))), 1), problem.count)
        clusters = split_rows(points, rows, first, rng, check)
        chosen = np.array([most_central(points, cluster) for cluster in clusters])

    centres = None
    while (done := len(chosen) - len(problem.chosen)) < problem.count:
        # Each clustering starts from the one before, which has one centre fewer.
        check = held(progress, done / problem.count)
        groups, centres = k_means(pool, len(chosen) + 1, rng, check, start=centres)
        sizes = np.bincount(groups)
        sizes[groups[np.searchsorted(rows, chosen)]] = 0
        largest = rows[groups == sizes.argmax()]
        if scores is not None:
            row = largest[scores[largest].argmax()]
        elif within == "gs":
            row = farthest_first(points, largest, chosen, 1)[0]
        else:
            row = most_central(points, largest)
        chosen = np.append(chosen, row)
    return Batch(chosen[len(problem.chosen) :], tuple(warnings))


def _scores(
    problem: Problem, within: str, scale: Scale, rng: np.random.Generator, progress: Progress
) -> Floats | None:
    """Each row's score by a linear committee, if the labels can train one."""
    if (targets := problem.labels.shape[1]) > 1:
        raise InvalidInputError(
            "unsupported",
            f"The strategy 'rd' serves one target when it picks by {within!r}, and there are "
            f"{targets}. Name the target, or pick by 'centroid' or 'gs'.",
        )
    if len(problem.labeled) < _LEAST_LABELS or not problem.standard_labels.any():
        return None
    if within == "qbc":
        return linear_variance(problem, _MEMBERS, rng, progress)
    return linear_change(problem, problem.features.scaled(scale), rng, progress).expected()
