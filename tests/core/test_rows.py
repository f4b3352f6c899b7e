"""The rules of a row, which need no store."""

import pytest

from nextbatch_core.records import rows as rules
from nextbatch_core.records.rows import Mode, Row, State
from nextbatch_strategies.errors import ConflictError

PENDING = rules.reserve(Row(0), "s1", round=3, audit=True)


def measured(*values, row=PENDING, target="y", mode=Mode.SET):
    for value in values:
        row = rules.measure(row, target, value, mode, round=9)
    return row


@pytest.mark.parametrize(
    "row", [Row(0), PENDING, rules.fail(PENDING, "x"), rules.exclude(Row(0), "x")]
)
def test_a_label_is_accepted_in_any_state(row):
    labeled = measured(2.0, row=row)
    assert (labeled.state, labeled.label("y"), labeled.reason) == (State.LABELED, 2.0, None)


def test_a_label_belongs_to_the_round_that_proposed_its_row_or_else_the_latest():
    assert (measured(1.0).round, measured(1.0, row=Row(0)).round) == (3, 9)


def test_the_same_value_again_changes_nothing_and_another_replaces_all_replicates():
    replicated = measured(1.0, 3.0, mode=Mode.REPLICATE)
    assert measured(2.0, row=replicated) == replicated
    assert measured(5.0, row=replicated).measurements == {"y": (5.0,)}


def test_a_row_stays_labeled_until_its_last_target_is_retracted():
    both = measured(2.0, target="z", row=measured(1.0))
    assert rules.retract(both, "y").state is State.LABELED
    freed = rules.retract(rules.retract(both, "y"), "z")
    assert (freed.state, freed.selection, freed.audit) == (State.AVAILABLE, None, False)
    assert rules.retract(freed, "y") == freed


def test_retracting_a_value_that_was_never_measured_is_refused():
    with pytest.raises(ConflictError, match=r"It has \[1.0\]"):
        rules.retract(measured(1.0), "y", 2.0)


def test_release_and_reinstate_touch_only_the_states_that_they_are_for():
    failed, labeled = rules.fail(PENDING, "leak"), measured(1.0)
    assert [rules.release(row) for row in (failed, labeled)] == [failed, labeled]
    assert [rules.reinstate(row) for row in (PENDING, labeled)] == [PENDING, labeled]
    assert rules.release(PENDING, "another") == PENDING
    assert rules.release(PENDING, "s1") == Row(0)


def test_a_spreadsheets_rounding_is_no_correction_and_an_old_mean_is_stale():
    row = measured(1 / 3)
    assert rules.is_current(row, "y", 0.333333333333333, Mode.SET)
    assert rules.is_current(row, "y", 0.333333333, Mode.SET)
    assert not rules.is_current(row, "y", 0.3333, Mode.SET)
    assert not rules.is_current(measured(-1234.56789012), "y", -1234.56789013, Mode.SET)
    corrected = measured(7.0, row=measured(1.0, 2.0, mode=Mode.REPLICATE))
    assert [rules.is_stale(corrected, "y", value) for value in (1.0, 1.5, 4.0)] == [1, 1, 0]
