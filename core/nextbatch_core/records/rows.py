"""A row's life: its states, its labels, and the rules that move it from one to the next.

Each rule takes a row and gives the row as it is afterwards; an equal row means no change.
A row is `labeled` exactly when it has a measurement. So a label is accepted in any state, and
nothing but `retract` takes one away.
"""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from nextbatch_strategies.errors import ConflictError

MAX_ROWS_PER_REQUEST = 100_000


class State(StrEnum):
    """The store keeps a state as its position here: add new ones at the end."""

    AVAILABLE = "available"
    PENDING = "pending"
    LABELED = "labeled"
    FAILED = "failed"
    EXCLUDED = "excluded"


class Mode(StrEnum):
    SET = "set"
    REPLICATE = "replicate"


@dataclass(frozen=True)
class Row:
    """`former` values and the reasons of all `failures` are kept, to know a stale sheet by.

    `round` is the number of the selection that proposed the row, or of the latest one when its
    label came unasked. `audit` marks a row that was drawn at random to measure the model's error.
    """

    index: int
    state: State = State.AVAILABLE
    measurements: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    former: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    selection: str | None = None
    round: int = 0
    audit: bool = False
    reason: str | None = None
    failures: tuple[str, ...] = ()

    def label(self, target: str) -> float | None:
        values = self.measurements.get(target)
        return statistics.fmean(values) if values else None

    def spread(self, target: str) -> float | None:
        values = self.measurements.get(target, ())
        return statistics.stdev(values) if len(values) > 1 else None


class Action(StrEnum):
    LABEL = "label"
    CORRECT = "correct"
    REPLICATE = "replicate"
    RETRACT = "retract"
    FAIL = "fail"
    EXCLUDE = "exclude"
    REINSTATE = "reinstate"
    RELEASE = "release"
    EXPIRE = "expire"
    IMPORT = "import"
    SELECT = "select"
    SHARE = "share"
    UNSHARE = "unshare"


@dataclass(frozen=True)
class Event:
    """One entry of a pool's append-only history. `previous` is the label that it replaced."""

    time: datetime
    user: str
    action: Action
    index: int | None = None
    id: str | None = None
    target: str | None = None
    value: float | None = None
    previous: float | None = None
    note: str | None = None


def reserve(row: Row, selection: str, round: int, audit: bool) -> Row:
    return replace(row, state=State.PENDING, selection=selection, round=round, audit=audit)


def measure(row: Row, target: str, value: float, mode: Mode, round: int) -> Row:
    known = row.measurements.get(target, ())
    if mode is Mode.REPLICATE:
        row = _with_measurements(row, target, (*known, value), dropped=())
    elif value != row.label(target):
        row = _with_measurements(row, target, (value,), dropped=known)
    if row.state is State.LABELED:
        return row
    return replace(row, state=State.LABELED, reason=None, round=row.round or round)


def retract(row: Row, target: str, value: float | None = None) -> Row:
    """Take back one measurement, or without `value` all of them for this target."""
    known = row.measurements.get(target, ())
    if value is None:
        kept, dropped = [], known
    elif value in known:
        kept, dropped = list(known), (value,)
        kept.remove(value)
    else:
        raise ConflictError(
            "no_such_measurement",
            f"Row {row.index} has no measurement {value!r} of {target!r}. It has {list(known)}.",
        )
    if not dropped:
        return row
    row = _with_measurements(row, target, tuple(kept), dropped)
    return row if row.measurements else _available(row)


def fail(row: Row, reason: str | None) -> Row:
    known = tuple(dict.fromkeys((*row.failures, reason or "")))
    return replace(_set_aside(row, State.FAILED, reason), failures=known)


def exclude(row: Row, reason: str | None) -> Row:
    return _set_aside(row, State.EXCLUDED, reason)


def reinstate(row: Row) -> Row:
    return _available(row) if row.state in (State.FAILED, State.EXCLUDED) else row


def release(row: Row, selection: str | None = None) -> Row:
    """With `selection`, a row that has since been proposed by another one stays pending."""
    held = row.state is State.PENDING and selection in (None, row.selection)
    return _available(row) if held else row


def is_current(row: Row, target: str, value: float, mode: Mode) -> bool:
    """Whether a sheet's cell repeats a measurement or, as a label, their exported mean."""
    known = row.measurements.get(target, ())
    if known and mode is Mode.SET:
        known += (statistics.fmean(known),)
    return _among(value, known)


def set_off(row: Row, target: str, value: float) -> Row:
    """The row less the measurement that a sheet's cell repeats, so that each counts only once."""
    kept = list(row.measurements[target])
    for position, known in enumerate(kept):
        if _among(value, (known,)):
            del kept[position]
            break
    return replace(row, measurements={**row.measurements, target: tuple(kept)})


def is_stale(row: Row, target: str, value: float) -> bool:
    """Whether a sheet's cell that is not current would undo a correction or a retraction."""
    return _among(value, row.former.get(target, ()))


def is_stale_failure(row: Row, reason: str) -> bool:
    """Whether a sheet's report of a failure has been overtaken."""
    is_current = row.state is State.FAILED and reason == row.reason
    return row.state is State.EXCLUDED or (reason in row.failures and not is_current)


def _among(value: float, known: tuple[float, ...]) -> bool:
    """A spreadsheet saves a number rounded, to as few as 9 significant digits in CSV."""
    near = (other for other in known if math.isclose(value, other, rel_tol=1e-8))
    return any(value == float(f"{other:.{n}g}") for other in near for n in range(9, 18))


def _with_measurements(
    row: Row, target: str, values: tuple[float, ...], dropped: tuple[float, ...]
) -> Row:
    measurements = {**row.measurements, target: values}
    former = dict(row.former)
    if dropped:
        exported_mean = statistics.fmean(row.measurements[target])
        former[target] = tuple(dict.fromkeys((*former.get(target, ()), *dropped, exported_mean)))
    return replace(
        row, measurements={name: held for name, held in measurements.items() if held}, former=former
    )


def _set_aside(row: Row, state: State, reason: str | None) -> Row:
    if row.state is State.LABELED:
        raise ConflictError(
            "row_labeled",
            f"Row {row.index} has a label, so it cannot be {state}. Retract the label first.",
        )
    return replace(row, state=state, reason=reason)


def _available(row: Row) -> Row:
    return Row(row.index, former=row.former, failures=row.failures)
