"""Random campaigns against the real service, beside a model made of a few dictionaries."""

from collections import Counter
from statistics import fmean

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import nextbatch

some_rows = st.lists(st.integers(0, 999), min_size=1, max_size=3)
values = st.sampled_from([0.0, 0.1, 85.0, 850.0])


def rows_csv(first, count):
    lines = (f"r{n},{n * 37 % 101 + 0.5},{'pq'[n % 2]}" for n in range(first, first + count))
    return "\n".join(["name,x,kind", *lines]).encode()


class Campaign(RuleBasedStateMachine):
    def __init__(self, client, http):
        super().__init__()
        self.http = http
        self.pool = client.upload(rows_csv(0, 8), id_column="name")
        self.states = ["available"] * 8
        self.measurements = {}
        self.holders = {}
        self.selections = []
        self.history = []

    def existing(self, numbers):
        return sorted({number % len(self.states) for number in numbers})

    def move(self, indices, state, *, only_from=None):
        for index in indices:
            if only_from is None or self.states[index] in only_from:
                self.states[index] = state
                self.holders.pop(index, None)

    @rule(
        size=st.integers(1, 3),
        strategy=st.sampled_from(["auto", "gsx", "random"]),
        at_once=st.integers(1, 2),
    )
    def ask(self, size, strategy, at_once):
        asked = []
        for _ in range(min(at_once, -(-self.states.count("available") // size))):
            asked.append(self.pool.ask(size, strategy, seed=0, wait=False))
        for selection in (each.wait() for each in asked):
            assert len(selection.indices) == min(size, self.states.count("available"))
            assert {self.states[index] for index in selection.indices} == {"available"}
            self.move(selection.indices, "pending")
            self.holders |= dict.fromkeys(selection.indices, selection.id)
            self.selections.append(selection)
        if not asked:
            with pytest.raises(nextbatch.ConflictError, match="No row is available"):
                self.pool.ask(size)

    @rule(numbers=some_rows, value=values, mode=st.sampled_from(["set", "replicate"]))
    def tell_twice_with_one_key(self, numbers, value, mode):
        indices = self.existing(numbers)
        body = {"labels": [{"id": f"r{index}", "value": value} for index in indices], "mode": mode}
        key = {"Idempotency-Key": f"{self.pool.id}-{len(self.history)}-{indices}-{value}-{mode}"}
        url = f"/v1/pools/{self.pool.id}/labels"
        first, again = (self.http.post(url, json=body, headers=key) for _ in range(2))
        assert (first.status_code, first.content) == (200, again.content)
        for index in indices:
            known = self.measurements.get(index, ())
            if mode == "replicate":
                self.measurements[index] = (*known, value)
            elif not known or fmean(known) != value:
                self.measurements[index] = (value,)
        self.move(indices, "labeled")

    @rule(numbers=some_rows)
    def tell_with_one_unknown_row(self, numbers):
        with pytest.raises(nextbatch.InvalidInputError):
            self.pool.tell(dict.fromkeys([*self.existing(numbers), len(self.states)], 7.0))

    @rule(numbers=some_rows)
    def retract(self, numbers):
        self.pool.retract(indices := self.existing(numbers))
        self.move(indices, "available", only_from=["labeled"])
        for index in indices:
            self.measurements.pop(index, None)

    @rule(numbers=some_rows, state=st.sampled_from(["failed", "excluded"]))
    def set_aside(self, numbers, state):
        indices, mark = (
            self.existing(numbers),
            self.pool.fail if state == "failed" else self.pool.exclude,
        )
        if any(index in self.measurements for index in indices):
            with pytest.raises(nextbatch.ConflictError):
                mark(indices)
        else:
            mark(indices)
            self.move(indices, state)

    @rule(numbers=some_rows)
    def reinstate(self, numbers):
        self.pool.reinstate(indices := self.existing(numbers))
        self.move(indices, "available", only_from=["failed", "excluded"])

    @rule(numbers=some_rows)
    def release_rows(self, numbers):
        self.pool.release(indices := self.existing(numbers))
        self.move(indices, "available", only_from=["pending"])

    @precondition(lambda self: self.selections)
    @rule(number=st.integers(0, 999))
    def release_selection(self, number):
        selection = self.selections[number % len(self.selections)]
        selection.release()
        self.move([i for i, holder in self.holders.items() if holder == selection.id], "available")

    @rule(count=st.integers(1, 3))
    def append(self, count):
        self.pool.append(rows_csv(len(self.states), count))
        self.states += ["available"] * count

    @invariant()
    def the_store_agrees(self):
        rows = list(self.pool.rows())
        assert [(row.id, row.state) for row in rows] == [
            (f"r{n}", s) for n, s in enumerate(self.states)
        ]
        assert {r.index: r.labels["y"].measurements for r in rows if r.labels} == self.measurements
        assert {r.index: r.selection for r in self.pool.rows("pending")} == self.holders
        assert +Counter(self.pool.status().counts) == Counter(self.states)

    @invariant()
    def the_history_only_grows_and_replays_to_the_labels(self):
        history = list(self.pool.history())
        assert history[: len(self.history)] == self.history
        self.history, replayed = history, {}
        for event in history:
            if event.action == "retract":
                del replayed[event.index]
            elif event.target:
                kept = replayed.get(event.index, ()) if event.action == "replicate" else ()
                replayed[event.index] = (*kept, event.value)
        assert replayed == self.measurements


@pytest.mark.filterwarnings("ignore::nextbatch.NextbatchWarning")
def test_random_campaigns_keep_the_invariants(client, http):
    seeded = settings(
        max_examples=6,
        stateful_step_count=30,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Campaign(client, http), settings=seeded)
