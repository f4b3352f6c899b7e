"""Changing rows: finding the ones that a request names, and keeping their history in step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nextbatch_core.records.pools import Pool
from nextbatch_core.records.requests import RowNames
from nextbatch_core.records.results import Changes
from nextbatch_core.records.rows import Action, Event, Row
from nextbatch_core.store import pools, rows
from nextbatch_core.store.transaction import Transaction
from nextbatch_strategies.errors import InvalidInputError

_MOST_FAULTS = 100


@dataclass(frozen=True)
class RowName:
    """`place` is where the request names the row, for messages."""

    place: str
    index: int | None
    id: str | None


class Ledger:
    """Some rows of a pool. Nothing is stored before `close`."""

    def __init__(self, tx: Transaction, pool: Pool, user: str, indices: Iterable[int]) -> None:
        wanted = list(dict.fromkeys(indices))
        self._tx, self._pool, self._user = tx, pool, user
        self._rows = dict(zip(wanted, rows.load(tx, pool, wanted), strict=True))
        self._events: list[Event] = []
        self._unchanged = 0
        self.ids = dict(zip(wanted, pools.ids_of(tx, pool, wanted), strict=True))

    def __getitem__(self, index: int) -> Row:
        return self._rows[index]

    def enter(
        self,
        action: Action,
        row: Row,
        target: str | None = None,
        value: float | None = None,
        note: str | None = None,
    ) -> None:
        """Take `row` in place of the one with its index, if it differs."""
        before = self._rows[row.index]
        if row == before:
            self._unchanged += 1
            return
        self._rows[row.index] = row
        previous = None if target is None else before.label(target)
        if action is Action.LABEL and previous is not None:
            action = Action.CORRECT
        now, text = self._tx.now, self.ids[row.index]
        event = Event(now, self._user, action, row.index, text, target, value, previous, note)
        self._events.append(event)

    def close(self) -> Changes:
        changed = {event.index for event in self._events}
        rows.save(self._tx, self._pool, [r for r in self._rows.values() if r.index in changed])
        rows.record(self._tx, self._pool, self._events)
        return Changes(tuple(self._events), self._unchanged)


def note(tx: Transaction, pool: Pool, user: str, action: Action, text: str) -> None:
    """Record something that concerns the whole pool."""
    rows.record(tx, pool, [Event(tx.now, user, action, note=text)])


def find_rows(tx: Transaction, pool: Pool, names: Sequence[RowName]) -> list[int]:
    ids = [name.id for name in names if name.id is not None]
    index_of = dict(zip(ids, pools.indices_of(tx, pool, ids), strict=True))
    found, faults = [], []
    for name in names:
        place, given, text = name.place, name.index, name.id
        index = given if text is None else index_of[text]
        if index is None:
            faults.append(f"{place}: no row has the id {text!r}")
        elif not 0 <= index < pool.rows:
            faults.append(f"{place}: index {index} is not from 0 to {pool.rows - 1}")
        elif given not in (None, index):
            faults.append(f"{place}: the id {text!r} is that of index {index}, not {given}")
        else:
            found.append(index)
    refuse("unknown_row", faults)
    return found


def find_named(tx: Transaction, pool: Pool, names: RowNames) -> list[int]:
    by_id = [RowName(f"ids[{at}]", None, text) for at, text in enumerate(names.ids)]
    by_index = [RowName(f"indices[{at}]", index, None) for at, index in enumerate(names.indices)]
    return list(dict.fromkeys(find_rows(tx, pool, by_id + by_index)))


def refuse(code: str, faults: Sequence[str]) -> None:
    if faults:
        more = f" ({len(faults) - 1:,} more like it)" if len(faults) > 1 else ""
        detail = f"{faults[0]}{more}. Nothing was stored: correct it and send the whole again."
        raise InvalidInputError(code, detail, faults[:_MOST_FAULTS])
