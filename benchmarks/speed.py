"""Time and memory of selections in process, as ratios to scikit-activeml in the same run.

    python -m benchmarks.speed [--tables peers million growth] [--strategies NAME ...]

Both sides get the same float32 matrix and one thread. Our times include standardising it.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from skactiveml.pool import CoreSet, QueryByCommittee, RegressionTreeBasedAL
from skactiveml.regressor import SklearnRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.tree import DecisionTreeRegressor
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import nextbatch
from nextbatch_strategies.arrays import Floats, Matrix
from nextbatch_strategies.catalog import CATALOG

LABELS = 200
SIZE = 100
CLUSTERS = 50
SHAPES = ("Gaussian", "clustered")
LEAF_RULES = ("random", "diversity", "representativity")

# Every strategy's defaults, and the options that lead to other arithmetic.
VARIANTS = sorted(
    [
        *CATALOG,
        "emcm model=gbt",
        "lcmd space=inputs",
        "optimal-design criterion=A",
        "qbc model=linear",
        "rt-al leaf=diversity",
        "rt-al leaf=representativity",
    ]
)

Row = dict[str, str]


@dataclass(frozen=True, eq=False)
class Pool:
    features: Matrix
    labels: Floats

    @classmethod
    def generate(cls, shape: str, rows: int, columns: int, labels: int = LABELS) -> Self:
        rng = np.random.default_rng(0)
        features = rng.standard_normal((rows, columns), dtype=np.float32)
        if shape == "clustered":
            centres = 4 * rng.standard_normal((CLUSTERS, columns), dtype=np.float32)
            features += centres[rng.integers(CLUSTERS, size=rows)]
        known = rng.choice(rows, labels, replace=False)
        first, second, third = features[known, :3].T
        values = np.full(rows, np.nan)
        values[known] = np.sin(first) + second * third + rng.normal(0, 0.1, labels)
        return cls(features, values)


def ours(variant: str, pool: Pool) -> object:
    strategy, *settings = variant.split()
    options: dict[str, Any] = dict(setting.split("=") for setting in settings)
    return nextbatch.select(pool.features, pool.labels, SIZE, strategy, seed=0, **options)


def core_set(pool: Pool) -> object:
    classes = np.where(np.isnan(pool.labels), np.nan, 0.0)  # It reads only which rows have one.
    return CoreSet(random_state=0).query(pool.features, classes, batch_size=SIZE)


def peer_qbc(pool: Pool) -> object:
    trees = BaggingRegressor(n_estimators=5, max_samples=0.8, bootstrap=False, random_state=0)
    strategy = QueryByCommittee(random_state=0)
    return strategy.query(pool.features, pool.labels, SklearnRegressor(trees), batch_size=SIZE)


def peer_rt_al(leaf: str, pool: Pool) -> object:
    tree = SklearnRegressor(DecisionTreeRegressor(min_samples_leaf=5, random_state=0))
    strategy = RegressionTreeBasedAL(method=leaf, random_state=0)
    return strategy.query(pool.features, pool.labels, tree, batch_size=SIZE)


def seconds(work: Callable[[Pool], object], pool: Pool) -> float:
    """The least CPU time of ten runs, or of as many as start within two seconds."""
    times: list[float] = []
    while len(times) < 10 and sum(times) < 2:
        start = time.process_time()
        work(pool)
        times.append(time.process_time() - start)
    return min(times)


def cost(variant: str, pool: Pool) -> tuple[float, int]:
    """CPU seconds, and the peak of the bytes allocated. Tracing is slow, so it has its own run."""
    tracemalloc.start()
    ours(variant, pool)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds(partial(ours, variant), pool), peak


def against(value: float, *, least: float = 0, most: float = np.inf) -> str:
    return f"{value:.2f}" + ("" if least <= value <= most else " MISSED")


def peers(variants: Sequence[str]) -> Iterator[Row]:
    """How many times faster than the peer."""
    contests: list[tuple[str, Callable[[Pool], object], int, int, int]] = [
        ("gsx", core_set, 200_000, 50, 20),
        ("auto", core_set, 1_000_000, 100, 15),
        ("qbc batch=top", peer_qbc, 200_000, 50, 3),
        ("qbc", peer_qbc, 200_000, 50, 1),
        *((f"rt-al leaf={leaf}", partial(peer_rt_al, leaf), 200_000, 50, 3) for leaf in LEAF_RULES),
    ]
    for variant, peer, rows, columns, target in contests:
        if variant.split()[0] not in variants:
            continue
        row = {"strategy": variant, "pool": f"{rows:,} x {columns}", "target": str(target)}
        for shape in SHAPES:
            pool = Pool.generate(shape, rows, columns)
            theirs, own = seconds(peer, pool), seconds(partial(ours, variant), pool)
            row[shape] = f"{against(theirs / own, least=target)} ({own:.2f} s, {theirs:.2f} s)"
        yield row


def million(variants: Sequence[str]) -> Iterator[Row]:
    """1,000,000 x 100: time over CoreSet's and memory over the matrix's. Target: 3 at most."""
    rows = {variant: {"strategy": variant} for variant in variants}
    for shape in SHAPES:
        pool = Pool.generate(shape, 1_000_000, 100)
        theirs = seconds(core_set, pool)
        for variant, row in rows.items():
            own, peak = cost(variant, pool)
            row[f"time, {shape}"] = f"{against(own / theirs, most=3)} ({own:.1f} s)"
            row[f"memory, {shape}"] = against(peak / pool.features.nbytes, most=3)
    yield from rows.values()


def growth(variants: Sequence[str]) -> Iterator[Row]:
    """From 100,000 x 100 to 10 times the rows or labels, clustered. Target: 12 at most."""
    base = Pool.generate("clustered", 100_000, 100)
    larger = {
        "rows": Pool.generate("clustered", 1_000_000, 100),
        "labels": Pool.generate("clustered", 100_000, 100, 10 * LABELS),
    }
    for variant in variants:
        row, (base_seconds, base_peak) = {"strategy": variant}, cost(variant, base)
        for more, pool in larger.items():
            own, peak = cost(variant, pool)
            row[f"time, {more}"] = against(own / base_seconds, most=12)
            row[f"memory, {more}"] = against(peak / base_peak, most=12)
        yield row


def main() -> None:
    tables = {table.__name__: table for table in (peers, million, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--strategies", nargs="+", choices=CATALOG, default=list(CATALOG))
    arguments = parser.parse_args()
    variants = [variant for variant in VARIANTS if variant.split()[0] in arguments.strategies]

    warnings.simplefilter("ignore", nextbatch.NextbatchWarning)  # The notices of sampling.
    small = Pool.generate("Gaussian", 500, 10)
    for variant in variants:
        ours(variant, small)  # Compiles, and loads the libraries whose threads we limit.
    with threadpool_limits(1):
        for name in arguments.tables:
            rows = list(tables[name](variants))
            table = tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)
            print(f"{tables[name].__doc__}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
