"""The default strategy: the rows that most lower the expected error over the pool.

Models of the labels say which columns matter and where predictions are poor. Each pick is then
the row that takes the most variance off a Gaussian process, summed over the pool with more weight
where the need is greater. docs/auto.md gives the method and the evidence for it.
"""

from dataclasses import dataclass, replace

import numpy as np

from nextbatch_strategies.arrays import Floats, Indices, Progress, held, part
from nextbatch_strategies.blocks.variance import Covariance
from nextbatch_strategies.methods.auto.failure import success_chance
from nextbatch_strategies.methods.auto.survey import Survey
from nextbatch_strategies.methods.auto.target import LEAST_LABELS, OUTSIDE_FOCUS, TargetModel
from nextbatch_strategies.problem import BUDGET_SLACK, Batch, Problem, Reasons

LENGTH = 3.0
NOISE = 0.003
"""Small, or the gain of a second pick among many near-copies would outweigh new ground."""
CAUTION = 3
MOST_PICKS_PER_SURVEY = 500
LEAST_PICKS_PER_REFIT = 5


@dataclass(frozen=True, eq=False)
class _Picks:
    rows: Indices
    gains: Floats
    predicted: Floats
    uncertainty: Floats


class _Target:
    """One target's share in the choice: its model, if any, and what is still unknown of it."""

    def __init__(
        self,
        problem: Problem,
        column: Floats,
        survey: Survey,
        mass: Floats,
        rng: np.random.Generator,
        check: Progress,
    ) -> None:
        self.model = model = TargetModel.fit(survey, column, rng, check)
        self._points, self._mass, self._rng = survey.points, mass, rng
        if model and problem.focus:
            chance = model.chance(problem.focus)
            self._mass = mass * (chance + OUTSIDE_FOCUS * chance.max() + 1e-30)
        width = survey.points.shape[1]
        stretch = np.sqrt(model.relevance if model else np.full(width, 1 / width)) / LENGTH
        chosen = np.concatenate(
            [np.flatnonzero(~np.isnan(column)), problem.pending, problem.failed]
        )
        neighbours = survey.locate(survey.neighbours(chosen, check))
        self.covariance = Covariance(survey.points * stretch, neighbours * stretch, NOISE)

    def weights(self, awaited: Indices) -> Floats:
        """They sum to 1, so every target counts equally."""
        need = self.model.need(self._points, awaited, self._rng) if self.model else 1.0
        weights: Floats = self._mass * need / (self._mass * need).sum()
        return weights


def select(problem: Problem, rng: np.random.Generator, progress: Progress) -> Batch:
    """A large batch is picked in parts, each from a fresh survey, with the earlier ones pending."""
    parts: list[_Picks] = []
    rest, done = problem, 0.0
    while rest.size != 0 and rest.count:
        end = done + (1 - done) * min(
            MOST_PICKS_PER_SURVEY / rest.count, 1 - 0.1 * bool(rest.budget)
        )
        parts.append(picks := _pick(rest, rng, part(progress, done, end)))
        rest, done = _after(rest, picks.rows), end

    gains = np.concatenate([picks.gains for picks in parts])
    reasons = Reasons(
        np.concatenate([picks.predicted for picks in parts]),
        np.concatenate([picks.uncertainty for picks in parts]),
        gains / gains.sum(),
    )
    warnings = []
    if problem.focus and np.isnan(reasons.predicted).any():
        warnings.append(
            f"The focus takes effect once a target has {LEAST_LABELS} labels that are not all "
            "equal. Until then, rows are spread over the whole pool."
        )
    return Batch(np.concatenate([picks.rows for picks in parts]), tuple(warnings), reasons)


def _after(problem: Problem, rows: Indices) -> Problem:
    budget = problem.budget
    if budget is not None and problem.costs is not None:
        budget = budget * BUDGET_SLACK - problem.costs[rows].sum()
    size = None if problem.size is None else problem.size - len(rows)
    return replace(problem, pending=np.union1d(problem.pending, rows), size=size, budget=budget)


def _pick(problem: Problem, rng: np.random.Generator, progress: Progress) -> _Picks:
    survey = Survey.of(problem, rng, part(progress, 0, 0.2))
    success = success_chance(problem, survey, rng, held(progress, 0.2))
    targets = [
        _Target(problem, column, survey, survey.mass * success, rng, held(progress, 0.3))
        for column in problem.labels.T
    ]
    costs, left = np.ones(len(survey.rows)), np.inf
    if problem.budget is not None and problem.costs is not None:
        costs, left = problem.costs[survey.rows], problem.budget * BUDGET_SLACK
    worth = CAUTION * np.log(success) - np.log(costs)

    pending = np.flatnonzero(np.isin(survey.rows, problem.pending))
    free, count = survey.free.copy(), min(problem.count, MOST_PICKS_PER_SURVEY)
    places: list[int] = []
    gains: list[float] = []
    refit_at = 0
    while len(places) < count and free.any():
        progress(0.4 + 0.6 * len(places) / count)
        if len(places) == refit_at:
            awaited = np.concatenate([pending, np.array(places, dtype=np.intp)])
            weights = [target.weights(awaited) for target in targets]
            refit_at += max(LEAST_PICKS_PER_REFIT, (len(problem.chosen) + len(places)) // 12)
        gain = np.full(len(free), 1e-30)
        for target, weight in zip(targets, weights, strict=True):
            gain += target.covariance.gains(weight)
        place = int(np.where(free, np.log(gain) + worth, -np.inf).argmax())
        for target in targets:
            target.covariance.take(place)
        places.append(place)
        gains.append(gain[place] * success[place])
        left -= costs[place]
        free[place] = False
        free &= costs <= left

    predicted, uncertainty = np.full((2, len(places), len(targets)), np.nan)
    for column, target in enumerate(targets):
        if model := target.model:
            predicted[:, column] = model.centre + model.spread * model.mean[places]
            uncertainty[:, column] = model.spread * model.deviation[places]
    return _Picks(survey.rows[places], np.array(gains), predicted, uncertainty)
