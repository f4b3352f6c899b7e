"""What is known about the model of one target, in plain values that can be stored as JSON.

Every error is a root mean squared error in the target's own units. No number is NaN or infinite.
"""

from dataclasses import dataclass
from enum import StrEnum


class NoModel(StrEnum):
    """Why there is no model yet."""

    NO_LABELS = "no_labels"
    ONE_LABEL = "one_label"
    EQUAL_LABELS = "equal_labels"


class Verdict(StrEnum):
    TOO_FEW_LABELS = "too_few_labels"
    CONTINUE = "continue"
    LITTLE_GAIN = "little_gain"
    TARGET_REACHED = "target_reached"
    ALL_LABELED = "all_labeled"


@dataclass(frozen=True)
class ErrorEstimate:
    """An error with its 90% interval, and the number of labels that it was measured on."""

    rmse: float
    lower: float
    upper: float
    labels: int


@dataclass(frozen=True)
class Importance:
    """A column's share of the variation in the predictions."""

    feature: str
    share: float


@dataclass(frozen=True)
class CurvePoint:
    """The error with the labels up to `round`, or with a random subset if `round` is None."""

    round: int | None
    labels: int
    rmse: float
    lower: float
    upper: float


@dataclass(frozen=True)
class HeldOut:
    """A label, and its prediction from the other labels."""

    index: int
    measured: float
    predicted: float


@dataclass(frozen=True)
class Advice:
    """Whether to go on.

    `expected_gain` is the fall in the error that `batch_size` more labels should bring.
    `target_reached` is None without a `target_error`, and while the labels cannot tell.
    """

    verdict: Verdict
    message: str
    batch_size: int | None = None
    expected_gain: float | None = None
    target_error: float | None = None
    target_reached: bool | None = None


@dataclass(frozen=True)
class Assessment:
    """The state of one target's model. Without a model, `reason` and `advice` say why.

    `error` is the estimate for the rows that have no label. `cross_validation_error` is the plain
    held-out error of the labeled rows, which are not a fair sample if a strategy chose them.
    `audit_error` is measured on rows drawn at random alone. `coverage` is that of the intervals
    around the predictions. `wild_rows` hold labels that the model left out as suspect.
    """

    labels: int
    has_model: bool
    reason: NoModel | None
    advice: Advice
    coverage: float
    error: ErrorEstimate | None = None
    cross_validation_error: float | None = None
    audit_error: ErrorEstimate | None = None
    importances: tuple[Importance, ...] = ()
    learning_curve: tuple[CurvePoint, ...] = ()
    held_out: tuple[HeldOut, ...] = ()
    wild_rows: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
