"""The cells and sentences that the page and the terminal share."""

import math

from nextbatch_strategies.simulation.records import (
    BASELINE,
    Comparison,
    Measure,
    Pair,
    Plan,
    Result,
    Summary,
    Verdict,
)

NONE = "-"
HEADINGS = (
    "strategy",
    "verdict",
    "vs random",
    "wins",
    "p",
    "labels",
    "RMSE",
    "MAE",
    "R²",
    "area",
    "ms",
)


def number(value: float | None) -> str:
    """Four significant digits, without an exponent unless it is needed."""
    if value is None:
        return NONE
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e7:
        return f"{value:.3g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def probability(p: float | None) -> str:
    if p is None:
        return NONE
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def change(pair: Pair | None) -> str:
    if pair is None or pair.change is None:
        return NONE
    return f"{pair.change:+z.1%}" if pair.change < 10 else f"{pair.change + 1:.3g} times"


def wins(pair: Pair | None) -> str:
    return NONE if pair is None else f"{pair.wins}/{pair.wins + pair.ties + pair.losses}"


def cells(result: Result) -> list[str]:
    """A result's row under `HEADINGS`."""
    failed = f"failed {result.failed}/{len(result.values)}"
    names = [result.contender, failed if result.verdict is Verdict.FAILED else result.verdict.value]
    if not result.curve:
        return names + [NONE] * (len(HEADINGS) - len(names))
    pair, last = result.against(BASELINE), result.curve[-1]
    return [
        *names,
        change(pair),
        wins(pair),
        probability(pair.p if pair else None),
        str(result.labels_to_match or NONE),
        number(last.rmse),
        number(last.mae),
        NONE if last.r2 is None else f"{last.r2:.3f}" if last.r2 > -10 else f"{last.r2:.3g}",
        number(result.area),
        f"{1000 * (result.seconds_per_selection or 0):.1f}",
    ]


def measure_name(summary: Summary) -> str:
    return "area under the RMSE curve" if summary.measure is Measure.AREA else "final RMSE"


def key(summary: Summary) -> str:
    return (
        f"'vs random', 'wins' and 'p' (a paired t-test) compare the {measure_name(summary)}. "
        "'verdict' allows for the number of strategies tested. "
        "'labels' is the number needed to reach random's final error. "
        "RMSE, MAE and R² are means at the full budget. 'ms' is the time per selection."
    )


def setting(summary: Summary, plan: Plan) -> str:
    """What was run on one data set."""
    protocol = summary.protocol
    first = "the first " if plan.rows == protocol.first_rows else ""
    testing = f"{plan.test_rows:,} test rows" if plan.test_rows else "the pool itself"
    return (
        f"Target {plan.target}, from {_count(plan.features, 'feature')} and {first}{plan.rows:,} "
        f"labeled rows. {_count(protocol.repeats, 'repeat')}, each from {plan.sizes[0]:,} to "
        f"{plan.sizes[-1]:,} labels in {_count(len(plan.sizes) - 1, 'round')}, out of a pool of "
        f"{plan.pool_rows:,}. Judge: {protocol.judge}, scored on {testing}."
    )


def notices(comparison: Comparison) -> list[str]:
    """Each failure and each warning, once."""
    failures = [
        f"{result.contender} failed in {_count(len(failure.repeats), 'repeat')}, which its "
        f"figures leave out: {failure.error}"
        for result in comparison.results
        for failure in result.failures
    ]
    warnings = (warning for result in comparison.results for warning in result.warnings)
    return [*failures, *dict.fromkeys(warnings)]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
