"""One target's say in the choice of rows."""

import numpy as np

from nextbatch_strategies.arrays import Floats, Progress
from nextbatch_strategies.blocks.variance import Covariance
from nextbatch_strategies.methods.auto.survey import Survey
from nextbatch_strategies.methods.auto.target_model import TargetModel
from nextbatch_strategies.problem import Problem

LENGTH = 3.0
NOISE = 0.003
"""Small, or a second label at one spot would seem to be worth more than new ground."""
OUTSIDE_FOCUS = 0.01
"""The weight left to a row that is surely out of range, as the model may be wrong about that."""


class Target:
    """What is still unknown of a target over a survey's rows, and how much each row matters.

    Until there are labels enough for a model, all columns and all rows count alike.
    """

    def __init__(
        self,
        problem: Problem,
        column: Floats,
        survey: Survey,
        success: Floats,
        rng: np.random.Generator,
        check: Progress,
    ) -> None:
        self._points, self._mass = survey.points, survey.mass * success
        self._model = model = TargetModel.fit(survey, column, rng, check)
        if model and problem.focus:
            chance = model.chance(problem.focus)
            self._mass *= chance / (chance.max() or 1.0) + OUTSIDE_FOCUS
        self._weights = self._mass / self._mass.sum()
        self._awaited = np.flatnonzero(np.isin(survey.rows, problem.pending))

        width = survey.points.shape[1]
        stretch = np.sqrt(model.relevance if model else np.full(width, 1 / width)) / LENGTH
        labeled = np.flatnonzero(~np.isnan(column))
        chosen = np.concatenate([labeled, problem.pending, problem.failed])
        neighbours = survey.locate(survey.neighbours(chosen, check))
        self._covariance = Covariance(survey.points * stretch, neighbours * stretch, NOISE)

    def reweigh(self, rng: np.random.Generator) -> None:
        """Allow for the rows taken so far. The weights sum to 1, so targets count equally."""
        if self._model:
            weights = self._mass * self._model.need(self._points, self._awaited, rng)
            self._weights = weights / weights.sum()

    def gains(self) -> Floats:
        return self._covariance.gains(self._weights)

    def take(self, place: int) -> None:
        self._covariance.take(place)
        self._awaited = np.append(self._awaited, place)

    def forecast(self) -> Floats:
        """Each row's predicted label and its standard deviation, as two rows of an array."""
        if not (model := self._model):
            return np.full((2, len(self._points)), np.nan)
        return np.array([model.centre + model.spread * model.mean, model.spread * model.deviation])
