"""The looser forms in which Python callers may give rows, conditions and a focus."""

from collections.abc import Iterable
from numbers import Integral
from typing import Literal, TypeAlias

from nextbatch_core.records.requests import RowNames
from nextbatch_core.tables.conditions import Condition, parse_condition
from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.problem import Focus

RowKey: TypeAlias = str | int
"""Text is an id, and an integer is an index."""
Rows: TypeAlias = RowKey | Iterable[RowKey] | RowNames
By: TypeAlias = Literal["id", "index"] | None
Where: TypeAlias = str | Condition | Iterable[str | Condition]
Ends: TypeAlias = tuple[float | None, float | None]


def row_key(row: object, by: By) -> RowKey:
    if by not in ("id", "index", None):
        raise InvalidInputError("invalid_request", f"`by` must be 'id' or 'index', not {by!r}.")
    if isinstance(row, Integral) and not isinstance(row, bool):
        return str(row) if by == "id" else int(row)
    if isinstance(row, str) and (by != "index" or row.isdecimal()):
        return int(row) if by == "index" else str(row)
    raise InvalidInputError(
        "invalid_request", f"{row!r} names no row. Give an id as text, or an index as an integer."
    )


def listed(rows: RowKey | Iterable[RowKey]) -> list[RowKey]:
    return list(rows) if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]


def row_names(keys: Iterable[RowKey]) -> RowNames:
    keys = list(keys)
    ids = tuple(key for key in keys if isinstance(key, str))
    return RowNames(ids, tuple(key for key in keys if isinstance(key, int)))


def conditions(where: Where) -> tuple[Condition, ...]:
    given = [where] if isinstance(where, str | Condition) else where
    return tuple(parse_condition(each) if isinstance(each, str) else each for each in given)


def focus_of(ends: Ends | None) -> Focus | None:
    if ends is None:
        return None
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise InvalidInputError(
            "invalid_focus", f"A focus is a pair (low, high), as in (77, None), not {ends!r}."
        )
    return Focus(*ends)
