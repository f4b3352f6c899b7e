"""What each of `auto`'s options gains, and what large problems cost in accuracy and time.

    python -m benchmarks.auto_options DATA [--tables NAME ...] [--runs N]

Each table pairs campaigns with and without the option, on the simulator's splits and judge.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn import config_context
from threadpoolctl import threadpool_limits

from benchmarks.datasets import load
from benchmarks.reproduction import show
from nextbatch_strategies.arrays import Floats, Indices, Mask, no_rows
from nextbatch_strategies.features import Features
from nextbatch_strategies.methods.auto import survey
from nextbatch_strategies.problem import Focus, Problem
from nextbatch_strategies.selection import choose
from nextbatch_strategies.simulation.judges import score
from nextbatch_strategies.simulation.planning import make_plan
from nextbatch_strategies.simulation.protocols import build_protocol
from nextbatch_strategies.simulation.splits import Split, split_rows
from nextbatch_strategies.simulation.statistics import half_width

PROTOCOL = build_protocol("jose", ["auto"], pool_rows=1200)
ROUNDS = (15, 5, 20, 20, 20, 20)
SETS = ("airfoil", "boston", "power_plant", "superconductivity")
NITROGEN_BOILS = 77.0
SHAPES = (
    (200_000, 50, 200, 100),
    (200_000, 50, 10_000, 100),
    (200_000, 50, 100_000, 100),
    (200_000, 50, 200, 5_000),
    (10_000, 5_000, 200, 100),
)

Pair = tuple[float, float]
"""A figure without the option, and with it."""


def splits(data: Path, name: str, runs: int, pool_rows: int = 1200) -> Iterator[Split]:
    dataset, protocol = load(data, name), replace(PROTOCOL, pool_rows=pool_rows)
    plan = make_plan(dataset, protocol)
    return (split_rows(dataset, protocol, plan, run) for run in range(runs))


def campaign(
    split: Split,
    adapt: Callable[[Problem, Indices], Problem] = lambda problem, tried: problem,
    truth: Floats | None = None,
) -> Indices:
    """The rows that were run. `adapt` turns each round's plain problem into the one to ask."""
    truth = split.labels[:, None] if truth is None else truth
    tried = no_rows()
    for number, size in enumerate(ROUNDS):
        labels = np.full_like(truth, np.nan)
        labels[tried] = truth[tried]
        problem = adapt(Problem(split.features, labels, size), tried)
        batch = choose(problem, seed=split.repeat * len(ROUNDS) + number)
        tried = np.concatenate([tried, batch.indices])
    return tried


def error(split: Split, rows: Indices, tested: Mask | slice = slice(None)) -> float:
    part = replace(
        split, test_features=split.test_features[tested], test_labels=split.test_labels[tested]
    )
    return score(part, PROTOCOL, rows).rmse


def focus(split: Split) -> dict[str, Pair]:
    """The focus is on critical temperatures above the boiling point of nitrogen."""
    above = split.test_labels > NITROGEN_BOILS
    rows = campaign(split, lambda problem, _: replace(problem, focus=Focus(low=NITROGEN_BOILS)))
    return {"RMSE above 77 K": (error(split, campaign(split), above), error(split, rows, above))}


def costs(split: Split) -> dict[str, Pair]:
    """Costs vary tenfold. Each round's budget is what the campaign that ignores them spent."""
    rng = np.random.default_rng(split.repeat)
    ranks = split.features.standard[:, 0].argsort().argsort() / len(split.labels)
    prices = 10 ** ((ranks + rng.random(len(ranks))) / 2)
    plain = campaign(split)
    spent = iter(prices[plain].cumsum()[np.cumsum(ROUNDS) - 1])

    def with_budget(problem: Problem, tried: Indices) -> Problem:
        return replace(problem, size=None, costs=prices, budget=next(spent) - prices[tried].sum())

    return {"RMSE": (error(split, plain), error(split, campaign(split, with_budget)))}


def _failing(split: Split) -> tuple[Mask, Mask, Indices, Indices]:
    """The rows of the pool and of the test that fail, and those run when not told and when told."""
    column = split.repeat % split.features.standard.shape[1]
    values, tests = split.features.standard[:, column], split.test_features[:, column]
    edge = min(np.quantile(values, 0.8), values[values < values.max()].max())
    fails = values > edge
    truth = np.where(fails, np.nan, split.labels)[:, None]
    untold = campaign(split, lambda plain, run: replace(plain, excluded=run[fails[run]]), truth)
    told = campaign(split, lambda plain, run: replace(plain, failed=run[fails[run]]), truth)
    return fails, tests > edge, untold, told


def failures(split: Split) -> dict[str, Pair]:
    """The top fifth of one column always fails. Without the option, such rows are excluded."""
    fails, tests_fail, untold, told = _failing(split)
    without, used = (error(split, rows[~fails[rows]], ~tests_fail) for rows in (untold, told))
    return {
        "runs wasted of 100": (fails[untold].sum(), fails[told].sum()),
        "RMSE where runs succeed": (without, used),
    }


def targets(split: Split) -> dict[str, Pair]:
    """The last feature becomes a second target. Without the option, only the first is served."""
    whole = split.features
    features = replace(whole, standard=np.ascontiguousarray(whole.standard[:, :-1]))
    first = replace(split, features=features, test_features=split.test_features[:, :-1])
    second = replace(
        first,
        labels=whole.standard[:, -1].astype(np.float64),
        test_labels=split.test_features[:, -1].astype(np.float64),
    )
    one, both = campaign(first), campaign(first, truth=np.c_[first.labels, second.labels])
    without, served = (np.sqrt(error(first, rows) * error(second, rows)) for rows in (one, both))
    return {"geometric mean of both RMSEs": (without, served)}


def sampling(split: Split) -> dict[str, Pair]:
    """Without sampling, `auto` computes on all 4,784 rows of the pool."""
    with patch.object(survey, "MOST_ROWS", len(split.labels)):
        whole = campaign(split)
    return {"RMSE": (error(split, whole), error(split, campaign(split)))}


TABLES = {
    "focus": (focus, ("superconductivity",), 1200),
    "costs": (costs, SETS, 1200),
    "failures": (failures, SETS, 1200),
    "targets": (targets, SETS, 1200),
    "sampling": (sampling, ("power_plant",), 4784),
}


def sizes() -> None:
    """CPU time as one side of the problem grows, on Gaussian pools."""
    rows, rng = [], np.random.default_rng(0)
    for count, columns, known, size in (SHAPES[0], *SHAPES):  # The first run loads compiled code.
        raw = rng.standard_normal((count, columns), dtype=np.float32)
        labels = np.full((count, 1), np.nan)
        labels[:known, 0] = np.sin(raw[:known, 0]) + raw[:known, 1] * raw[:known, 2]
        began = time.process_time()
        choose(Problem(Features.standardise(raw), labels, size))
        seconds = time.process_time() - began
        rows.append([*(f"{side:,}" for side in (count, columns, known, size)), f"{seconds:.1f}"])
    show("sizes", ["rows", "columns", "labels", "batch", "CPU seconds"], rows[1:])


def compare(data: Path, table: str, runs: int) -> None:
    measure, names, pool_rows = TABLES[table]
    rows = []
    for name in names:
        results = list(map(measure, splits(data, name, runs, pool_rows)))
        rows += [[name, key, *_cells([result[key] for result in results])] for key in results[0]]
    title = f"{table}, {runs} runs. {measure.__doc__}"
    show(title, ["data set", "figure", "without", "with", "ratio, 95% interval"], rows)


def _cells(pairs: list[Pair]) -> list[str]:
    without, used = np.array(pairs, dtype=np.float64).T
    ratio, margin = used.mean() / without.mean(), half_width(used - without) / without.mean()
    return [f"{without.mean():.4g}", f"{used.mean():.4g}", f"{ratio:.3f} ± {margin:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    tables = [*TABLES, "sizes"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    with threadpool_limits(1), config_context(skip_parameter_validation=True):
        for table in arguments.tables:
            if table == "sizes":
                sizes()
            else:
                compare(arguments.data, table, arguments.runs)


if __name__ == "__main__":
    main()
