"""Whether another batch is worth its price."""

from collections.abc import Iterator

import numpy as np

from nextbatch_strategies.arrays import Indices, Matrix
from nextbatch_strategies.model.blend import Blend
from nextbatch_strategies.model.records import Advice, ErrorEstimate, NoModel, Verdict
from nextbatch_strategies.model.span import MATERIAL_SHARE

LEAST_LABELS = 20
LITTLE_GAIN = 0.05
"""Labels bring little if twice as many would lower the error by less than this share."""

_WITHOUT_MODEL = {
    NoModel.NO_LABELS: "no row has a label. Measure a first batch.",
    NoModel.ONE_LABEL: "only one row has a label. Measure more rows.",
    NoModel.EQUAL_LABELS: "all labels are equal. Measure more rows, until some differ.",
}


def without_model(reason: NoModel, target_error: float | None) -> Advice:
    message = f"There is no model yet: {_WITHOUT_MODEL[reason]}"
    return Advice(Verdict.TOO_FEW_LABELS, message, target_error=target_error)


def usual_batch(rounds: Indices) -> int:
    """The larger of the last two rounds, as one may be unfinished, or a fifth of the labels."""
    sizes = np.unique(rounds[rounds > 0], return_counts=True)[1][-2:]
    return int(sizes.max()) if len(sizes) else max(len(rounds) // 5, 1)


def error_decay(blend: Blend, unlabeled: Matrix) -> float:
    """The power b in error = a / labels^b, for a blend whose rows came in the order of labeling.

    It is read off the rough process's variance with half of the labels and with all. That knows
    how much of the error is noise, and is far steadier than the slope of the learning curve.
    """
    if len(unlabeled) == 0:
        return 0.0
    now = blend.members.rough
    count, half = len(now.landmarks), len(now.landmarks) // 2
    earlier = now.exact(now.kernel, now.landmarks[:half], np.zeros(half))
    rows = blend.members.warp.transform(blend.scaling.transform(unlabeled))
    before, after = (each.variance(each.covariance(rows)).mean() for each in (earlier, now))
    return max(float(np.log(before / after) / (2 * np.log(count / half))), 0.0)


def gain_share(decay: float, labels: int, more: int) -> float:
    """The share of the error that `more` labels should remove."""
    return float(1 - (1 + more / labels) ** -decay)


def advise(
    error: ErrorEstimate,
    audit: ErrorEstimate | None,
    *,
    decay: float,
    batch_size: int,
    unlabeled: int,
    wild: int,
    doubtful: int,
    outside: float,
    target_error: float | None,
) -> Advice:
    """`wild` labels were left out and `doubtful` ones kept. `outside` is the share of the unlabeled
    rows that lie far outside the labeled range.
    """
    enough, spanned = error.labels >= LEAST_LABELS, outside < MATERIAL_SHARE
    reached = None
    if enough and target_error is not None:
        reached = _is_reached(error, audit, target_error)
    if reached and not spanned:
        reached = None
    if unlabeled == 0:
        message = "Every row has a label. Append candidates to go on."
        return Advice(Verdict.ALL_LABELED, message, None, None, target_error, reached)
    if not enough:
        message = (
            f"{error.labels} labels are too few to tell how good the model is. "
            f"Ask again when there are {LEAST_LABELS}."
        )
        return Advice(Verdict.TOO_FEW_LABELS, message, target_error=target_error)

    batch_size = min(batch_size, unlabeled)
    share = gain_share(decay, error.labels, batch_size)
    sentences = list(_on_error(error, wild, doubtful, outside))
    if target_error is not None:
        sentences.append(_on_target(target_error, reached))
    if not spanned:
        sentences.append("Label some of those rows next.")
        return Advice(Verdict.CONTINUE, " ".join(sentences), None, None, target_error, reached)
    sentences.append(f"Another batch of {batch_size} should lower the error by about {share:.1%}.")
    if reached:
        verdict = Verdict.TARGET_REACHED
    elif not doubtful and gain_share(decay, error.labels, error.labels) < LITTLE_GAIN:
        verdict = Verdict.LITTLE_GAIN
        sentences.append(
            f"Even twice the labels would gain under {LITTLE_GAIN:.0%}: what is left looks like "
            "noise, or like something that the features do not describe."
        )
    else:
        verdict = Verdict.CONTINUE
    gain = share * error.rmse
    return Advice(verdict, " ".join(sentences), batch_size, gain, target_error, reached)


def _on_error(error: ErrorEstimate, wild: int, doubtful: int, outside: float) -> Iterator[str]:
    yield f"The error is about {error.rmse:.3g} ({error.lower:.3g} to {error.upper:.3g})."
    if wild:
        yield f"That leaves out the labels that look wild ({wild})."
    if doubtful:
        yield f"Most of it comes from labels that stand far out ({doubtful})."
    if outside >= MATERIAL_SHARE:
        yield (
            f"It is partly a guess, as {outside:.0%} of the unlabeled rows lie far outside the "
            "labeled range."
        )


def _is_reached(error: ErrorEstimate, audit: ErrorEstimate | None, target: float) -> bool | None:
    """Yes or no only if an interval says so, and the other one does not say the opposite."""
    estimates = [error] if audit is None else [error, audit]
    below = any(each.upper <= target for each in estimates)
    above = any(each.lower > target for each in estimates)
    return None if below == above else below


def _on_target(target: float, reached: bool | None) -> str:
    if reached is None:
        return f"The labels cannot yet tell whether the target error of {target:.3g} is reached."
    return f"The target error of {target:.3g} is {'reached' if reached else 'not reached'}."
