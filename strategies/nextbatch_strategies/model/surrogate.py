"""The model as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.model.blend import Blend


class Surrogate(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=2, y_numeric=True
        )
        self.blend_ = Blend.fit(X, y.astype(np.float64), self.random_state)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        check_is_fitted(self)
        rows = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        mean, std = self.blend_.predict(rows)
        return (mean, std) if return_std else mean

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        mean, std = self.predict(X, return_std=True)
        reach = self.blend_.reach(coverage) * std
        return mean - reach, mean + reach
