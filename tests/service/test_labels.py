import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import nextbatch
from tests.pools import counts_of, labels_of, problem, upload


def test_labels_land_on_their_rows_in_any_order_by_id_or_index(client):
    pool = upload(client, ids=True)
    pool.tell({"m-31": 3.1, 2: 0.2, "m-7": 0.7, 19: 1.9})
    assert labels_of(pool) == {2: 0.2, 7: 0.7, 19: 1.9, 31: 3.1}


def test_a_label_keeps_every_digit(client):
    values = {0: 0.1 + 0.2, 1: 1e-300, 2: -1.2345678901234567e89, 3: 0.0}
    pool = upload(client)
    pool.tell(values)
    assert labels_of(pool) == values


def test_a_bare_integer_is_refused_where_the_ids_are_numerals(client):
    lines = [f"{number},{number * 7 % 101}.5" for number in range(1, 101)]
    pool = client.upload("\n".join(["run,x", *lines]).encode(), id_column="run")
    for change in (lambda: pool.tell({17: 0.4}), lambda: pool.fail([17])):
        with pytest.raises(nextbatch.InvalidInputError, match="17 is ambiguous"):
            change()
    pool.tell({17: 0.4}, by="id")
    pool.tell({17: 0.5}, by="index")
    pool.tell({"50": 0.6})
    assert labels_of(pool) == {16: 0.4, 17: 0.5, 49: 0.6}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"id": "nobody", "value": 1}, "no row has the id 'nobody'"),
        ({"index": 100, "value": 1}, "index 100 is not from 0 to 99"),
        ({"index": -1, "value": 1}, "whole number from 0"),
        ({"index": 1.5, "value": 1}, "whole number"),
        ({"index": 3, "id": "m-4", "value": 1}, "is that of index 4, not 3"),
        ({"index": 57, "value": float("nan")}, "not NaN"),
        ({"index": 57, "value": float("inf")}, "finite"),
        ({"index": 57, "value": 1e200}, "past the limit"),
        ({"index": 57, "value": None}, "not null"),
        ({"index": 57, "value": "1.5"}, "without quotes"),
        ({"index": 57, "value": True}, "Must be a number"),
        ({"index": 57, "value": 1, "target": "z"}, "no target 'z'"),
        ({"index": 3, "value": 9}, "replicate"),
        ({"value": 1}, "`index` or its `id`"),
    ],
)
def test_one_bad_label_is_named_and_none_is_stored(client, http, entry, words):
    pool = upload(client, 100, ids=True)
    labels = [{"index": index, "value": index / 10} for index in range(100)]
    labels[57] = entry
    response = http.post(f"/v1/pools/{pool.id}/labels", content=json.dumps({"labels": labels}))
    detail = problem(response, 422)
    assert detail.startswith("labels[57]")
    assert words in detail
    assert (counts_of(pool), list(pool.labels())) == ({"available": 100}, [])


def test_the_history_shows_a_label_its_correction_and_its_retraction(client):
    pool = upload(client, labeled=0)
    pool.tell({0: 850})
    assert pool.tell({0: 850}).unchanged == 1
    pool.tell({0: 85})
    assert labels_of(pool) == {0: 85}
    pool.retract(0)
    assert counts_of(pool) == {"available": 40}
    story = [(str(event.action), event.value, event.previous) for event in pool.labels()]
    assert story == [("label", 850, None), ("correct", 85, 850), ("retract", None, 85)]
    assert {event.user for event in pool.labels()} == {client.me().name}


def test_replicates_that_are_sent_twice_count_once(client, http):
    pool = upload(client)
    body = {"labels": [{"index": 4, "value": v} for v in (1, 2, 6)], "mode": "replicate"}
    first, second = (
        http.post(f"/v1/pools/{pool.id}/labels", json=body, headers={"Idempotency-Key": "k"})
        for _ in range(2)
    )
    assert first.content == second.content
    [row] = pool.rows("labeled")
    assert (row.labels["y"].measurements, row.labels["y"].value) == ((1, 2, 6), 3)
    assert row.labels["y"].spread == pytest.approx(7**0.5)
    pool.retract(4, value=6)
    assert labels_of(pool) == {4: 1.5}


def test_no_replicate_is_lost_when_many_arrive_at_once(client):
    pool = upload(client)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda value: pool.tell({0: value}, mode="replicate"), range(40)))
    [row] = pool.rows("labeled")
    assert sorted(row.labels["y"].measurements) == list(range(40))


def test_a_second_target_joins_the_first(client):
    lines = [f"{index * 7 % 31},{index % 5},," for index in range(30)]
    pool = client.upload("\n".join(["a,b,heat,cool", *lines]).encode(), target=["heat", "cool"])
    pool.tell({index: float(index * 7 % 31) for index in range(12)}, target="heat")
    assert set(pool.ask(2).reasons[0].predicted) == {"heat"}
    pool.tell({index: {"cool": index % 5} for index in range(12)})
    assert set(pool.ask(2).reasons[0].predicted) == {"heat", "cool"}
    assert set(pool.ask(2, target="cool").reasons[0].predicted) == {"cool"}
    assert (labels_of(pool, "heat")[5], labels_of(pool, "cool")[5]) == (4, 0)
    with pytest.raises(nextbatch.InvalidInputError, match="several targets"):
        pool.tell({20: 1.0})
    with pytest.raises(nextbatch.InvalidInputError, match="serves one target"):
        pool.ask(2, "qbc")


def test_a_labeled_row_cannot_be_set_aside_and_the_request_changes_nothing(client):
    pool = upload(client, labeled=1)
    with pytest.raises(nextbatch.ConflictError, match="Retract the label first"):
        pool.exclude([5, 0])
    assert counts_of(pool) == {"available": 39, "labeled": 1}


def test_a_request_with_many_labels_is_stored_whole(client):
    pool = upload(client, 5000)
    pool.tell({index: index / 2 for index in range(5000)})
    assert counts_of(pool) == {"labeled": 5000}
    assert [event.value for event in pool.labels()] == [index / 2 for index in range(5000)]
