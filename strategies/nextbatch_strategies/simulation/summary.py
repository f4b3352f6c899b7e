"""Turn the outcomes of trials into comparisons, a ranking and a finding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from nextbatch_strategies.simulation import statistics
from nextbatch_strategies.simulation.findings import describe_all, describe_one
from nextbatch_strategies.simulation.records import (
    BASELINE,
    Comparison,
    Failure,
    Measure,
    Outcome,
    Pair,
    Plan,
    Point,
    Protocol,
    Rank,
    Ranking,
    Result,
    Score,
    Summary,
    Trial,
    Verdict,
)

NEVER_FINISHED = "The trial never finished."
MOST_WARNINGS = 3


def summarise(protocol: Protocol, plans: Sequence[Plan], outcomes: Iterable[Outcome]) -> Summary:
    """A trial that has no outcome counts as failed. The order of `outcomes` does not matter."""
    by_trial = {outcome.trial: outcome for outcome in outcomes}
    # Once the whole pool is labeled all strategies have the same rows, and only the way differs.
    exhausted = any(plan.sizes[-1] == plan.pool_rows and len(plan.judged_at) > 1 for plan in plans)
    has_curves = all(len(plan.judged_at) > 1 for plan in plans)
    by_area = has_curves and (exhausted or not protocol.test_share)
    measure = Measure.AREA if by_area else Measure.FINAL
    comparisons = tuple(_compare(protocol, plan, measure, by_trial) for plan in plans)
    ranking = _rank(protocol, comparisons)
    return Summary(describe_all(comparisons, ranking), measure, protocol, comparisons, ranking)


def _compare(
    protocol: Protocol, plan: Plan, measure: Measure, by_trial: Mapping[Trial, Outcome]
) -> Comparison:
    alone = {}
    for contender in protocol.contenders:
        trials = (Trial(plan.dataset, contender.name, repeat) for repeat in range(protocol.repeats))
        outcomes = [by_trial.get(trial, Outcome(trial, error=NEVER_FINISHED)) for trial in trials]
        alone[contender.name] = _average(contender.name, measure, outcomes)
    results = [
        replace(
            result,
            pairs=tuple(_pair(result, rival) for rival in alone.values() if rival is not result),
            labels_to_match=_labels_to_match(result, alone[BASELINE]),
        )
        for result in alone.values()
    ]
    ordered = sorted(_with_verdicts(results), key=lambda each: (each.failed > 0, each.mean or 0))
    return Comparison(plan, describe_one(plan, measure, ordered), tuple(ordered))


def _average(name: str, measure: Measure, outcomes: Sequence[Outcome]) -> Result:
    def value(outcome: Outcome) -> float:
        return _area(outcome.scores) if measure is Measure.AREA else outcome.scores[-1].rmse

    errors: dict[str, list[int]] = {}
    for outcome in outcomes:
        if outcome.error is not None:
            errors.setdefault(outcome.error, []).append(outcome.trial.repeat)
    result = Result(
        name,
        Verdict.FAILED if errors else Verdict.BASELINE if name == BASELINE else Verdict.UNTESTED,
        tuple(value(outcome) if outcome.error is None else None for outcome in outcomes),
        failures=tuple(Failure(error, tuple(repeats)) for error, repeats in errors.items()),
    )
    if not (completed := [outcome for outcome in outcomes if outcome.error is None]):
        return result
    curve = tuple(map(_point, zip(*(outcome.scores for outcome in completed), strict=True)))
    warnings = dict.fromkeys(warning for outcome in completed for warning in outcome.warnings)
    return replace(
        result,
        curve=curve,
        area=_area(curve) if len(curve) > 1 else None,
        # The median, as a process's first trial also pays for loading compiled code.
        seconds_per_selection=median(each.seconds / max(each.selections, 1) for each in completed),
        warnings=tuple(warnings)[:MOST_WARNINGS],
    )


def _area(curve: Sequence[Score | Point]) -> float:
    return float(np.trapezoid([each.rmse for each in curve], [each.size for each in curve]))


def _point(scores: Sequence[Score]) -> Point:
    errors = np.array([score.rmse for score in scores])
    mean, margin = float(errors.mean()), statistics.half_width(errors)
    r2 = [score.r2 for score in scores if score.r2 is not None]
    mae = fmean(score.mae for score in scores)
    low, high = max(0.0, mean - margin), mean + margin
    return Point(scores[0].size, mean, low, high, mae, fmean(r2) if r2 else None)


def _pair(result: Result, rival: Result) -> Pair:
    both = [pair for pair in zip(result.values, rival.values, strict=True) if None not in pair]
    ours, theirs = np.array(both, dtype=np.float64).reshape(-1, 2).T
    gaps = statistics.differences(ours, theirs)
    return Pair(
        rival.contender,
        wins=int((gaps < 0).sum()),
        ties=int((gaps == 0).sum()),
        losses=int((gaps > 0).sum()),
        change=float(gaps.sum() / theirs.sum()) if theirs.any() else None,
        p=statistics.paired_p(gaps),
    )


def _labels_to_match(result: Result, baseline: Result) -> int | None:
    # Curves over different repeats cannot be compared, and every curve ends at an error of 0.
    if result.failed or baseline.failed or baseline.curve[-1].rmse == 0:
        return None
    sizes, errors = zip(*((point.size, point.rmse) for point in result.curve), strict=True)
    return statistics.labels_to_reach(sizes, errors, baseline.curve[-1].rmse)


def _with_verdicts(results: Sequence[Result]) -> list[Result]:
    tested = [
        (result, pair.change, pair.p)
        for result in results
        if not result.failed and (pair := result.against(BASELINE)) and pair.p is not None
    ]
    by_name = {result.contender: result for result in results}
    adjusted = statistics.holm([p for _, _, p in tested])
    for (result, change, _), p in zip(tested, adjusted, strict=True):
        direction = Verdict.BETTER if change is not None and change < 0 else Verdict.WORSE
        verdict = direction if p < statistics.LEVEL else Verdict.NOISE
        by_name[result.contender] = replace(result, verdict=verdict, p=p)
    return list(by_name.values())


def _rank(protocol: Protocol, comparisons: Sequence[Comparison]) -> Ranking | None:
    names = [
        contender.name
        for contender in protocol.contenders
        if not any(comparison.result(contender.name).failed for comparison in comparisons)
    ]
    if len(comparisons) < 2 or len(names) < 2:
        return None
    scores = np.array([[each.result(name).mean for name in names] for each in comparisons])
    p_values, critical_difference = statistics.nemenyi(scores)
    ranks = [
        Rank(name, mean, {rival: p for rival, p in zip(names, row, strict=True) if rival != name})
        for name, mean, row in zip(
            names, statistics.mean_ranks(scores).tolist(), p_values.tolist(), strict=True
        )
    ]
    statistic, p = statistics.aligned_ranks_test(scores)
    return Ranking(statistic, p, critical_difference, tuple(sorted(ranks, key=lambda r: r.mean)))
