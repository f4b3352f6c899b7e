from dataclasses import replace

import msgspec
import numpy as np
import pytest

from nextbatch_strategies.simulation.protocols import build_protocol
from nextbatch_strategies.simulation.records import (
    Measure,
    Outcome,
    Plan,
    Score,
    Summary,
    Trial,
    Verdict,
)
from nextbatch_strategies.simulation.summary import summarise

PROTOCOL = build_protocol(strategies=["auto", "gsx"], repeats=8)
PLAN = Plan("a", "y", 200, 3, 140, 60, (10, 20, 30), (10, 20, 30))


def outcomes(plan=PLAN, noise=0.01, r2=0.5, errors=(4, 3, 2), **factors):
    """A contender's errors are random's times its factor."""
    generator = np.random.default_rng(1)
    return [
        Outcome(
            Trial(plan.dataset, name, repeat),
            tuple(
                Score(size, error * factor * generator.normal(1, noise), 1.0, r2)
                for size, error in zip(plan.sizes, errors, strict=True)
            ),
            seconds=0.5,
            selections=2,
        )
        for repeat in range(PROTOCOL.repeats)
        for name, factor in {"random": 1, "auto": 1, "gsx": 1, **factors}.items()
    ]


def test_a_clear_winner_is_named_with_its_saving():
    summary = summarise(PROTOCOL, [PLAN], outcomes(noise=0, auto=0.8, gsx=1.5))
    best = summary.comparisons[0].results[0]
    assert (best.contender, best.verdict, best.labels_to_match) == ("auto", Verdict.BETTER, 25)
    assert (best.area, best.seconds_per_selection) == pytest.approx((48, 0.25))
    assert (best.against("random").wins, best.against("gsx").losses) == (8, 0)
    assert summary.finding == (
        "auto did best: with 30 labels, its error was 20% lower than with random picks. "
        "It needed 25 labels for the error that random reached with 30, a saving of 17%. "
        "gsx did worse than random."
    )


@pytest.mark.parametrize("noise", [0, 0.1])
def test_equal_strategies_are_said_to_be_within_noise(noise):
    finding = summarise(PROTOCOL, [PLAN], outcomes(noise=noise)).finding
    assert finding.startswith("No strategy clearly beat random")
    assert "within noise" in finding


def test_a_winner_is_not_set_above_its_equal():
    finding = summarise(PROTOCOL, [PLAN], outcomes(auto=0.8, gsx=0.8)).finding
    assert finding.endswith("is within noise.")


def test_the_verdict_allows_for_the_number_of_strategies():
    best = summarise(PROTOCOL, [PLAN], outcomes(auto=0.95)).comparisons[0].results[0]
    assert best.p == pytest.approx(2 * best.against("random").p)


def test_a_judge_that_learned_nothing_is_pointed_out():
    assert "no better than a constant" in summarise(PROTOCOL, [PLAN], outcomes(r2=-0.1)).finding


@pytest.mark.parametrize(("errors", "r2"), [((2, 2, 2), 0.5), ((4, 3, 2), -0.1)])
def test_no_saving_is_claimed_on_an_error_that_random_had_at_once_or_a_constant_has(errors, r2):
    finding = summarise(PROTOCOL, [PLAN], outcomes(noise=0, r2=r2, errors=errors, auto=0.8)).finding
    assert "auto did best" in finding
    assert "saving" not in finding


def test_a_leader_without_a_clear_win_is_said_to_have_none():
    plans = [PLAN, replace(PLAN, dataset="b")]
    given = [outcome for plan in plans for outcome in outcomes(plan, auto=0.5)]
    assert "on none of the 2" in summarise(replace(PROTOCOL, repeats=1), plans, given).finding


def test_one_repeat_supports_no_claim():
    summary = summarise(replace(PROTOCOL, repeats=1), [PLAN], outcomes(auto=0.5))
    assert "too few" in summary.finding


def test_failed_and_missing_trials_are_counted_and_bar_a_win():
    given = outcomes(auto=0.5)
    given[1] = Outcome(given[1].trial, error="boom")
    del given[4]
    summary = summarise(PROTOCOL, [PLAN], given)
    result = summary.comparisons[0].results[-1]
    assert (result.contender, result.verdict, result.failed) == ("auto", Verdict.FAILED, 2)
    assert [failure.repeats for failure in result.failures] == [(0,), (1,)]
    assert result.against("random").wins == 6
    assert "auto failed in 2 of 8 repeats" in summary.finding
    assert "did best" not in summary.finding


@pytest.mark.parametrize("given", [[], outcomes(noise=0, random=0, auto=0), outcomes()[:4]])
def test_any_summary_survives_json(given):
    summary = summarise(PROTOCOL, [PLAN, replace(PLAN, dataset="b")], given)
    assert msgspec.json.decode(msgspec.json.encode(summary), type=Summary) == summary


def test_the_order_of_outcomes_does_not_matter():
    assert summarise(PROTOCOL, [PLAN], outcomes()) == summarise(PROTOCOL, [PLAN], outcomes()[::-1])


def test_a_budget_of_the_whole_pool_is_compared_by_area():
    summary = summarise(PROTOCOL, [replace(PLAN, pool_rows=30)], outcomes(noise=0))
    assert summary.measure is Measure.AREA
    assert summary.comparisons[0].result("gsx").values == (60.0,) * 8


@pytest.mark.parametrize(("count", "claim"), [(2, "within noise"), (8, "clearly ahead of gsx")])
def test_data_sets_are_ranked_with_no_more_confidence_than_their_number_gives(count, claim):
    plans = [replace(PLAN, dataset=str(number)) for number in range(count)]
    given = [outcome for plan in plans for outcome in outcomes(plan, auto=0.8, gsx=1.2)]
    summary = summarise(PROTOCOL, plans, given)
    ranks = [(rank.contender, rank.mean) for rank in summary.ranking.ranks]
    assert ranks == [("auto", 1), ("random", 2), ("gsx", 3)]
    assert claim in summary.finding


def test_a_strategy_that_failed_once_is_left_out_of_the_ranking_and_named():
    other = replace(PLAN, dataset="b")
    summary = summarise(PROTOCOL, [PLAN, other], outcomes() + outcomes(other)[:-1])
    assert {rank.contender for rank in summary.ranking.ranks} == {"random", "auto"}
    assert summary.finding.endswith("as some repeats failed: gsx.")
