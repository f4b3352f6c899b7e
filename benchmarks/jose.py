"""Tables 1, 2 and 4 of Jose et al. (2023), with the published figures in brackets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, median, variance
from typing import TypeAlias

import numpy as np

from benchmarks import jose_published as published
from benchmarks.reproduction import Bench, parser, show
from nextbatch_strategies.simulation.records import Outcome
from nextbatch_strategies.simulation.statistics import LEVEL, paired_p

Runs: TypeAlias = Mapping[tuple[str, str], Sequence[Outcome]]


def main() -> None:
    arguments = parser(__doc__, repeats=50)
    arguments.add_argument("--emcm-repeats", type=int, default=20)
    arguments.add_argument("--superconductivity-repeats", type=int, default=10)
    arguments.add_argument("--methods", nargs="+", default=list(published.RMSE))
    arguments.add_argument("--datasets", nargs="+", default=published.DATASETS)
    given = arguments.parse_args()
    bench = Bench(given.data, given.processes)
    methods = list(dict.fromkeys(["random", *given.methods, "rt-al"]))
    runs = {}
    for method in methods:
        for name in given.datasets:
            large = name == published.SUPERCONDUCTIVITY
            usual = given.emcm_repeats if method == "emcm" else given.repeats
            count = given.superconductivity_repeats if large else usual
            runs[method, name] = run_method(bench, name, method, count)

    def table(title: str, cell: Callable[[Runs, str, str], str], rows: Iterable[str]) -> None:
        body = ([method, *(cell(runs, method, name) for name in given.datasets)] for method in rows)
        show(title, ["", *given.datasets], body)

    table("Table 1: mean RMSE (published). ! is over 10% off", _error, methods)
    table("Table 1: variance of RMSE (runs)", _variance, methods)
    rivals = [method for method in methods if method != "rt-al"]
    table("Table 2: share of runs that rt-al wins (published). * is p < 0.05", _wins, rivals)
    table("Table 4: CPU seconds of a campaign's selections (published)", _seconds, methods)
    print("\nSuperconductivity is a fifth of the published set, and is not comparable.")


def run_method(
    bench: Bench, name: str, method: str, repeats: int, init: str | None = None
) -> list[Outcome]:
    protocol = published.published_protocol(name, [method], repeats, init)
    contender = protocol.contenders[-1].name
    outcomes = bench.run([bench.load(name)], protocol).outcomes
    return [outcome for outcome in outcomes if outcome.trial.contender == contender]


def final_errors(outcomes: Sequence[Outcome]) -> list[float]:
    return [outcome.scores[-1].rmse for outcome in outcomes]


def _error(runs: Runs, method: str, name: str) -> str:
    ours = fmean(final_errors(runs[method, name]))
    theirs = published.RMSE[method][published.DATASETS.index(name)]
    far = abs(ours / theirs - 1) > 0.1 and name != published.SUPERCONDUCTIVITY
    return f"{ours:.2f} ({theirs:.2f}){' !' * far}"


def _variance(runs: Runs, method: str, name: str) -> str:
    return f"{variance(final_errors(runs[method, name])):.2f} ({len(runs[method, name])})"


def _wins(runs: Runs, method: str, name: str) -> str:
    pairs = zip(final_errors(runs["rt-al", name]), final_errors(runs[method, name]), strict=False)
    gaps = np.array([ours - theirs for ours, theirs in pairs])
    p = paired_p(gaps)
    theirs = published.WINS[method][published.DATASETS.index(name)] / published.RUNS
    return f"{(gaps < 0).mean():.0%}{'*' * (p is not None and p < LEVEL)} ({theirs:.0%})"


def _seconds(runs: Runs, method: str, name: str) -> str:
    theirs = published.SECONDS[method][published.DATASETS.index(name)]
    ours = median(outcome.seconds for outcome in runs[method, name])
    return f"{ours:.3f} ({theirs:.{0 if theirs >= 10 else 1}f})"


if __name__ == "__main__":
    main()
