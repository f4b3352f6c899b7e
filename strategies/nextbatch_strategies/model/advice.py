"""Whether another batch is worth its price."""

from collections.abc import Sequence

import numpy as np

from nextbatch_strategies.model.records import Advice, CurvePoint, ErrorEstimate, NoModel, Verdict

LEAST_LABELS = 20
LITTLE_GAIN = 0.02
USUAL_DECAY = 0.25
DECAY_SPREAD = 0.2

_WITHOUT_MODEL = {
    NoModel.NO_LABELS: "no row has a label. Measure a first batch.",
    NoModel.ONE_LABEL: "only one row has a label. Measure more rows.",
    NoModel.EQUAL_LABELS: "all labels are equal. Measure more rows, until some differ.",
}


def without_model(reason: NoModel, target_error: float | None) -> Advice:
    message = f"There is no model yet: {_WITHOUT_MODEL[reason]}"
    return Advice(Verdict.TOO_FEW_LABELS, message, target_error=target_error)


def decay(curve: Sequence[CurvePoint]) -> float:
    """The power b in error = a / labels^b, drawn towards the usual one where the curve is noisy."""
    labels = np.array([point.labels for point in curve])
    weights = labels / 2.0
    size = np.log(labels) - np.average(np.log(labels), weights=weights)
    error = np.log([max(point.rmse, 1e-300) for point in curve])
    prior = DECAY_SPREAD**-2
    power = (prior * USUAL_DECAY - weights @ (size * error)) / (prior + weights @ size**2)
    return float(np.clip(power, 0, 1))


def advise(
    error: ErrorEstimate,
    curve: Sequence[CurvePoint],
    batch_size: int,
    target_error: float | None,
) -> Advice:
    labels = curve[-1].labels
    if labels < LEAST_LABELS:
        message = f"{labels} labels are too few to tell. Measure at least {LEAST_LABELS} rows."
        return Advice(Verdict.TOO_FEW_LABELS, message, target_error=target_error)
    share = 1 - (labels / (labels + batch_size)) ** decay(curve)
    reached = None if target_error is None else error.upper <= target_error
    verdict = Verdict.LITTLE_GAIN if share < LITTLE_GAIN else Verdict.CONTINUE
    message = f"Another {batch_size} labels should lower the error by about {share:.0%}."
    verdict = Verdict.TARGET_REACHED if reached else verdict
    return Advice(verdict, message, batch_size, share * error.rmse, target_error, reached)
