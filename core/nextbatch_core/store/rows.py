"""The states, labels and history of a pool's rows.

A row that nothing has happened to has no record. The counts, and a string with each row's state as
one byte, are written with the records, so that neither counting nor paging reads them all.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from nextbatch_core.records.pools import Pool
from nextbatch_core.records.rows import Event, Row, State
from nextbatch_core.store.transaction import Transaction, Word, key
from nextbatch_strategies.arrays import Indices

_CODES = {state: code for code, state in enumerate(State)}


def load(tx: Transaction, pool: Pool, indices: Sequence[int]) -> list[Row]:
    rows = tx.get_many(key("pool", pool.id, "rows"), [str(index) for index in indices], Row)
    return [row or Row(index) for index, row in zip(indices, rows, strict=True)]


def load_touched(tx: Transaction, pool: Pool) -> list[Row]:
    """Every row with a record, at one moment, by index. It guards nothing."""
    decode = msgspec.json.Decoder(Row).decode
    rows = map(decode, tx.redis.hvals(key("pool", pool.id, "rows")))
    return sorted((row for row in rows if row.index < pool.rows), key=lambda row: row.index)


def save(tx: Transaction, pool: Pool, rows: Sequence[Row]) -> None:
    changes: Counter[State] = Counter()
    states: list[Word] = []
    for before, after in zip(load(tx, pool, [row.index for row in rows]), rows, strict=True):
        if before.state is not after.state:
            changes[before.state] -= 1
            changes[after.state] += 1
            states += ("SET", "u8", f"#{after.index}", _CODES[after.state])
    tx.put(key("pool", pool.id, "rows"), {str(row.index): row for row in rows})
    tx.write_each("BITFIELD", key("pool", pool.id, "states"), states)
    for state, change in changes.items():
        if state is not State.AVAILABLE:
            tx.write("HINCRBY", key("pool", pool.id, "counts"), state.value, change)


def counts(tx: Transaction, pool: Pool) -> dict[State, int]:
    # The first import stores its labels before its rows become visible.
    stored = tx.redis.hgetall(key("pool", pool.id, "counts")) if pool.rows else {}
    taken = {state: int(stored.get(state.encode(), 0)) for state in State}
    return taken | {State.AVAILABLE: pool.rows - sum(taken.values())}


def in_state(tx: Transaction, pool: Pool, state: State) -> Indices:
    stored = tx.redis.get(key("pool", pool.id, "states")) or b""
    codes = np.frombuffer(stored.ljust(pool.rows, b"\0"), np.uint8, pool.rows)
    return np.flatnonzero(codes == _CODES[state])


def record(tx: Transaction, pool: Pool, events: Sequence[Event]) -> None:
    """Add to the history. Events that concern a label are also listed on their own."""
    encoded = [msgspec.json.encode(event) for event in events]
    labels = [line for line, event in zip(encoded, events, strict=True) if event.target is not None]
    tx.write_each("RPUSH", key("pool", pool.id, "history"), encoded)
    tx.write_each("RPUSH", key("pool", pool.id, "labels"), labels)


def history(
    tx: Transaction, pool: Pool, offset: int, limit: int, *, labels_only: bool = False
) -> tuple[list[Event], int]:
    """Some events, oldest first, and the number of them all."""
    name = key("pool", pool.id, "labels" if labels_only else "history")
    lines = tx.redis.lrange(name, offset, offset + limit - 1)
    return [msgspec.json.decode(line, type=Event) for line in lines], tx.redis.llen(name)
