"""The default strategy: the rows that most lower the expected error over the pool.

Models of the labels say which columns matter and where predictions are poor. Each pick is then
the row that takes the most variance off a Gaussian process, summed over the pool with more weight
where the need is greater. docs/auto.md gives the method and the evidence for it.
"""

from dataclasses import dataclass, replace

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Progress, held, part
from nextbatch_strategies.methods.auto.failure import success_chance
from nextbatch_strategies.methods.auto.survey import Survey
from nextbatch_strategies.methods.auto.target import Target
from nextbatch_strategies.methods.auto.target_model import LEAST_LABELS
from nextbatch_strategies.problem import BUDGET_SLACK, Batch, Problem, Reasons

MOST_PICKS_PER_SURVEY = 500
LEAST_PICKS_PER_REFIT = 5
GROWTH_PER_REFIT = 1 / 12
EXTREME_RATIO = 10
CAUTION = 2
"""The power of the chance of success in a row's score. Forests understate a failing region."""


@dataclass(frozen=True, eq=False)
class _Picks:
    rows: Indices
    gains: Floats
    predicted: Floats
    uncertainty: Floats


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    """A large batch is picked in parts, each from a fresh survey, with the earlier ones pending."""
    parts: list[_Picks] = []
    warnings: list[str] = []
    rest = replace(problem, budget=problem.budget * BUDGET_SLACK) if problem.budget else problem
    while rest.size != 0 and rest.count:
        step = part(progress, *_span(problem, rest))
        survey = Survey.of(rest, rng, part(step, 0, 0.3))
        parts.append(_pick(rest, survey, rng, part(step, 0.3, 1)))
        rest = _after(rest, parts[-1].rows)

    gains = np.concatenate([picks.gains for picks in parts])
    reasons = Reasons(
        np.concatenate([picks.predicted for picks in parts]),
        np.concatenate([picks.uncertainty for picks in parts]),
        gains / gains.sum(),
    )
    if survey.sampled:
        warnings.append("'auto' picked from a random sample of the pool and its most distant rows.")
    if problem.focus and np.isnan(reasons.predicted).any():
        warnings.append(
            f"The focus takes effect once a target has {LEAST_LABELS} labels that are not all "
            "equal. Until then, rows are spread over the whole pool."
        )
    warnings += filter(None, map(_lone_extreme, problem.labels.T))
    return Batch(np.concatenate([picks.rows for picks in parts]), tuple(warnings), reasons)


def _lone_extreme(column: Floats) -> str | None:
    """A warning of a label that dwarfs all others. It may be a discovery, so it is not dropped."""
    known = np.flatnonzero(~np.isnan(column))
    if len(known) < 2 * LEAST_LABELS:
        return None
    distances = np.abs(column[known] / 2 - np.median(column[known]) / 2)
    second, first = np.partition(distances, -2)[-2:]
    if not 0 < second < first / EXTREME_RATIO:
        return None
    row = known[distances.argmax()]
    return (
        f"The label {column[row]:g} at index {row} lies far from all others, and draws picks to "
        "its neighbours. If it is a mistake, correct it, release this batch and ask again."
    )


def _span(problem: Problem, rest: Problem) -> tuple[float, float]:
    """The shares of the work before and after the next part."""
    before = (len(rest.pending) - len(problem.pending)) / MOST_PICKS_PER_SURVEY
    if problem.size is None:  # The number of parts that a budget buys is not known in advance.
        return 1 - 0.5**before, 1 - 0.5 ** (before + 1)
    parts = problem.count / MOST_PICKS_PER_SURVEY
    return before / parts, min((before + 1) / parts, 1)


def _after(problem: Problem, rows: Indices) -> Problem:
    budget = problem.budget
    if budget is not None and problem.costs is not None:
        budget -= problem.costs[rows].sum()
    size = None if problem.size is None else problem.size - len(rows)
    return replace(problem, pending=np.union1d(problem.pending, rows), size=size, budget=budget)


def _pick(problem: Problem, survey: Survey, rng: np.random.Generator, progress: Progress) -> _Picks:
    check = held(progress, 0)
    success = success_chance(problem, survey, rng, check)
    targets = [Target(problem, column, survey, success, rng, check) for column in problem.labels.T]
    costs, left = np.ones(len(survey.rows)), np.inf
    if problem.budget is not None and problem.costs is not None:
        costs, left = problem.costs[survey.rows], problem.budget
    log_worth = CAUTION * np.log(success) - np.log(costs)

    free, count = survey.free.copy(), min(problem.count, MOST_PICKS_PER_SURVEY)
    places: list[int] = []
    gains: list[float] = []
    refit_at = 0
    while len(places) < count and free.any():
        progress(len(places) / count)
        if len(places) == refit_at:
            for target in targets:
                target.reweigh(rng)
            growth = int(GROWTH_PER_REFIT * (len(problem.chosen) + len(places)))
            refit_at += max(LEAST_PICKS_PER_REFIT, growth)
        gain = np.sum([target.gains() for target in targets], axis=0) + np.finfo(np.float32).tiny
        place = int(np.where(free, np.log(gain) + log_worth, -np.inf).argmax())
        for target in targets:
            target.take(place)
        places.append(place)
        gains.append(gain[place] * success[place])
        left -= costs[place]
        free[place] = False
        free &= costs <= left

    predicted, uncertainty = np.stack([target.forecast()[:, places] for target in targets], axis=2)
    return _Picks(survey.rows[places], np.array(gains), predicted, uncertainty)
