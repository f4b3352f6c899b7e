"""Read what a user gives `simulate` into data sets, as a pool would be read."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nextbatch_core.tables.encoding import encode
from nextbatch_core.tables.names import listed
from nextbatch_core.tables.pools import read_frame, read_pool
from nextbatch_core.tables.records import Layout, Reading, Role, Roles, Table
from nextbatch_strategies.arrays import Floats
from nextbatch_strategies.errors import InvalidInputError, NextbatchError
from nextbatch_strategies.simulation.planning import Dataset

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | NDArray[Any]
Data: TypeAlias = (
    Source | Sequence[Source] | Mapping[str, Source | tuple[Source, ArrayLike]] | ArrayLike
)
Notify: TypeAlias = Callable[[str], None]


def load_datasets(
    data: Data, labels: ArrayLike | None, layout: Layout, roles: Roles, notify: Notify
) -> list[Dataset]:
    """One data set for each target of each source. `notify` is told what was assumed."""
    if labels is not None and roles.target:
        raise InvalidInputError("invalid_labels", "Give either y or target, not both.")
    datasets: list[Dataset] = []
    for name, source, given in _sources(data, labels):
        try:
            datasets += _datasets(name, source, given, layout, roles, notify)
        except NextbatchError as error:
            raise type(error)(error.code, f"{name}: {error.detail}", error.errors) from None
    if not datasets:
        raise InvalidInputError("no_data", "Give at least one file, data frame or array.")
    [(name, count)] = Counter(dataset.name for dataset in datasets).most_common(1)
    if count > 1:
        raise InvalidInputError(
            "duplicate_data", f"{name} is given twice, and would count double. Give it once."
        )
    return datasets


def _sources(data: Any, labels: ArrayLike | None) -> list[tuple[str, Any, ArrayLike | None]]:
    if labels is None and isinstance(data, Mapping):
        pairs = [each if isinstance(each, tuple) else (each, None) for each in data.values()]
        return [(str(name), pair[0], pair[1]) for name, pair in zip(data, pairs, strict=True)]
    several = labels is None and isinstance(data, list | tuple) and all(map(_is_table, data))
    sources = list(data) if several else [data]
    paths = {Path(source) for source in sources if isinstance(source, str | PathLike)}
    short = len({path.name for path in paths}) == len(paths)

    def name(number: int, source: Any) -> str:
        if isinstance(source, str | PathLike):
            path = Path(source)
            return (path.name if short else str(path)).encode(errors="replace").decode()
        return f"data {number}" if several else "data"

    return [(name(number, source), source, labels) for number, source in enumerate(sources, 1)]


def _is_table(source: object) -> bool:
    return isinstance(source, str | PathLike) or getattr(source, "ndim", 0) == 2


def _datasets(
    name: str, source: Any, given: ArrayLike | None, layout: Layout, roles: Roles, notify: Notify
) -> Iterator[Dataset]:
    reading = _read(source, layout, roles)
    if given is None and not roles.target and not _has_labels(reading.table):
        last = _last_column(reading.table, roles)
        notify(f"{name}: no target was named, so the last column, {last!r}, is the target.")
        reading = _read(source, layout, replace(roles, target=(last,)))
    table = reading.table
    for warning in reading.warnings:
        notify(f"{name}: {warning}")
    targets = {target: table.number_column(target) for target in table.names(Role.TARGET)}
    if given is not None:
        targets = {str(getattr(given, "name", None) or "y"): _labels(given, source, len(table))}
    features = encode(table).features
    for target, labels in targets.items():
        if blank := int(np.isnan(labels).sum()):
            notify(f"{name}: rows without a label for {target!r} are left out ({blank:,}).")
        full_name = name if len(targets) == 1 else f"{name} ({target})"
        yield Dataset.of(full_name, target, features, labels)


def _read(source: Any, layout: Layout, roles: Roles) -> Reading:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, roles)
    if not isinstance(source, str | PathLike):
        return read_frame(np.asarray(source), roles)
    try:
        with Path(source).open("rb") as file:
            return read_pool(file, layout, roles)
    except OSError as error:
        raise InvalidInputError(
            "unreadable_file", f"The file cannot be read: {error.strerror or error}."
        ) from None


def _has_labels(table: Table) -> bool:
    return any(not np.isnan(table.number_column(name)).all() for name in table.names(Role.TARGET))


def _last_column(table: Table, roles: Roles) -> str:
    """A table read with no target has a blank one added, which is passed over."""
    columns = [column for column in table.columns if column.role is not Role.TARGET]
    last = [column for column in columns if column.name not in roles.ignore][-1]
    if last.role is not Role.NUMBER:
        raise InvalidInputError(
            "no_target",
            f"No target was named, and the last column, {last.name!r}, does not hold measured "
            f"numbers. Set target to one of {listed(table.names(Role.NUMBER))}.",
        )
    return last.name


def _labels(given: Any, source: Any, rows: int) -> Floats:
    indexed = isinstance(given, pd.Series | pd.DataFrame) and isinstance(source, pd.DataFrame)
    if indexed and not given.index.equals(source.index):
        raise InvalidInputError(
            "invalid_labels", "The index of y differs from the table's. Align y with the rows."
        )
    try:
        labels = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidInputError("invalid_labels", f"y must hold numbers: {error}.") from None
    if labels.shape not in ((rows,), (rows, 1)) or np.isinf(labels).any():
        raise InvalidInputError(
            "invalid_labels",
            f"y must hold one finite number, or NaN, for each of the {rows:,} rows. "
            f"Its shape is {labels.shape}.",
        )
    return labels.ravel()
