"""Applying a filled-in sheet, which may be sent in part, more than once, or out of date."""

from collections.abc import Sequence
from dataclasses import replace

from nextbatch_core.operations import labels
from nextbatch_core.operations.ledger import Ledger, RowName, find_rows, refuse
from nextbatch_core.records import rows as rules
from nextbatch_core.records.pools import Pool
from nextbatch_core.records.requests import SheetRequest
from nextbatch_core.records.results import Changes, Conflict
from nextbatch_core.records.rows import Action, Mode
from nextbatch_core.store import pools
from nextbatch_core.store.transaction import Transaction
from nextbatch_core.tables.results import Result, is_same_id

_OVERRIDE = "To store what the sheet says all the same, send it again with `overwrite`."


def apply(
    tx: Transaction, pool: Pool, user: str, entries: Sequence[Result], request: SheetRequest
) -> Changes:
    indices = _find_rows(tx, pool, entries)
    cells = [
        (entry.place, (index, target, value))
        for index, entry in zip(indices, entries, strict=True)
        for target, value in entry.values.items()
    ]
    measurements = [measurement for _, measurement in cells]
    labels.check_measurements([place for place, _ in cells], measurements, request.mode)

    ledger = Ledger(tx, pool, user, indices)
    before = {index: ledger[index] for index in indices}
    round, conflicts, repeats = pools.rounds(tx, pool), [], 0
    for index, target, value in measurements:
        row = before[index]
        if rules.is_current(row, target, value, request.mode):
            repeats += 1
            if request.mode is Mode.REPLICATE:
                before[index] = rules.set_off(row, target, value)
        elif rules.is_stale(row, target, value) and not request.overwrite:
            stored = ledger[index].label(target)
            fate = "retracted" if stored is None else f"corrected to {stored:.15g}"
            detail = f"Row {ledger.ids[index]}: {target} {value:.15g} has been {fate}. {_OVERRIDE}"
            conflicts.append(Conflict(index, ledger.ids[index], target, value, stored, detail))
        else:
            labels.enter(ledger, (index, target, value), request.mode, round)
    for index, entry in zip(indices, entries, strict=True):
        if entry.failure is not None and (conflict := _fail(ledger, index, entry, request)):
            conflicts.append(conflict)
    changes = ledger.close()
    return replace(changes, unchanged=changes.unchanged + repeats, conflicts=tuple(conflicts))


def _fail(ledger: Ledger, index: int, entry: Result, request: SheetRequest) -> Conflict | None:
    row = ledger[index]
    if row.measurements:
        cause = "has a label, which stays. If the run did fail, retract the label first."
    elif rules.is_stale_failure(row) and not request.overwrite:
        cause = f"has since been made {row.state}. {_OVERRIDE}"
    else:
        ledger.enter(Action.FAIL, rules.fail(row, entry.failure), note=entry.failure)
        return None
    detail = f"Row {ledger.ids[index]} is marked as failed, but {cause}"
    return Conflict(index, ledger.ids[index], None, None, None, detail)


def _find_rows(tx: Transaction, pool: Pool, entries: Sequence[Result]) -> list[int]:
    """A spreadsheet may rewrite an id that looks like a number, so an index comes first."""
    names = [RowName(e.place, e.index, e.id if e.index is None else None) for e in entries]
    indices = find_rows(tx, pool, names)
    faults = [
        f"{entry.place}: index {index} has the id {text!r}, not {entry.id!r}; is this the sheet "
        "of another pool, or were its columns sorted apart?"
        for entry, index, text in zip(
            entries, indices, pools.ids_of(tx, pool, indices), strict=True
        )
        if entry.id is not None and not is_same_id(entry.id, text)
    ]
    refuse("unknown_row", faults)
    return indices
