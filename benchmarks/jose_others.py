"""Every published strategy under the protocol of Jose et al. (2023), as RMSE over random's."""

from statistics import fmean, geometric_mean

from benchmarks.datasets import JOSE
from benchmarks.jose import final_errors, run_method
from benchmarks.reproduction import Bench, parser, show
from nextbatch_strategies.catalog import CATALOG


def main() -> None:
    given = parser(__doc__, repeats=20).parse_args()
    bench = Bench(given.data, given.processes)

    def error(name: str, method: str) -> float:
        return fmean(final_errors(run_method(bench, name, method, given.repeats)))

    # benchmarks/ has a wider comparison for auto, on data that it was not designed on.
    methods = [method for method in CATALOG if method not in ("auto", "random")]
    ratios = {
        method: [error(name, method) / error(name, "random") for name in JOSE] for method in methods
    }
    rows = [
        [method, *(f"{ratio - 1:+z.0%}" for ratio in (geometric_mean(each), max(each), *each))]
        for method, each in sorted(ratios.items(), key=lambda item: geometric_mean(item[1]))
    ]
    show("Change in RMSE from random's", ["", "geometric mean", "worst", *JOSE], rows)


if __name__ == "__main__":
    main()
