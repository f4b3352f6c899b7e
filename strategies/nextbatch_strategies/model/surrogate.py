"""The model as a scikit-learn regressor."""

import warnings
from typing import Any, Literal, Self, overload

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.model.blend import LARGEST_LABEL, Blend
from nextbatch_strategies.model.wild import fit_without_wild

_NUMBERS = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class Surrogate(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor for 10 to a few thousand costly labels, with calibrated uncertainty.

    It blends extremely randomised trees, two Gaussian processes and ridge regression by their
    held-out errors, and needs no tuning. Features may have any scale, and NaN is a blank.
    Predictions stay close to the range of the labels. Above 2,000 labels the Gaussian processes
    switch to 1,000 landmarks, so that the time to fit grows linearly.

    Parameters
    ----------
    drop_wild : bool, default=True
        Leave out a label that the others contradict beyond belief, such as 850 typed for 85. Turn
        this off if rare, extreme labels are real.
    random_state : int, RandomState or None, default=0
        With an integer, the same labels always give the same model.

    Attributes
    ----------
    wild_rows_ : ndarray
        The positions of the labels that were left out.
    weights_ : dict
        Each member's weight in the blend.
    """

    def __init__(
        self, *, drop_wild: bool = True, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.drop_wild = drop_wild
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the rows `X` and their labels `y`, all of which must be known."""
        rows, labels = validate_data(self, X, y, ensure_min_samples=0, y_numeric=True, **_NUMBERS)
        labels = labels.astype(np.float64).clip(-LARGEST_LABEL, LARGEST_LABEL)
        if len(labels) < 2:
            raise InvalidInputError(
                "no_model",
                f"There is no model yet: it takes 2 labels, and there are {len(labels)} samples.",
            )
        if labels.min() == labels.max():
            warnings.warn(
                "There is no model yet: all labels are equal, so every prediction is that label.",
                stacklevel=2,
            )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.drop_wild:
            self.blend_, kept = fit_without_wild(rows, labels, seed)
        else:
            self.blend_, kept = Blend.fit(rows, labels, seed), np.ones(len(labels), dtype=bool)
        self.wild_rows_ = np.flatnonzero(~kept)
        names = ("trees", "rough_process", "smooth_process", "ridge")
        self.weights_ = dict(zip(names, self.blend_.weights.tolist(), strict=True))
        return self

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The predictions and, if asked, the standard deviation of a measurement around each."""
        check_is_fitted(self)
        mean, std = self.blend_.predict(validate_data(self, X, reset=False, **_NUMBERS))
        return (mean, std) if return_std else mean

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper ends of intervals that should hold this share of measurements."""
        check_is_fitted(self)
        reach = self.blend_.calibration.reach(coverage)
        mean, std = self.predict(X, return_std=True)
        return mean - reach * std, mean + reach * std

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
