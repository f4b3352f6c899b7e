"""Compare strategies on data whose labels are known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from nextbatch.simulation.datasets import load_datasets
from nextbatch.simulation.results import Simulation
from nextbatch.simulation.running import run_simulation
from nextbatch.sources import Source, split_reading, warn
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.simulation.judges import Regressor
from nextbatch_strategies.simulation.protocols import Entry, build_protocol
from nextbatch_strategies.validation import whole_number

__all__ = ["Simulation", "simulate"]


def simulate(
    source: Source,
    y: ArrayLike | None = None,
    *,
    strategies: Iterable[Entry] | None = None,
    preset: str = "default",
    start: float | None = None,
    batch_size: float | None = None,
    budget: float | None = None,
    repeats: int | None = None,
    test_share: float | None = None,
    judge: str | Regressor = None,
    init: str | None = None,
    seed: int = 0,
    pool_rows: int | None = None,
    judged_at: Sequence[int] | None = None,
    processes: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: bool = True,
    **reading: Any,
) -> Simulation:
    """Hide the labels, replay each strategy on the same splits and starts, and compare the errors.

    `source` is a file, a data frame or an array; a list of them; or a dict from names to them or to
    `(X, y)` pairs. The labels are `y`, the column named by `target`, or else the last column.
    `judge` is "forest", "linear", "lasso", "network" or any scikit-learn regressor. Other keywords,
    such as `id_column` and `ignore`, say how tables are read. Called again after an interruption,
    it resumes. docs/simulation.md describes every setting.
    """
    if "strategy" in reading:
        raise InvalidInputError(
            "unknown_option", "Name what to compare in `strategies`, as in strategies=['gsx']."
        )
    regressor = None if isinstance(judge, str | None) else _checked(judge)
    protocol = build_protocol(
        preset,
        strategies,
        start=start,
        batch_size=batch_size,
        budget=budget,
        repeats=repeats,
        test_share=test_share,
        judge=judge if regressor is None else None,
        init=init,
        seed=seed,
        pool_rows=pool_rows,
        judged_at=judged_at,
    )
    if regressor is not None:
        protocol = replace(protocol, judge=type(regressor).__name__)
    layout, roles = split_reading(**reading)
    datasets, notices = load_datasets(source, y, layout, roles)
    warn(notices)
    return run_simulation(
        datasets,
        protocol,
        judge=regressor,
        processes=None if processes is None else whole_number("processes", processes, least=1),
        checkpoint=None if checkpoint is None else Path(checkpoint),
        progress=progress,
    )


def _checked(judge: Regressor) -> Regressor:
    complete = all(hasattr(judge, method) for method in ("fit", "predict", "get_params"))
    tagged = hasattr(judge, "__sklearn_tags__")
    if isinstance(judge, type) or not complete or (tagged and is_classifier(judge)):
        raise InvalidInputError(
            "invalid_protocol",
            f"The judge must be a name, or a scikit-learn regressor like Ridge(), not {judge!r}.",
        )
    return judge
