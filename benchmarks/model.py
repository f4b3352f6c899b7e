"""Measure Surrogate and the error estimate on the rows that `auto` picks under Jose's protocol.

Finished runs are kept in .runs/surrogate/. Delete it after a change to the model or `auto`.
"""

import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks import jose_published
from benchmarks.datasets import JOSE, NAMES, load
from benchmarks.reproduction import parser, show
from nextbatch_strategies.arrays import Floats, Indices
from nextbatch_strategies.model.advice import error_decay, gain_share
from nextbatch_strategies.model.blend import root_mean_square
from nextbatch_strategies.model.error import pool_error
from nextbatch_strategies.model.surrogate import Surrogate
from nextbatch_strategies.simulation.campaigns import replay
from nextbatch_strategies.simulation.judges import score
from nextbatch_strategies.simulation.planning import Dataset, make_plan
from nextbatch_strategies.simulation.protocols import build_protocol
from nextbatch_strategies.simulation.splits import Split, split_rows

RUNS = Path(".runs/surrogate")
HELD_OUT = ("concrete", "wine_white", "bike", "kin8nm", "protein", "energy")
BATCH = 20

Result = TypeVar("Result")


@dataclass(frozen=True)
class Fit:
    """A model's error on the test rows, and what it says of the unlabeled rows of the pool."""

    rmse: float
    coverage: float
    estimate_over_truth: float
    cross_validation_over_truth: float
    interval_holds: bool
    expected_gain: float


@dataclass(frozen=True)
class Run:
    """The fits at the full budget, one batch before it, at half of it, and on random rows."""

    forest_rmse: float
    full: Fit
    before: Fit
    half: Fit | None
    random: Fit


def fit(split: Split, chosen: Indices) -> Fit:
    pool = split.features.standard
    model = Surrogate().fit(pool[chosen], split.labels[chosen])
    lower, upper = model.predict_interval(split.test_features)
    rest = np.setdiff1d(np.arange(len(pool)), chosen)
    truth = root_mean_square(model.predict(pool[rest]) - split.labels[rest])
    estimate = pool_error(model.blend_, pool[np.delete(chosen, model.wild_rows_)], pool[rest])
    return Fit(
        rmse=root_mean_square((lower + upper) / 2 - split.test_labels),
        coverage=float(np.mean((lower <= split.test_labels) & (split.test_labels <= upper))),
        estimate_over_truth=estimate.rmse / truth,
        cross_validation_over_truth=root_mean_square(model.blend_.residuals) / truth,
        interval_holds=estimate.lower <= truth <= estimate.upper,
        expected_gain=gain_share(error_decay(model.blend_, pool[rest]), len(chosen), BATCH),
    )


def campaign(dataset: Dataset, repeat: int, strategy: str, budget: int) -> tuple[Split, Indices]:
    protocol = build_protocol("jose", ["auto"], budget=budget, pool_rows=1200)
    plan = make_plan(dataset, protocol)
    split = split_rows(dataset, protocol, plan, repeat)
    return split, replay(split, protocol, plan, protocol.contender(strategy)).chosen[budget]


def kept(name: str, kind: type[Result], compute: Callable[[], Result]) -> Result:
    path = RUNS / f"{name}.json"
    if not path.exists():
        path.write_bytes(msgspec.json.encode(compute()))
    return msgspec.json.decode(path.read_bytes(), type=kind)


def full_budget(dataset: Dataset) -> int:
    return 60 if dataset.name == "orange" else 100


def baseline(dataset: Dataset, repeat: int) -> Fit:
    return kept(
        f"random-{dataset.name}-{repeat}",
        Fit,
        lambda: fit(*campaign(dataset, repeat, "random", full_budget(dataset))),
    )


def run(dataset: Dataset, repeat: int) -> Run:
    def compute() -> Run:
        budget = full_budget(dataset)
        split, chosen = campaign(dataset, repeat, "auto", budget)
        halved = dataset.name in JOSE
        return Run(
            forest_rmse=score(split, build_protocol("jose"), chosen).rmse,
            full=fit(split, chosen),
            before=fit(split, chosen[:-BATCH]),
            half=fit(*campaign(dataset, repeat, "auto", budget // 2)) if halved else None,
            random=baseline(dataset, repeat),
        )

    return kept(f"auto-{dataset.name}-{repeat}", Run, compute)


def with_margin(values: Sequence[float]) -> str:
    margin = stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    return f"{np.mean(values):.2f} ± {margin:.2f}"


def show_half(results: Mapping[str, list[Run]]) -> None:
    best = np.min(list(jose_published.RMSE.values()), axis=0)
    published = dict(zip(jose_published.DATASETS, best, strict=True))
    show(
        "RMSE with half the labels, with its 95% interval",
        ["Set", "Best published, all labels", "Half the labels", "All labels"],
        [
            [
                name,
                f"{published[name]:.2f}",
                with_margin([each.half.rmse for each in runs if each.half]),
                with_margin([each.full.rmse for each in runs]),
            ]
            for name, runs in results.items()
            if name in JOSE
        ],
    )


def over_forest(runs: Sequence[Run]) -> float:
    return sum(each.full.rmse for each in runs) / sum(each.forest_rmse for each in runs)


def show_accuracy(results: Mapping[str, list[Run]]) -> None:
    rows = [
        [
            title(name),
            f"{over_forest(runs):.3f}",
            f"{np.mean([each.full.coverage for each in runs]):.1%}",
            f"{np.mean([each.before.expected_gain for each in runs]):.1%}",
            f"{1 - np.mean([each.full.rmse / each.before.rmse for each in runs]):.1%}",
        ]
        for name, runs in results.items()
    ]
    headings = ["Set", "RMSE / forest's", "Coverage", "Last batch: expected gain", "Real gain"]
    show("Surrogate on auto's rows (* held out)", headings, rows)
    for group, held in (("all", (True, False)), ("development", (False,)), ("held out", (True,))):
        ratios = [over_forest(runs) for name, runs in results.items() if (name in HELD_OUT) in held]
        if ratios:
            print(f"RMSE / forest's, geometric mean, {group}: {stats.gmean(ratios):.3f}")


def show_estimates(results: Mapping[str, list[Run]]) -> None:
    def describe(ratios: Floats) -> str:
        return f"{np.median(ratios):.2f} ({np.median(np.abs(ratios - 1)):.0%})"

    rows = [
        [
            title(name),
            describe(np.array([each.full.estimate_over_truth for each in runs])),
            describe(np.array([each.full.cross_validation_over_truth for each in runs])),
            describe(np.array([each.random.cross_validation_over_truth for each in runs])),
            f"{np.mean([each.full.interval_holds for each in runs]):.0%}",
        ]
        for name, runs in results.items()
    ]
    headings = ["Set", "Estimate", "Cross-validation", "Same, random rows", "Interval holds"]
    show("Over the true pool error: median (median distance from 1)", headings, rows)


def show_cost() -> None:
    """With many labels, a fiftieth of the million rows is predicted and the time scaled up."""
    generator = np.random.default_rng(0)
    pool = generator.standard_normal((1_000_000, 100), dtype=np.float32)
    labels = np.sin(2 * pool[:, 0]) + pool[:, 1] * pool[:, 2] + generator.normal(0, 0.1, len(pool))
    table = []
    for count, rows in ((100, pool), (2000, pool[-20_000:]), (10_000, pool[-20_000:])):
        cells = [f"{count:,}"]
        for model in (RandomForestRegressor(min_samples_leaf=3, random_state=0), Surrogate()):
            began = time.process_time()
            model.fit(pool[:count], labels[:count])
            fitted = time.process_time()
            model.predict(rows)
            seconds = (time.process_time() - fitted) * len(pool) / len(rows)
            cells.append(f"{fitted - began:.1f} s, {seconds:.0f} s")
        tracemalloc.start()
        model.predict(rows[:10_000])
        table.append([*cells, f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"])
        tracemalloc.stop()
    headings = ["Labels", "Forest", "Surrogate", "Its working memory"]
    show("CPU time to fit, and to predict 1,000,000 rows of 100 features", headings, table)


def title(name: str) -> str:
    return f"{name} *" if name in HELD_OUT else name


def main() -> None:
    options = parser(__doc__, repeats=30)
    options.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    options.add_argument("--cost", action="store_true", help="measure time and memory instead")
    arguments = options.parse_args()
    if arguments.cost:
        with threadpool_limits(1):
            show_cost()
        return
    RUNS.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Run]] = {}
    for name in sorted(arguments.sets, key=HELD_OUT.__contains__):
        dataset = load(arguments.data, name)
        tasks = (delayed(run)(dataset, repeat) for repeat in range(arguments.repeats))
        results[name] = Parallel(arguments.processes or -1)(tasks)
    show_half(results)
    show_accuracy(results)
    show_estimates(results)


if __name__ == "__main__":
    main()
