"""Jobs that run for exactly as long as a test needs, because their process is stopped."""

import json
import os
import signal
from contextlib import suppress

from tests.pools import eventually, upload


def ask_heavy(client):
    """A pool, and a selection on it that takes a second or two."""
    pool = upload(client, 3000, labeled=1000)
    return pool, pool.ask(1500, "emcm", 0, model="gbt", wait=False)


def signal_job(worker, selection, number, claim=0):
    """Signal the process that made this claim of the job, as soon as the worker's log names it."""

    def claims():
        lines = worker.log.read_text().splitlines()
        return [line for line in lines if selection.id in line and "job claimed" in line][claim:]

    with suppress(ProcessLookupError):
        os.kill(json.loads(eventually(claims, 120)[0])["pid"], number)


def hold(worker, selection):
    signal_job(worker, selection, signal.SIGSTOP)


def resume(worker, selection):
    signal_job(worker, selection, signal.SIGCONT)
