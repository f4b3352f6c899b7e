"""Logs, metrics, and the life of the processes."""

import json
import os
import signal
import subprocess
import sys

import httpx
from prometheus_client.parser import text_string_to_metric_families

from nextbatch.stack import processes
from nextbatch_core.store import jobs
from tests.operations.held_jobs import ask_heavy, hold, resume
from tests.pools import eventually, upload


def log_of(stack, name):
    return [json.loads(line) for line in stack.children[name].log.read_text().splitlines()]


def metric(stack, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{stack.url}/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_json_logs_tie_a_job_to_its_request_and_hold_no_token(tight_stack, user):
    pool, token = upload(user), user.add_token().token
    headers = {"Authorization": f"Bearer {token}", "X-Request-ID": "trace-7"}
    with httpx.Client(base_url=f"{tight_stack.url}/v1", headers=headers) as http:
        asked = http.post(f"/pools/{pool.id}/selections", json={"size": 1, "strategy": "gsx"})
        http.get(f"/pools/{token}", params={"token": token})
        http.get("/pools", headers={"Authorization": token})
    job_id = asked.json()["id"]

    def lines(name):
        return [line for line in log_of(tight_stack, name) if line.get("request_id") == "trace-7"]

    eventually(lambda: len(lines("fast")) == 2)
    ran = [(line["message"], line["job_id"]) for line in lines("fast")]
    assert ran == [("job claimed", job_id), ("job ran", job_id)]
    assert [line["status"] for line in lines("api")] == [202, 422, 401]
    assert lines("api")[0]["location"].endswith(job_id)
    for child in tight_stack.children.values():
        assert "nb_" not in child.log.read_text()


def test_metrics_show_queue_depth_waiting_running_and_failures(tight_stack, user):
    def counted():
        run = "nextbatch_job_run_seconds_count"
        return [
            metric(tight_stack, "nextbatch_job_wait_seconds_count", kind="selection"),
            metric(tight_stack, run, kind="selection", status="cancelled"),
            metric(tight_stack, run, kind="selection", status="failed"),
        ]

    before = counted()
    pool, slow = ask_heavy(user)
    hold(tight_stack.children["heavy"], slow)
    doomed = pool.ask(1, "gsx", among=[0], wait=False)  # That row has a label.
    assert metric(tight_stack, "nextbatch_jobs", stage="running", queue="heavy") == 1
    assert metric(tight_stack, "nextbatch_jobs", stage="waiting") == 1
    eventually(lambda: metric(tight_stack, "nextbatch_workers") == 2)
    slow.cancel()
    resume(tight_stack.children["heavy"], slow)
    eventually(lambda: doomed.refresh().status == "failed")
    assert [now - then for now, then in zip(counted(), before, strict=True)] == [2, 1, 1]
    assert metric(tight_stack, "nextbatch_jobs") == 0
    assert metric(tight_stack, "nextbatch_job_run_seconds_sum", status="cancelled") > 0
    limit = metric(tight_stack, "nextbatch_store_limit_bytes")
    assert 0 < metric(tight_stack, "nextbatch_store_bytes") < limit


def test_sigterm_hands_a_job_back_or_within_the_grace_lets_it_finish(tight_stack, user, tmp_path):
    def readiness():
        return httpx.get(f"{tight_stack.url}/readyz").json().get("code")

    (pool, selection), hasty = ask_heavy(user), tight_stack.children["heavy"]
    command = [sys.executable, "-m", "nextbatch", "worker", "--queue", "heavy", "--grace", "600"]
    patient = processes.Child(command, tight_stack.environment, tmp_path / "log", signal.SIGKILL)
    hold(hasty, selection)
    hasty.terminate()
    try:
        patient.start()
        hold(patient, selection)
        eventually(lambda: not hasty.is_running)
        assert "job handed back" in [line["message"] for line in log_of(tight_stack, "heavy")]
        with tight_stack.store.reading() as tx:
            assert jobs.load(tx, selection.id).attempts == 1
        behind = pool.ask(1, "qbc", wait=False)
        patient.terminate()
        eventually(lambda: readiness() == "no_worker")
        resume(patient, selection)
        eventually(lambda: not patient.is_running)
        assert (selection.refresh().status, behind.cancel().started) == ("done", None)
    finally:
        patient.kill()
        tight_stack.tend()


def test_a_fork_inherits_no_lock_from_background_work():
    script = """
import os, threading, time
from nextbatch_core.repeating import repeat
lock, entered = threading.Lock(), threading.Event()
def work():
    with lock:
        entered.set()
        time.sleep(0.3)
repeat(work, 60)
entered.wait()
if os.fork() == 0:
    print(lock.locked(), flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"


def test_a_log_is_rotated_under_its_running_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_LOG_BYTES", 5)
    script = "trap 'echo second' USR1; echo first line; while :; do sleep 0.05; done"
    child = processes.Child(["sh", "-c", script], os.environ, tmp_path / "log")
    child.start()
    try:
        eventually(child.log.read_text)
        child.rotate_log()
        os.kill(child.pid, signal.SIGUSR1)
        assert eventually(child.log.read_text) == "second\n"
        assert (tmp_path / "log.1").read_text() == "first line\n"
    finally:
        child.kill()
