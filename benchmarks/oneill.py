"""The comparison and the sweep of O'Neill (2015), with the published figures in brackets."""

import numpy as np

from benchmarks.datasets import ONEILL
from benchmarks.oneill_published import AREAS, STRATEGIES, SWEEP_AREAS
from benchmarks.reproduction import Bench, parser, show
from nextbatch_core.report.wording import number, probability
from nextbatch_strategies.features import Features
from nextbatch_strategies.simulation.planning import Dataset
from nextbatch_strategies.simulation.protocols import build_protocol
from nextbatch_strategies.simulation.records import BASELINE

LEVELS = (0.25, 0.5, 0.75)


def compare(bench: Bench, repeats: int, others: list[str]) -> None:
    protocol = build_protocol("oneill", [*STRATEGIES, *others], repeats=repeats)
    summary = bench.run([bench.load(name) for name in ONEILL], protocol, "oneill").summary
    rows = [
        [
            comparison.plan.dataset,
            *(
                f"{number(comparison.result(name).area)} ({number(area)})"
                for name, area in zip(STRATEGIES, AREAS[comparison.plan.dataset], strict=True)
            ),
        ]
        for comparison in summary.comparisons
    ]
    show("Table 4: area under the curve (published)", ["", *STRATEGIES], rows)

    ranking = summary.ranking
    assert ranking is not None
    rows = []
    for rank in ranking.ranks:
        pairs = [each.result(rank.contender).against(BASELINE) for each in summary.comparisons]
        changes = [pair.change for pair in pairs if pair and pair.change is not None]
        rows.append(
            [
                rank.contender,
                f"{rank.mean:.2f}",
                f"{sum(change < 0 for change in changes)} of {len(changes)}" if changes else "-",
                f"{np.median(changes):+.1%}" if changes else "-",
                probability(rank.nemenyi.get(BASELINE)),
                probability(rank.nemenyi.get("density")),
            ]
        )
    headings = ["", "mean rank", "beats random", "median change", "p vs random", "p vs density"]
    show("Table 6: ranks and Nemenyi's test", headings, rows)
    print(f"\nFriedman aligned ranks: {ranking.statistic:.2f}, p = {ranking.p:.2g}")


def sweep(bench: Bench, repeats: int) -> None:
    """Section 4.2: 400 rows in each pool, x uniform from 0 to 100, and y = x plus normal noise."""
    names = {(o, a): f"egal:alpha={a},omega={o}" for o in LEVELS for a in LEVELS}
    datasets = []
    for noise in SWEEP_AREAS:
        generator = np.random.default_rng(noise)
        x = generator.uniform(0, 100, 500)
        y = x + generator.normal(0, noise, len(x))
        datasets.append(Dataset.of(f"noise {noise}", "y", Features.standardise(x[:, None]), y))
    protocol = build_protocol("oneill", names.values(), repeats=repeats)
    comparisons = bench.run(datasets, protocol, "oneill-sweep").summary.comparisons
    rows = [
        [
            str(noise),
            str(omega),
            *(
                f"{comparison.result(names[omega, alpha]).area:.0f} ({area})"
                for alpha, area in zip(LEVELS, areas, strict=True)
            ),
        ]
        for (noise, table), comparison in zip(SWEEP_AREAS.items(), comparisons, strict=True)
        for omega, areas in zip(LEVELS, table, strict=True)
    ]
    headings = ["noise", "omega", *(f"alpha {alpha}" for alpha in LEVELS)]
    show("Table 2: area under the curve of egal on noisy lines (published)", headings, rows)


def main() -> None:
    arguments = parser(__doc__, repeats=5)
    arguments.add_argument("--also", nargs="+", default=[], help="more strategies to rank")
    given = arguments.parse_args()
    bench = Bench(given.data, given.jobs)
    sweep(bench, given.repeats)
    compare(bench, given.repeats, given.also)


if __name__ == "__main__":
    main()
